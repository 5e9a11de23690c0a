import { describe, expect, test } from 'vitest';
import { listeners, processesAt } from '../../scripts/bench/core/process-tree.ts';
import { CI, sandbox, workflow } from './sandbox.ts';

/** A runner listens only once an action may want the cache or artifacts. */
const FILES = {
  [CI]: workflow('  a: { runs-on: ubuntu-latest, steps: [uses: actions/checkout@v4, uses: ./hold] }'),
  'hold/action.yml': 'name: Hold\ndescription: Waits\nruns: { using: node24, main: main.js }',
  'hold/main.js': `console.log('results at ' + new URL(process.env.ACTIONS_RESULTS_URL).port + '.'); setTimeout(() => {}, 1e6);`,
};

/** `known` are ports that must be among those found. */
async function expectLoopback(box, run, known: string[] = []) {
  const [, results] = await run.printed(/results at (\d+)\./);
  const found = listeners(await processesAt(box.home));
  expect(found.map(({ port }) => String(port))).toEqual(expect.arrayContaining([results, ...known]));
  expect(found.filter(({ loopback }) => !loopback)).toEqual([]);
}

describe.runIf(process.platform === 'linux')('every listener is on loopback', () => {
  test('of `waggle up` and its runners', async () => {
    const box = sandbox(FILES);
    const cell = box.start(['up', '--port=0']);
    const [, url, token] = await cell.printed(/WAGGLE_URL=(\S+)\nexport WAGGLE_TOKEN=(\S+)\n/);
    const run = box.start(['run'], { env: { WAGGLE_URL: url, WAGGLE_TOKEN: token } });
    await expectLoopback(box, run, [new URL(url).port]);
  });

  test('of `waggle run`', async () => {
    const box = sandbox(FILES);
    await expectLoopback(box, box.start(['run']));
  });
});
