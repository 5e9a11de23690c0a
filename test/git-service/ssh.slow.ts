/** Who gets in over SSH, and that they get git and nothing else. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import ssh2 from 'ssh2';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { removeKey } from '../../protocol/admin/credentials.ts';
import { putGrant } from '../../protocol/admin/people.ts';
import { startGitHost } from '../support/git-service.ts';
import { until } from '../support/until.ts';
import { packOf, pushCommands } from './support.ts';

const host = await startGitHost({ functions: ['api'] });
afterAll(host.stop);
const { stack, tenant } = host;
const port = stack.git?.sshPort;
const [ada, repository] = [await host.addSshUser({ login: 'ada' }), await host.addRepository()];
const tree = await host.workTree(repository.ssh_url, ada.env);
const head = await tree.commit({ 'a.txt': 'one' });
await tree.git('push', 'origin', 'main');

const ssh = (options: string[], ...command: string[]) =>
  tree.run('ssh', [...host.sshArgs(ada.file), '-p', String(port), ...options, 'acme@127.0.0.1', ...command]);

const listWith = (keyFiles: string[], url = repository.ssh_url) =>
  host.folder(host.sshEnv(...keyFiles)).tryGit('ls-remote', url);

async function connect(config: ssh2.ConnectConfig) {
  const client = new ssh2.Client().connect({ host: '127.0.0.1', port, username: 'acme', ...config });
  onTestFinished(() => void client.destroy());
  await once(client, 'ready');
  const exec = (command: string) =>
    new Promise<ssh2.ClientChannel>((resolve, reject) =>
      client.exec(command, (error, channel) => (error ? reject(error) : resolve(channel))),
    );
  return { client, exec };
}

test('the host key is the one that the service names', () => {
  expect(readFileSync(join(host.home, 'known_hosts'), 'utf8')).toContain(stack.git?.service?.hostKey);
});

test('the right key is found behind others, of each type', async () => {
  const others = await Promise.all(['ecdsa', ...Array(7).fill('ed25519')].map(host.newKey));
  // A certificate, which the client offers too.
  await tree.run('ssh-keygen', ['-s', others[0].file, '-I', 'name', `${others[1].file}.pub`]);
  for (const type of ['rsa', 'ecdsa']) {
    const { file } = await host.addSshUser({ type });
    expect((await listWith([...others.map(({ file }) => file), file])).stdout).toContain(head);
  }
});

test('an unknown key and a wrong user name are each told what to do', async () => {
  const unknown = await listWith([(await host.newKey()).file]);
  expect(unknown.stderr).toMatch(/No key was accepted.*waggle key add.*Permission denied/s);
  const asGit = await listWith([ada.file], repository.ssh_url.replace('acme@', 'git@'));
  expect(asGit).toMatchObject({ code: 128, stdout: '' });
  expect(asGit.stderr).toContain(`the SSH user must be your tenant's name, not "git"`);
});

test('a public key is nothing without its private half', async () => {
  const privateKey = ssh2.utils.parseKey(readFileSync((await host.newKey()).file));
  privateKey.getPublicSSH = () => ssh2.utils.parseKey(ada.publicKey).getPublicSSH();
  const authHandler = [{ type: 'publickey', username: 'acme', key: privateKey }];
  await expect(connect({ authHandler })).rejects.toThrow('authentication methods failed');
});

test('there is no shell, no other command, no SFTP and no forwarding', async () => {
  const name = `'${repository.full_name}'`;
  for (const command of [
    [],
    ['id'],
    [`git-upload-archive ${name}`],
    [`git-upload-pack ${name}; id`],
    [`git-upload-pack --help ${name}`],
  ]) {
    const { code, stdout, stderr } = await ssh([], ...command);
    expect([code, stdout, stderr]).toEqual([
      1,
      '',
      expect.stringMatching(/you are ada of tenant "acme".*no shell/),
    ]);
  }
  expect((await ssh([], "git-upload-pack '../../acme/app'")).stderr).toContain('TENANT/NAME.git');
  expect((await ssh(['-s'], 'sftp')).stderr).toContain('subsystem request failed');
  expect((await ssh(['-W', new URL(stack.url).host])).stderr).toContain('administratively prohibited');
});

test("a key has its person's rights on the repository", async () => {
  const reader = await host.addSshUser({ admin: false });
  const grant = (role: 'none' | 'read') =>
    tenant.client.call(putGrant, { login: reader.login, repository: repository.full_name, role });
  await grant('read');
  const copy = await host.clone(repository.ssh_url, [], reader.env);
  expect((await copy.tryGit('push', 'origin', 'main:other')).stderr).toContain(
    'main -> other (this needs the role write',
  );
  const elsewhere = await host.addRepository({}, await stack.addTenant());
  const url = elsewhere.ssh_url.replace(/\/\/.*@/, '//acme@');
  expect((await listWith([ada.file], url)).stderr).toContain(
    `waggle: there is no repository ${elsewhere.full_name}`,
  );
});

test('a removed key ends on the connections that are open', async () => {
  const user = await host.addSshUser();
  const { exec } = await connect({ privateKey: readFileSync(user.file) });
  const begun = await exec(`git-receive-pack '${repository.full_name}'`);
  await once(begun, 'data');
  await tenant.client.call(removeKey, { login: user.login, id: user.id });

  begun.end(Buffer.concat([pushCommands('refs/heads/late', head), packOf(tree)]));
  for (const channel of [begun, await exec(`git-upload-pack '${repository.full_name}'`)])
    expect(String(await channel.resume().stderr.toArray())).toContain('does not know that key');
  expect(await tree.git('ls-remote')).not.toContain('late');
});

test('a command whose channel is closed ends, and its connection goes on', async () => {
  const { exec } = await connect({ privateKey: readFileSync(ada.file) });
  const left = () => stack.logs.filter(({ refusal }) => refusal === 'the client has left').length;
  for (const command of ['git-upload-pack', 'git-receive-pack']) {
    const [before, channel] = [left(), await exec(`${command} '${repository.full_name}'`)];
    await once(channel, 'data');
    channel.close();
    await until(() => left() > before);
  }
});

test.each(['RekeyLimit=256K', 'Compression=yes'])('a push and a clone work with %s', async (option) => {
  const env = { GIT_SSH_COMMAND: `${ada.env.GIT_SSH_COMMAND} -o ${option}` };
  const { ssh_url } = await host.addRepository();
  const source = await host.workTree(ssh_url, env);
  // More than a channel's window.
  const id = await source.commit({ large: randomBytes(5 << 20) });
  await source.git('push', 'origin', 'main');
  expect(await (await host.clone(ssh_url, [], env)).git('rev-parse', 'HEAD')).toBe(id);
});

test('a push is answered although its client keeps the channel open', async () => {
  const { exec } = await connect({ privateKey: readFileSync(ada.file) });
  const channel = await exec(`git-receive-pack '/${repository.full_name}.git'`);
  let heard = '';
  channel.on('data', (chunk: Buffer) => (heard += chunk));
  channel.write(Buffer.concat([pushCommands('refs/heads/open', head), packOf(tree)]));
  await until(() => heard.includes('ok refs/heads/open'));
  expect(await once(channel.end(), 'exit')).toEqual([0]);
  expect(stack.logs.filter(({ level, fault }) => level === 'ERROR' || fault)).toEqual([]);
});
