// There is no engine in these tests: a fake `docker` records what it is asked.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../support/scratch.ts';
import { engine } from './fake-docker.ts';
import { repository, run, writeFiles } from './harness.ts';

test.for([
  ['"container"', { container: 'node:24' }, []],
  ['"services"', { services: { db: { image: 'postgres' } } }, []],
  ['the action docker://alpine', {}, [{ uses: 'docker://alpine' }]],
])('without an engine, %s fails the job at once', async ([what, job, more]) => {
  const folder = scratch();
  writeFiles(folder, { 'bin/docker': '#!/bin/sh\necho no daemon >&2; exit 1' });
  for (const PATH of [`${folder}/bin`, `${folder}/empty`]) {
    expect(await run([{ run: 'echo first' }, ...more], { job, env: { PATH } })).toMatchObject({
      conclusion: 'failure',
      titles: [],
      reason: expect.stringContaining(`${what} needs a Docker engine, and this runner has none`),
    });
  }
});

test('an empty image means no container', async () => {
  const docker = engine();
  const job = { container: '${{ matrix.image }}', services: { db: { image: '${{ matrix.db }}' } } };
  expect((await run([{ run: 'echo here' }], { ...docker, job })).printed).toEqual(['here']);
  expect(docker.calls).toThrow('ENOENT');
});

test('steps run in the job container, with no secret on a command line', async () => {
  const docker = engine();
  repository(join(docker.folder, 'remote/acme/js'), {
    'action.yml': 'inputs: {word: {}}\nruns: {using: node24, main: a.js}',
    'a.js': 'console.log("node", process.env.INPUT_WORD)',
  });
  const job = await run(
    [
      {
        run: 'echo /added >> $GITHUB_PATH; echo ${{ job.container.network }} $KEY',
        env: { KEY: '${{ secrets.KEY }}' },
      },
      { uses: 'acme/js@main', with: { word: 'hello' }, env: { DOCKER_HOST: 'for-the-step' } },
    ],
    {
      ...docker,
      assignment: { secrets: { KEY: 'hunter2' } },
      job: {
        container: {
          image: 'registry.example:5000/node:24',
          credentials: { username: 'ada', password: '${{ secrets.KEY }}' },
          env: { INNER: '${{ secrets.KEY }}' },
          volumes: ['data:/data'],
          options: '--cpus 2 --label "a b; $(c)"',
        },
      },
    },
  );
  expect(job.printed).toEqual([expect.stringMatching(/^waggle-\w+-0 \*\*\*$/), 'node hello']);
  expect(
    docker
      .calls()
      .map(([verb]) => verb)
      .join(' '),
  ).toBe('version network login pull create start inspect exec exec exec container network');
  expect(docker.called('login')).toEqual([
    ['login', '--username=ada', '--password-stdin', 'registry.example:5000'],
  ]);
  expect(docker.read('password')).toBe('hunter2');
  expect(docker.read('create.env')).toContain('INNER=hunter2');
  expect(docker.read('calls')).not.toContain('hunter2');

  const [create] = docker.called('create');
  expect(create).toEqual(
    expect.arrayContaining(['--volume=data:/data', 'a b; $(c)', `${process.execPath}:/__e/node:ro`]),
  );
  expect(create.slice(-4)).toEqual(['--entrypoint=tail', 'registry.example:5000/node:24', '-f', '/dev/null']);
  const [script, , action] = docker.called('exec');
  expect(script.slice(-4, -1)).toEqual(['id-JOB-1', 'sh', '-e']);
  expect(action).toEqual(
    expect.arrayContaining(['PATH=/added:/image/bin:/usr/bin:/bin', 'DOCKER_HOST=for-the-step']),
  );
  expect(docker.calls().slice(-2)).toEqual([
    ['container', 'rm', '--force', '--volumes', 'id-JOB-1'],
    ['network', 'rm', 'JOB-0'],
  ]);
});

const services = { db: { image: 'postgres', ports: [5432], entrypoint: 'init', command: '-c "a b"' } };

test('steps wait until a service is healthy, and learn its ports', async () => {
  const docker = engine();
  const job = await run([{ run: 'echo ${{ job.services.db.ports[5432] }}' }], {
    ...docker,
    job: { services },
  });
  expect(job).toMatchObject({ printed: ['49153'], annotations: [] });
  expect(docker.called('inspect')).toHaveLength(2);
  const [create] = docker.called('create');
  expect(create).toContain('--publish=5432');
  expect(create.slice(-5)).toEqual(['--network-alias=db', '--entrypoint=init', 'postgres', '-c', 'a b']);
});

test('an unhealthy service fails the job, shows its log and is removed', async () => {
  const docker = engine('unhealthy');
  const job = await run([{ run: 'echo first' }], { ...docker, job: { services } });
  expect(job).toMatchObject({ reason: 'the service "db" is unhealthy', titles: [] });
  expect(job.everything).toContain('service says');
  expect(docker.called('container')).toHaveLength(1);
});

test('a Docker action is built once, and gets its arguments, inputs and state', async () => {
  const docker = engine();
  const runs = {
    using: 'docker',
    image: 'Dockerfile',
    args: ['${{ inputs.word }}', ''],
    env: { FROM_ACTION: 'env' },
    'post-entrypoint': '/post.sh',
  };
  repository(join(docker.folder, 'remote/acme/box'), {
    'action.yml': JSON.stringify({ inputs: { word: {} }, runs }),
    Dockerfile: 'FROM scratch',
  });
  const job = await run([{ uses: 'acme/box@main', with: { word: 'a "b"' } }], docker);
  expect(job.printed).toEqual(['a "b" env /github/workspace ', 'a "b" env /github/workspace saved']);
  expect(job.annotations[0]).toEqual({ level: 'notice', message: 'seen', file: 'a.c' });
  expect(docker.called('build')).toHaveLength(1);
  const [main, post] = docker.called('run');
  expect(main.slice(-3)).toEqual(['JOB-0', 'a "b"', '']);
  expect(post).toContain('--entrypoint=/post.sh');
  expect(docker.calls().at(-1)).toEqual(['image', 'rm', '--no-prune', 'JOB-0']);
});

test("a docker:// step takes args and entrypoint, and its container goes when the job's lease does", async () => {
  const docker = engine();
  const step = {
    uses: 'docker://alpine:3',
    with: { word: 'hang', entrypoint: 'sh', args: '-c "echo $HOME"' },
  };
  await run([step], { ...docker, when: { ready: ({ kill }) => kill() } });
  expect(docker.called('run')[0].slice(-4)).toEqual(['--entrypoint=sh', 'alpine:3', '-c', 'echo $HOME']);
  expect(docker.calls().at(-1)).toEqual(['container', 'rm', '--force', '--volumes', 'JOB-0']);
});

test("the pool's limits hold every container, whatever the workflow's options say", async () => {
  const docker = engine();
  const io = { device: '/dev/sda', mbPerSecond: 50, operationsPerSecond: 900 };
  await run([{ uses: 'docker://alpine' }], {
    ...docker,
    assignment: { containerLimits: { cpus: 1.5, memoryMb: 512, io } },
    job: { container: { image: 'node:24', options: '--cpus=64' }, services: { db: { image: 'postgres' } } },
  });
  const limits = [
    ...['--cpus=1.5', '--memory=512m', '--memory-swap=512m'],
    ...['--device-read-bps=/dev/sda:50mb', '--device-write-bps=/dev/sda:50mb'],
    ...['--device-read-iops=/dev/sda:900', '--device-write-iops=/dev/sda:900'],
  ];
  const calls = [...docker.called('create'), ...docker.called('run')];
  expect(calls.map((call) => call.filter((flag) => /^--(cpus|memory|device)/.test(flag)))).toEqual([
    ['--cpus=64', ...limits],
    limits,
    limits,
  ]);
});
