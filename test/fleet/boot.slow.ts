/**
 * The boot script, as a provider hands it to a machine, against a local cell. Its PATH holds only real tools that
 * stay inside the machine's folder, and recorders for those that would change this host.
 */
import { execFileSync, spawn } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir, userInfo } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { closeServer, listenOnLoopback } from '../../local/core/loopback.ts';
import { putPool } from '../../protocol/admin/admin.ts';
import { bundleMachine } from '../../scripts/bundle.ts';
import type { Json } from '../deployed/assembly.ts';
import { startTestStack, until } from '../support/stack.ts';
import { startStandIn } from './aws/stand-in.ts';

const SCRIPT = 'cells/ci/fleet/providers/boot.sh';
const REAL = 'bash sh env curl sha256sum tar gzip mkdir mkfifo rm chmod chown ln cat sleep git'.split(' ');
const RECORDED = ['apt-get', 'systemctl', 'useradd', 'usermod', 'sysctl', 'poweroff'];
const isRoot = userInfo().uid === 0;
const USER = isRoot ? 'nobody' : userInfo().username;

const WORKFLOW = `
on: push
jobs:
  work:
    runs-on: linux
    steps:
      - run: echo > ~/began; until [ -e ~/go ]; do sleep 0.05; done
      - run: echo "as $(id -un) in $HOME with $(npm)"; env; echo "stack $(ulimit -s) in $PWD"
`;

const folder = mkdtempSync(join(tmpdir(), 'waggle-test-'));
const files = new Map<string, Buffer>();
let machines = 0;

const which = (tool: string) => execFileSync('sh', ['-c', `command -v ${tool}`], { encoding: 'utf8' }).trim();

/** Of files under `top`, as npm packs them. */
function tarball(top: string, ...paths: string[]) {
  const args = ['-cf', '-', '-C', dirname(top), ...paths.map((path) => join(basename(top), path))];
  return gzipSync(execFileSync('tar', args, { maxBuffer: 2 ** 30 }), { level: 0 });
}

function writeScript(path: string, text: string) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode: 0o755 });
}

/** Each file is read by the program that it is for. */
function expectGitHubsSettings(root: string, log: string) {
  const read = (file: string, ...args: string[]) => execFileSync(file, args, { cwd: root, encoding: 'utf8' });
  expect(read('apt-config', '-c', 'etc/apt/apt.conf.d/90waggle', 'dump').split('\n')).toEqual(
    expect.arrayContaining([
      'APT::Get::Assume-Yes "true";',
      'Acquire::Retries "10";',
      'DPkg::Options:: "--force-confold";',
    ]),
  );
  expect(read('git', 'config', '--file=etc/gitconfig', 'safe.directory')).toBe('*\n');
  expect(read('ssh-keygen', '-l', '-f', 'etc/ssh/ssh_known_hosts')).toContain('github.com (ED25519)');
  expect(read('/usr/sbin/visudo', '--check', '--file=etc/sudoers.d/waggle')).toContain('parsed OK');
  expect(read('cat', 'etc/sudoers.d/waggle')).toContain('env_keep += "DEBIAN_FRONTEND');
  expect(log.split('\n')).toEqual(
    expect.arrayContaining([
      'DEBIAN_FRONTEND=noninteractive',
      'ImageOS=ubuntu24',
      `RUNNER_TOOL_CACHE=${root}/opt/hostedtoolcache`,
      `stack 16384 in ${root}/home/${USER}/work/app/app`,
    ]),
  );
}

describe.runIf(process.platform === 'linux')('the boot script', () => {
  beforeAll(async () => {
    chmodSync(folder, 0o755);
    await bundleMachine(join(folder, 'machine'));
    for (const tool of ['npm', 'npx']) {
      writeScript(
        join(folder, `package/bin/${tool}-cli.js`),
        '#!/usr/bin/env node\nconsole.log(process.execPath)',
      );
    }
    files.set('runner', readFileSync(join(folder, 'machine/index.mjs')));
    // A copy, since other tests' runners link to the original, which tar takes for a change.
    cpSync(process.execPath, join(folder, 'package/bin/node'));
    files.set('node', tarball(join(folder, 'package'), 'bin/node'));
    files.set('npm', tarball(join(folder, 'package'), 'bin/npm-cli.js', 'bin/npx-cli.js'));
  });

  /** Queues a job in a new cell, and runs what its autoscaler then gives AWS. */
  async function boot(provider: 'ec2' | 'fargate', { served = files, aptFails = false } = {}) {
    const root = join(folder, `machine-${++machines}`);
    const asked: string[] = [];
    const metadata = createServer(({ method, url, headers }, response) => {
      asked.push(`${method} ${url} ${headers['x-aws-ec2-metadata-token'] ?? ''}`.trim());
      response.writeHead(method === 'PUT' ? 200 : 404).end('session');
    });
    const metadataUrl = await listenOnLoopback(metadata);
    onTestFinished(() => closeServer(metadata));

    const aws = await startStandIn();
    for (const [key, bytes] of served) aws.objects.set(`/assets/${key}`, bytes);
    const file = (key: string) => ({ key, sha256: hash('sha256', files.get(key) ?? '') });
    const node = { x64: file('node'), arm64: file('node') };
    const boot = { cellUrl: '', bucket: 'assets', runner: file('runner'), npm: file('npm'), node };
    const config = aws.addCell('one');
    config.providers.ec2.metadataUrl = metadataUrl;
    const providers = await aws.connect({ ...config, boot });
    const stack = await startTestStack({ providers: () => providers });
    onTestFinished(stack.stop);
    boot.cellUrl = stack.url;

    const provision =
      provider === 'ec2' ? { provider, size: ['m7i.large'] } : { provider, size: { cpus: 1, memoryGb: 2 } };
    await stack.admin.call(putPool, {
      name: 'linux',
      labels: ['linux'],
      providers: [provision],
      warmMinutes: 0,
    });
    const tenant = await stack.addTenant();
    const run = await tenant.start(WORKFLOW);
    await until(() => aws.ec2.instances.size + aws.ecs.tasks.size);

    const bin = join(root, 'bin');
    const calls = join(root, 'calls');
    for (const tool of RECORDED) {
      const fails = aptFails && tool === 'apt-get';
      writeScript(join(bin, tool), `#!/bin/sh\necho ${tool} "$@" >> ${calls}\nexit ${Number(fails)}`);
    }
    writeScript(join(root, 'etc/os-release'), 'ID=ubuntu\nVERSION_ID="24.04"\n');
    for (const tool of REAL) symlinkSync(which(tool), join(bin, tool));
    // As on a stock image, the user is not there yet.
    writeScript(join(bin, 'id'), `#!/bin/sh\n[ "$1" != -u ] && exec ${which('id')} "$@"`);
    if (isRoot) symlinkSync(which('setpriv'), join(bin, 'setpriv'));
    else writeScript(join(bin, 'setpriv'), '#!/bin/sh\nshift 5\nexec "$@"');

    const [instance] = aws.ec2.instances.values();
    const [task] = aws.ecs.tasks.values();
    const overrides = task?.request.overrides.containerOverrides[0].environment ?? [];
    const env = Object.fromEntries(overrides.map(({ name, value }: Json) => [name, value]));
    if (instance) writeScript(join(root, 'user-data'), instance.userData);
    const child = spawn(
      instance ? join(root, 'user-data') : '/bin/bash',
      instance ? [] : ['-c', readFileSync(SCRIPT, 'utf8')],
      {
        env: { ...env, PATH: bin, WAGGLE_ROOT: root, WAGGLE_USER: USER },
        cwd: root,
        detached: true,
        stdio: ['ignore', 'pipe', 'pipe'],
      },
    );
    let output = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (output += chunk));
    const ended = once(child, 'close').then(([status]) => ({ status, output }));
    onTestFinished(async () => {
      if (child.pid && child.exitCode === null && child.signalCode === null)
        process.kill(-child.pid, 'SIGKILL');
      await ended;
    });

    const home = join(root, 'home', USER);
    return {
      root,
      child,
      ended,
      asked,
      instance,
      began: () => until(() => existsSync(join(home, 'began'))),
      called: () => (existsSync(calls) ? readFileSync(calls, 'utf8').trim().split('\n') : []),
      async firstLog() {
        const { jobs } = await tenant.waitForRun(run, () => true);
        return tenant.log(jobs[0]?.id ?? '', 1);
      },
      /** Lets the job end, and returns its log. */
      async finish() {
        writeFileSync(join(home, 'go'), '');
        const { conclusion, jobs } = await tenant.waitForRun(run);
        expect(conclusion).toBe('success');
        return tenant.log(jobs[0]?.id ?? '');
      },
    };
  }

  test('passes shellcheck', () => {
    expect(execFileSync('shellcheck', [SCRIPT], { encoding: 'utf8' })).toBe('');
  });

  test('on EC2 it installs what is missing, runs one job as its user, and powers off', async () => {
    const { root, instance, ended, asked, began, finish, called } = await boot('ec2');
    await until(() => asked.includes('GET /latest/meta-data/spot/instance-action session'));
    await began();
    const log = await finish();
    expect(log).toContain(`as ${USER} in ${root}/home/${USER} with ${root}/opt/waggle/node/bin/node`);

    const { status, output } = await ended;
    expect(status, output).toBe(0);
    const token =
      /WAGGLE_MACHINE_TOKEN='?([^'\n]+)/.exec(instance?.userData ?? '')?.[1] ?? expect.unreachable();
    expect(log + output).not.toContain(token);
    expect(log).not.toContain('WAGGLE_MACHINE_TOKEN');
    const installed = called()
      .find((call) => call.includes(' install '))
      ?.split(' ');
    expect(installed).toContain('docker.io');
    expect(installed).not.toContain('git');
    expect(called().slice(-5)).toEqual([
      expect.stringMatching(`^useradd .* ${USER}$`),
      `usermod --append --groups docker ${USER}`,
      'systemctl start docker',
      expect.stringContaining('nf_conntrack_tcp_be_liberal=1'),
      'poweroff',
    ]);
    expectGitHubsSettings(root, log);
    expect(called().join()).toContain('fs.inotify.max_user_watches=655360');
    // EC2 takes 16 KiB, and the three signed URLs grow with Lambda's session token.
    expect(instance?.userData.length).toBeLessThan(14_500);
    await until(() => instance?.state === 'terminated');
  });

  test('on Fargate a SIGTERM reaches the runner, which finishes its job', async () => {
    const { root, child, ended, began, finish, called } = await boot('fargate');
    await began();
    child.kill('SIGTERM');
    expectGitHubsSettings(root, await finish());
    expect(await ended).toMatchObject({ status: 0 });
    expect(called().join()).not.toMatch(/docker|poweroff|systemctl|sysctl/);
  });

  test('when the runner is killed, the machine lasts until its watchdog has sent the log', async () => {
    const { child, began, firstLog } = await boot('fargate');
    await began();
    const children = readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8').trim().split(' ');
    const runner = children.find((pid) =>
      readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('runner.mjs\0'),
    );
    process.kill(Number(runner), 'SIGKILL');
    expect(await once(child, 'exit')).toEqual([137, null]);
    expect(await firstLog()).toMatch(/Set up job.*\nThe runner was lost[^\n]*$/s);
  });

  test.each([
    [
      'a file has another hash',
      () => ({ served: new Map([['runner', Buffer.from('other')]]) }),
      'runner.mjs does not have the SHA-256',
    ],
    ['a file is missing', () => ({ served: new Map() }), 'could not fetch runner.mjs'],
    ['a package cannot be installed', () => ({ aptFails: true }), 'could not install'],
  ])('when %s, it says so and powers off with no runner started', async (_, options, reason) => {
    const { ended, called } = await boot('ec2', options());
    const { status, output } = await ended;
    expect(status).not.toBe(0);
    expect(output).toContain(reason);
    expect(output).not.toContain('starting the runner');
    expect(called()).toContain('poweroff');
  });
});

afterAll(() => rmSync(folder, { recursive: true, force: true }));
