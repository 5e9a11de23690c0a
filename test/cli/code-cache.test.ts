import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../support/scratch.ts';

const RUN_SCRIPT = join(import.meta.dirname, '../../bin/run-script.js');

function program() {
  const dist = scratch();
  mkdirSync(join(dist, 'cli'));
  writeFileSync(join(dist, 'package.json'), '{ "type": "module" }');
  writeFileSync(join(dist, 'cli/main.js'), `(await import('${RUN_SCRIPT}')).runScript(import.meta);`);
  return {
    dist,
    cache: join(dist, 'code-cache/run'),
    build: (hash: string, body: string) =>
      writeFileSync(join(dist, 'cli/main.script.js'), `// ${hash}\n(async () => { ${body} })`),
    run: (...args) =>
      spawnSync(process.execPath, [join(dist, 'cli/main.js'), 'run', ...args], { encoding: 'utf8' }),
  };
}

test('compiled code is kept once, and never runs in place of a new build of the same length', () => {
  const { build, run, cache } = program();
  build('1', "console.log('old')");
  run();
  const { ino } = statSync(cache);
  expect(run().stdout).toBe('old\n');
  expect(statSync(cache).ino).toBe(ino);

  build('2', "console.log('new')");
  expect(run().stdout).toBe('new\n');
});

test('the first run that starts a cell replaces the cache of one that did not, for good', () => {
  const { build, run, cache } = program();
  const startThread = "new (process.getBuiltinModule('node:worker_threads').Worker)('', { eval: true })";
  build('1', `if (process.argv[3]) ${startThread}`);
  const files = [[], [], ['cell'], ['cell'], []].map((args) => {
    expect(run(...args).status).toBe(0);
    return statSync(cache).ino;
  });
  expect(files.slice(1).map((file, n) => file !== files[n])).toEqual([false, true, false, false]);
});

test('a refused command leaves the cache to one that runs', () => {
  const { build, run, cache } = program();
  build('1', 'process.exitCode = 2');
  expect(run().status).toBe(2);
  expect(existsSync(cache)).toBe(false);
});

test('a cache that cannot be written is no error', () => {
  const { build, run, dist } = program();
  writeFileSync(join(dist, 'code-cache'), 'a file in its way');
  build('1', "console.log('ran')");
  expect(run()).toMatchObject({ status: 0, stdout: 'ran\n', stderr: '' });
});
