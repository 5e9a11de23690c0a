/** Real clients in real bursts, on a cell whose limits are far below their pace. */
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { limitToken } from '../../cells/access/call-limits.ts';
import { BURST_MS } from '../../cells/platform/call-rate.ts';
import { connectCell } from '../../functions/adapters/connect.ts';
import { readLog } from '../../protocol/ci/logs.ts';
import { completeJob } from '../../protocol/ci/runner.ts';
import { runAgent } from '../../runner/agent.ts';
import { REPOSITORY } from '../cache/fixtures.ts';
import { script, toolkitAction } from '../cache/toolkit-action.ts';
import { CI, sandbox } from '../cli/sandbox.ts';
import { hostIn } from '../runner/harness.ts';
import { scratch } from '../support/scratch.ts';
import { startTestStack } from '../support/stack.ts';
import { matrixOf, team, workflow } from './fixtures.ts';

const [overdrawn, refused] = [new Map(), new Set()];
const stack = await startTestStack({
  settings: { callsPerSecond: { job: 2, token: 2 } },
  async aroundInvoke(invoke, _, event) {
    const token = event.headers?.authorization?.replace('Bearer ', '');
    if (/^\/v1\/(job\/cache\/lookup|jobs\/)/.test(event.rawPath)) {
      if (!overdrawn.has(token)) overdrawn.set(token, overdraw(token));
      await overdrawn.get(token);
    }
    const reply = await invoke();
    if (reply?.statusCode === 429) refused.add(token);
    return reply;
  },
});

/** Charges a call to a time ahead, so that however slow this machine is, the next calls come too soon. */
function overdraw(token: string) {
  const clock = { now: () => Date.now() + BURST_MS + 5000 };
  return limitToken(
    connectCell(stack.config, { clients: stack.clients, logger: console, clock }),
    token,
    readLog,
  );
}
afterAll(() => stack.stop());

test('a job over its rate misses no cache entry or artifact, and keeps its lease and log', async () => {
  const [tenant, folder, stop] = [await team(stack), scratch(), new AbortController()];
  toolkitAction(join(folder, 'remote'));
  const agent = runAgent({
    ...hostIn(folder),
    url: stack.url,
    token: tenant.pool.token,
    signal: stop.signal,
  });
  onTestFinished(() => {
    stop.abort();
    return agent;
  });

  const burst = script(`
    const all = (count, act) => Promise.all(Array.from({ length: count }, (_, n) => act(n)));
    fill('deps/file', 20); fill('small/file', 0.01);
    assert.ok(await cache.saveCache(['deps'], 'deps') > 0);
    const found = await all(8, () => cache.restoreCache(['deps'], 'deps', [], { lookupOnly: true }));
    assert.deepEqual(found, Array(8).fill('deps'));
    const { id } = await artifact.uploadArtifact('small', ['small/file'], 'small');
    await all(2, (n) => artifact.downloadArtifact(id, { path: 'got' + n }));
    console.log('all', 'there');`);
  const { jobs } = await tenant.run(workflow({ a: { steps: [burst] } }), { payload: REPOSITORY });

  expect(await tenant.log(jobs[0].id)).toContain('all there');
  expect(jobs).toMatchObject([{ conclusion: 'success', attempts: 1 }]);
  const kinds = [...refused].map((token) => token.split('_')[1]);
  expect(kinds).toContain('job');
  expect(kinds).not.toContain('lease');
});

test('"waggle run" over its rate shows every log of a matrix', async () => {
  const JOBS = 6;
  const { token, pool } = await team(stack);
  const box = sandbox({ [CI]: workflow({ a: matrixOf(JOBS) }) });
  const run = box.start(['run'], { env: { WAGGLE_URL: stack.url, WAGGLE_TOKEN: token } });
  for (let n = 0; n < JOBS; n++) {
    const chunk = { sequence: 0, entries: [{ step: 1, at: Date.now(), text: `printed ${n}.` }] };
    await (await pool.claim()).lease.call(completeJob, { outcome: { conclusion: 'success' }, chunk });
  }

  const { code, stdout } = await run.ended;
  expect(code).toBe(0);
  expect(new Set(stdout.match(/printed \d+\./g)).size).toBe(JOBS);
  expect(refused).toContain(token);
});
