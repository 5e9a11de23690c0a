/** Hosted repositories for a test, and the real `git` and `ssh`, which see nothing of the user's own settings. */
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { StackOptions } from '../../local/stack.ts';
import { addKey } from '../../protocol/admin/credentials.ts';
import { addUser } from '../../protocol/admin/people.ts';
import type { Client } from '../../protocol/client/client.ts';
import { createRepository, type NewRepository } from '../../protocol/git/repository-routes.ts';
import { startTestStack } from './stack.ts';

export type GitHost = Awaited<ReturnType<typeof startGitHost>>;
export type WorkTree = ReturnType<typeof workTreeAt>;
type Env = Record<string, string>;

const CLEAN_ENV = {
  PATH: process.env.PATH,
  LC_ALL: 'C',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_TERMINAL_PROMPT: '0',
  GIT_AUTHOR_NAME: 'Ada',
  GIT_AUTHOR_EMAIL: 'ada@example.test',
  GIT_COMMITTER_NAME: 'Ada',
  GIT_COMMITTER_EMAIL: 'ada@example.test',
};

/** A cell with the git service, the tenant `acme`, and folders that go when it stops. */
export async function startGitHost(options: StackOptions = {}) {
  const stack = await startTestStack({ git: { openSearch: process.env.WAGGLE_TEST_OPENSEARCH }, ...options });
  const tenant = await stack.addTenant({ name: 'acme' });
  const clients = gitClients();
  let made = 0;
  const stop = () => stack.stop().finally(clients[Symbol.dispose]);
  return {
    ...clients,
    stack,
    tenant,
    stop,
    [Symbol.asyncDispose]: stop,

    addRepository: (order: Partial<NewRepository> = {}, owner = tenant) =>
      addRepository(owner, { name: `app-${++made}`, ...order }),

    /** A new person with a new key. Give `env` to `workTree` or `clone`. */
    async addSshUser({ login = `user-${++made}`, admin = true, type = 'ed25519' } = {}) {
      const key = await clients.newKey(type);
      await tenant.client.call(addUser, { login, admin });
      const { id } = await tenant.client.call(addKey, { login, publicKey: key.publicKey });
      return { ...key, id, login, env: clients.sshEnv(key.file) };
    },
  };
}

/** GitHub's repository object, and `remote`, which is its `clone_url` with the owner's token. For any cell. */
export async function addRepository(owner: { client: Client; token: string }, order: NewRepository) {
  const repository = await owner.client.call(createRepository, order);
  return { ...repository, remote: withToken(repository.clone_url, owner.token) };
}

export function withToken(url: string, token: string, user = 'x') {
  return url.replace('://', `://${user}:${token}@`);
}

/** Folders to run git in, for any server. They share a home of their own. */
export function gitClients() {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'waggle-git-test-')));
  writeFileSync(join(home, '.gitconfig'), '[init]\ndefaultBranch = main\n[gc]\nauto = 0\n');
  const folder = (env: Env = {}) => workTreeAt(mkdtempSync(join(home, 'tree-')), { HOME: home, ...env });
  const sshArgs = (...keyFiles: string[]) => [
    ...['-F', '/dev/null', '-o', 'IdentitiesOnly=yes', '-o', 'StrictHostKeyChecking=accept-new'],
    ...['-o', `UserKnownHostsFile=${join(home, 'known_hosts')}`, ...keyFiles.flatMap((file) => ['-i', file])],
  ];
  return {
    home,
    /** An empty one. */
    folder,
    sshArgs,
    sshEnv: (...keyFiles: string[]) => ({ GIT_SSH_COMMAND: ['ssh', ...sshArgs(...keyFiles)].join(' ') }),

    /** A new repository on `main` with no commit, whose `origin` is `remote`. */
    async workTree(remote?: string, env?: Env) {
      const tree = folder(env);
      await tree.git('init');
      if (remote) await tree.git('remote', 'add', 'origin', remote);
      return tree;
    },

    async clone(remote: string, args: string[] = [], env?: Env) {
      const tree = folder(env);
      await tree.git('clone', ...args, remote, '.');
      return tree;
    },

    async newKey(type = 'ed25519') {
      const { dir, run } = folder();
      const file = join(dir, 'key');
      await run('ssh-keygen', ['-q', '-t', type, '-N', '', '-f', file]);
      return { file, publicKey: readFileSync(`${file}.pub`, 'utf8') };
    },

    [Symbol.dispose]: () => rmSync(home, { recursive: true, force: true }),
  };
}

function workTreeAt(dir: string, env: Env) {
  let commits = 0;
  const run = (program: string, args: string[], input: string | Buffer = '') =>
    new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) => {
      const options = { cwd: dir, env: { ...CLEAN_ENV, ...env }, maxBuffer: 1 << 26 };
      const child = execFile(program, args, options, (_error, stdout, stderr) =>
        resolve({ code: child.exitCode, stdout, stderr }),
      );
      child.stdin?.on('error', () => {}).end(input);
    });

  /** Its output, trimmed. It throws what git said if that failed. */
  async function git(...args: string[]) {
    const { code, stdout, stderr } = await run('git', args);
    if (code !== 0) throw new Error(`git ${args.join(' ')} ended with ${code}:\n${stderr}`);
    return stdout.trim();
  }

  return {
    dir,
    run,
    git,
    tryGit: (...args: string[]) => run('git', args),

    /** Writes the files and commits everything. Returns the commit's id. */
    async commit(files: Record<string, string | Uint8Array> = {}, message = `Commit ${++commits} in ${dir}`) {
      for (const [path, content] of Object.entries(files)) {
        mkdirSync(dirname(join(dir, path)), { recursive: true });
        writeFileSync(join(dir, path), content);
      }
      await git('add', '--all');
      await git('commit', '--allow-empty', '-m', message);
      return git('rev-parse', 'HEAD');
    },
  };
}
