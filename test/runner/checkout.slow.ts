/** Checkout from a git host over SSH, and with Git LFS over HTTP. It needs sshd and git-lfs. */
import { execFileSync, spawn } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { scratch } from '../support/scratch.ts';
import { frameOf, repository, run, stepsOf, writeFiles } from './harness.ts';

const checkout = (inputs = {}) => ({ uses: 'actions/checkout@v6', with: inputs, if: 'always()' });
const TOKEN = 'token-of-the-job';

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** A run that came from `server`, whose repositories git is told to find at `really`. */
function runFrom(server: string, { alias, really, sha }, steps) {
  const all = [{ run: `git config --global url.${really}.insteadOf ${alias}` }, ...steps];
  const frame = frameOf(stepsOf(all));
  Object.assign(frame.contexts.github, { server_url: server, sha });
  return run(all, {
    assignment: { frame, fromGitHub: true },
    githubToken: async () => ({ token: TOKEN, renewInMs: 600_000, permissions: {} }),
  });
}

function addSubmodule(repo, url: string, commit: string) {
  repo.commit({ '.gitmodules': `[submodule "lib"]\npath = lib\nurl = ${url}\n` });
  repo.git('update-index', '--add', '--cacheinfo', `160000,${commit},lib`);
  repo.git('commit', '--quiet', '--message', 'Add the library');
  return repo.git('rev-parse', 'HEAD');
}

/** One sshd for each connection, as inetd would start it. */
async function startSshd(folder: string) {
  const keygen = (name: string) => {
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(folder, name)]);
    return [name, `${name}.pub`].map((file) => readFileSync(join(folder, file), 'utf8'));
  };
  const [[, hostKey], [key]] = [keygen('host'), keygen('user')];
  writeFiles(folder, {
    config: `HostKey ${folder}/host\nAuthorizedKeysFile ${folder}/user.pub\nStrictModes no\nUsePAM yes\nAcceptEnv GIT_PROTOCOL\n`,
  });
  if (userInfo().uid === 0) mkdirSync('/run/sshd', { recursive: true });
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    spawn('/usr/sbin/sshd', ['-i', '-f', join(folder, 'config')], { stdio: [socket, socket, 'ignore'] });
    socket.destroy();
  });
  const port = await listen(server);
  return { port, key, knownHost: `[127.0.0.1]:${port} ${hostKey}` };
}

test('ssh-key fetches the repository and its submodules from a known host, and stays for later steps', async () => {
  const folder = scratch();
  const { port, key, knownHost } = await startSshd(folder);
  const lib = repository(join(folder, 'acme/lib.git'), { file: 'library' });
  const sha = addSubmodule(
    repository(join(folder, 'acme/app.git'), { file: 'app' }),
    '../lib.git',
    lib.first,
  );
  const { username } = userInfo();
  const ssh = { 'ssh-key': key, 'ssh-user': username };
  const known = { ...ssh, 'ssh-known-hosts': knownHost };
  const host = {
    alias: `${username}@127.0.0.1:`,
    really: `ssh://${username}@127.0.0.1:${port}${folder}/`,
    sha,
  };
  const job = await runFrom('http://127.0.0.1:1', host, [
    checkout({ ...known, submodules: true }),
    { run: 'git fetch -q; git -C lib fetch -q; echo = $(cat file lib/file) $(git config remote.origin.url)' },
    checkout({ ...known, 'persist-credentials': false }),
    { run: 'echo = $(git config core.sshCommand) $(grep -rl PRIVATE.KEY "$RUNNER_TEMP" --exclude=*.sh)' },
    checkout(ssh),
  ]);

  expect(job.printed.filter((line) => line.startsWith('='))).toEqual([
    `= applibrary ${username}@127.0.0.1:acme/app.git`,
    '=',
  ]);
  expect(job.reason).toContain('Host key verification failed');
  expect(job.everything).not.toContain(key.split('\n')[2]);
});

test("lfs downloads the objects of the repository and its submodules with the job's token", async () => {
  const folder = scratch();
  const objects = new Map();
  const server = createHttpServer(async (request, response) => {
    if (request.method === 'GET') return void response.end(objects.get(request.url.slice(1)));
    if (request.headersDistinct.authorization?.join() !== `basic ${btoa(`x-access-token:${TOKEN}`)}`)
      return void response.writeHead(403).end();
    const batch = (await json(request)).objects.map((object) => ({
      ...object,
      actions: { download: { href: `${url}/${object.oid}` } },
    }));
    response
      .setHeader('content-type', 'application/vnd.git-lfs+json')
      .end(JSON.stringify({ objects: batch }));
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  const inLfs = (name: string) => {
    const oid = hash('sha256', name);
    objects.set(oid, name);
    return {
      '.gitattributes': '*.bin filter=lfs -text\n',
      'file.bin': `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${name.length}\n`,
    };
  };
  const lib = repository(join(folder, 'lib'), inLfs('library'));
  const sha = addSubmodule(repository(join(folder, 'app'), inLfs('app')), '../lib', lib.first);
  const job = await runFrom(url, { alias: `${url}/acme/`, really: `file://${folder}/`, sha }, [
    { run: `git config --global protocol.file.allow always; git config --global lfs.url ${url}/lfs` },
    checkout({ path: 'with', lfs: true, submodules: true }),
    checkout({ path: 'sparse', lfs: true, 'sparse-checkout': 'none' }),
    checkout({ path: 'without' }),
    { run: 'echo = $(cat with/file.bin with/lib/file.bin sparse/file.bin) $(head -c 7 without/file.bin)' },
    { run: 'git -C without lfs install --local; git -C without lfs pull; cat without/file.bin' },
  ]);

  expect(job.reason).toBeUndefined();
  expect(job.printed).toContain('= applibraryapp version');
  expect(job.printed.at(-1)).toBe('app');
});
