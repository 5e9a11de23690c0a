import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { repository, run } from '../runner/harness.ts';
import { scratch } from '../support/scratch.ts';
import { docker, expectNothingLeftAfterEach, PRIVATE_REGISTRY, pushImage } from './engine.ts';

let image: string;
const PRIVATE_IMAGE = `${PRIVATE_REGISTRY}/box`;
beforeAll(() => {
  image = pushImage('box');
});
expectNothingLeftAfterEach();

/** A runner's folder, with an action at acme/action@main. */
function withAction(runs, files = {}) {
  const folder = scratch();
  const action = JSON.stringify({ inputs: { word: {} }, runs });
  repository(join(folder, 'remote/acme/action'), { 'action.yml': action, ...files });
  return folder;
}

test('the script that starts the engine passes shellcheck', () => {
  expect(execFileSync('shellcheck', ['scripts/with-docker.sh'], { encoding: 'utf8' })).toBe('');
});

describe('a job container', () => {
  test("runs steps, the checkout and JavaScript actions, with the job's variables and not the runner's", async () => {
    const folder = withAction(
      { using: 'node24', main: 'a.js' },
      { 'a.js': 'console.log(process.execPath, process.env.INPUT_WORD, process.env.DOCKER_HOST)' },
    );
    const job = await run(
      [
        { uses: 'actions/checkout@v4' },
        { run: 'cat file; echo /added >> $GITHUB_PATH; echo "word=hello" >> $GITHUB_OUTPUT', id: 'first' },
        {
          run: 'echo "$PATH $HOME $JAVA_HOME $LANG"; echo "$LINES"',
          env: { JAVA_HOME: '/step', LINES: 'a\nb' },
        },
        {
          run: 'test -S /var/run/docker.sock; test "$PWD" = "${{ github.workspace }}"; echo "$INNER" | tr a-z A-Z',
        },
        {
          uses: 'acme/action@main',
          with: { word: '${{ steps.first.outputs.word }}' },
          env: { DOCKER_HOST: 'own' },
        },
      ],
      {
        folder,
        snapshot: repository(scratch(), { file: 'checked out\n' }).snapshot(),
        env: { JAVA_HOME: '/runner', LANG: 'runner' },
        assignment: { secrets: { KEY: 'hunter2' } },
        job: { container: { image, env: { INNER: '${{ secrets.KEY }}', LANG: 'container' } } },
      },
    );
    expect(job).toMatchObject({ conclusion: 'success', annotations: [] });
    expect(job.printed.slice(-6)).toEqual([
      'checked out',
      '/added:/image/bin:/bin /github/home /step container',
      'a',
      'b',
      'HUNTER2',
      '/__e/node hello own',
    ]);
  });

  test("takes its options and volumes, has no secret on a command line, and is held to the pool's limits", async () => {
    const shared = scratch();
    const seen = {};
    const look = () => {
      const containers = JSON.parse(docker('inspect', ...docker('ps', '--quiet').split('\n')));
      seen.limits = containers.map(({ HostConfig }) => [HostConfig.NanoCpus, HostConfig.Memory]);
      seen.labels = containers.map(({ Config }) => Config.Labels.note).filter(Boolean);
      const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
      seen.commands = pids
        .map((pid) => execFileSync('sh', ['-c', `cat /proc/${pid}/cmdline 2>&-; true`]))
        .join();
      mkdirSync(join(shared, 'go'));
    };
    const job = await run(
      [{ run: 'echo ready; until [ -d /data/go ]; do sleep 0.1; done', env: { KEY: 'hunter2' } }],
      {
        when: { ready: look },
        assignment: { containerLimits: { cpus: 0.5, memoryMb: 64 } },
        job: {
          container: { image, volumes: [`${shared}:/data`], options: '--cpus=1 --label "note=a b; $(c)"' },
          services: { db: { image, command: 'sleep 600' } },
        },
      },
    );
    expect(job.conclusion).toBe('success');
    expect(seen).toMatchObject({ limits: Array(2).fill([0.5e9, 64 * 2 ** 20]), labels: ['a b; $(c)'] });
    expect(seen.commands).toContain('--env\0KEY\0');
    expect(seen.commands).not.toContain('hunter2');
  });

  test('loses the processes of a cancelled step, even those that ignore signals, before the next step', async () => {
    const job = await run(
      [
        { run: 'sleep 500 > /dev/null 2>&1 &' },
        { run: 'trap "" INT TERM; echo ready; sleep 600; true' },
        { if: 'always()', run: 'ps -o args | grep "^sleep"' },
      ],
      { job: { container: image }, when: { ready: ({ cancel }) => cancel() } },
    );
    expect(job.conclusion).toBe('cancelled');
    expect(job.printed.filter((line) => line.startsWith('sleep'))).toEqual(['sleep 500']);
  });

  test('passes on the SIGTERM of a cancel step, to that step alone', async () => {
    const server = (id) => ({
      id,
      background: true,
      run: `for name in INT TERM; do trap "echo $name > ${id}; exit" $name; done; touch ${id}; while :; do sleep 0.1 & wait; done`,
    });
    const job = await run(
      [
        server('a'),
        server('b'),
        { run: 'until [ -e a ] && [ -e b ]; do sleep 0.1; done' },
        { cancel: 'a' },
        { run: 'echo "got $(cat a), $(cat b)."' },
        { cancel: 'b' },
      ],
      { job: { container: image }, delays: { interruptMs: 7500 } },
    );
    expect(job.conclusion).toBe('success');
    expect(job.printed).toContain('got TERM, .');
  });

  test('gives back the files that it wrote as another user, in the tool cache too', async () => {
    const script = 'cd $RUNNER_TOOL_CACHE; mkdir -m 700 tool; touch tool/file; chown -R 1234 tool';
    const { host, conclusion } = await run([{ run: script }], { job: { container: image } });
    expect(conclusion).toBe('success');
    expect(statSync(join(host.stateDir, 'tools/tool/file')).uid).toBe(process.getuid());
    expect(readdirSync(host.workDir)).toEqual([]);
  });
});

describe('a service', () => {
  const web = (health) => ({
    image,
    entrypoint: 'sh',
    command: '-c "echo ::error::service says; sleep 1; echo served > /tmp/index.html; exec httpd -f -h /tmp"',
    ports: [80],
    options: `--health-cmd "${health}" --health-interval 300ms --health-retries ${health === 'false' ? 1 : 100}`,
  });
  const HEALTH = 'wget -qO- 127.0.0.1';

  test('is healthy before the first step, and has its ports on loopback', async () => {
    const script = `
      curl -sS 127.0.0.1:\${{ job.services.web.ports[80] }}
      docker port \${{ job.services.web.id }} | sed 's/:[0-9]*$//'`;
    const job = await run([{ run: script }], { job: { services: { web: web(HEALTH) } } });
    expect(job).toMatchObject({ printed: ['served', '80/tcp -> 127.0.0.1'], annotations: [] });
    expect(job.everything).toContain('service says');
  });

  test("has its ports on every address of a machine that is the job's own", async () => {
    const script = 'curl -sS 172.17.0.1:${{ job.services.web.ports[80] }}';
    const job = await run([{ run: script }], {
      job: { services: { web: web(HEALTH) } },
      host: { dedicated: true },
    });
    expect(job.printed).toEqual(['served']);
  });

  test("answers to its name in the job's container and in a Docker action", async () => {
    const steps = [{ run: 'wget -qO- web' }, { uses: `docker://${image}`, with: { args: 'wget -qO- web' } }];
    const job = await run(steps, { job: { container: image, services: { web: web(HEALTH) } } });
    expect(job.printed.filter((line) => line === 'served')).toHaveLength(2);
  });

  test('that is unhealthy fails the job, and shows its log', async () => {
    const job = await run([{ run: 'echo first' }], { job: { services: { db: web('false') } } });
    expect(job).toMatchObject({ reason: 'the service "db" is unhealthy', titles: [] });
    expect(job.everything).toContain('service says');
  });
});

describe('a Docker action', () => {
  test('is built once, and gets its arguments, inputs and state', async () => {
    const main = `#!/bin/sh
      echo "said: $# $1|$INPUT_WORD $FROM_ACTION $GITHUB_WORKSPACE $STATE_s"
      echo s=saved >> $GITHUB_STATE; echo out=put >> $GITHUB_OUTPUT; echo made > made
      echo ::notice file=/github/workspace/a.c::seen`;
    const folder = withAction(
      {
        using: 'docker',
        image: 'Dockerfile',
        args: ['${{ inputs.word }}', ''],
        env: { FROM_ACTION: 'env' },
        'post-entrypoint': '/main.sh',
      },
      { Dockerfile: `FROM ${image}\nCOPY main.sh /\nENTRYPOINT ["/main.sh"]`, 'main.sh': main },
    );
    const job = await run(
      [
        { uses: 'acme/action@main', id: 'box', with: { word: 'a "b"' } },
        { run: 'echo said: ${{ steps.box.outputs.out }} $(cat made)' },
      ],
      { folder },
    );
    expect(job.printed.filter((line) => line.startsWith('said'))).toEqual([
      'said: 2 a "b"|a "b" env /github/workspace ',
      'said: put made',
      'said: 2 a "b"|a "b" env /github/workspace saved',
    ]);
    expect(job.annotations[0]).toEqual({ level: 'notice', message: 'seen', file: 'a.c' });
    expect(job.printed.filter((line) => line.includes('COPY main.sh'))).toHaveLength(1);
  });

  test('whose build fails leaves no container', async () => {
    const folder = withAction(
      { using: 'docker', image: 'Dockerfile' },
      { Dockerfile: `FROM ${image}\nRUN exit 3` },
    );
    expect((await run([{ uses: 'acme/action@main' }], { folder })).reason).toContain('docker build exited');
  });

  test("from docker:// takes args and entrypoint, and its container goes when the job's lease does", async () => {
    const step = (args) => ({ uses: `docker://${image}`, with: { entrypoint: 'sh', args } });
    const job = await run([step('-c "echo $HOME; echo ready; sleep 600"')], {
      when: { ready: ({ kill }) => kill() },
    });
    expect(job.printed).toContain('/github/home');
    expect((await run([step('-c "exit 3"')])).reason).toContain('exited with code 3');
  });
});

describe('an image', () => {
  const LOGIN = `echo hunter2 | docker login --username ada --password-stdin ${PRIVATE_REGISTRY}`;
  const ACTION = { uses: `docker://${PRIVATE_IMAGE}`, with: { args: 'true' } };

  test("is pulled with the job's credentials, which no later job has although the image is there", async () => {
    const container = (password) => ({ image: PRIVATE_IMAGE, credentials: { username: 'ada', password } });
    const folder = scratch();
    const attempt = (container) => run([{ run: 'true' }], { folder, job: { container } });
    expect((await attempt(container('hunter2'))).conclusion).toBe('success');
    expect((await attempt(container('wrong'))).reason).toContain('401 Unauthorized');
    expect((await attempt(PRIVATE_IMAGE)).reason).toContain(`the image ${PRIVATE_IMAGE} could not be pulled`);
  });

  test("is pulled with a step's login, which stays out of the user's files", async () => {
    const job = await run([{ run: LOGIN }, ACTION]);
    expect(job.conclusion).toBe('success');
    expect(existsSync(join(job.host.env.HOME, '.docker'))).toBe(false);
  });

  test("is pulled with the runner's login, except for a fork, and no step can read that", async () => {
    const folder = scratch();
    execFileSync('sh', ['-c', LOGIN], { env: { PATH: process.env.PATH, HOME: folder }, stdio: 'pipe' });
    expect(readFileSync(join(folder, '.docker/config.json'), 'utf8')).toContain(PRIVATE_REGISTRY);
    const job = await run([ACTION, { run: `docker pull ${PRIVATE_IMAGE}` }], { folder });
    expect(job.conclusions).toEqual(['success', 'failure']);
    expect((await run([ACTION], { folder, assignment: { fork: true } })).reason).toContain(
      'could not be pulled',
    );
  });

  test('that cannot be pulled is taken from this machine, but only in a local run', async () => {
    docker('pull', image);
    docker('tag', image, '127.0.0.1:1/built-here');
    const attempt = (container, env) => run([{ run: 'true' }], { job: { container }, env });
    const local = { WAGGLE_LOCAL_IMAGES: 'true' };
    expect(await attempt('127.0.0.1:1/built-here', local)).toMatchObject({
      conclusion: 'success',
      annotations: [{ message: expect.stringContaining('the one on this machine is used') }],
    });
    expect((await attempt('127.0.0.1:1/built-here', {})).reason).toContain('could not be pulled');
    expect((await attempt('127.0.0.1:1/nowhere', local)).reason).toContain('could not be pulled');
  });
});
