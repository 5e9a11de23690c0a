/** The limits that take a large run to pass, and planning in turns. */
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ARTIFACT, artifactKey } from '../../cells/ci/artifacts/store.ts';
import { readJob } from '../../cells/ci/jobs/store.ts';
import { storeChunk } from '../../cells/ci/logs/chunks.ts';
import { orchestrate, TURN } from '../../cells/ci/orchestrator/orchestrate.ts';
import { RUN_LIMITS } from '../../cells/ci/orchestrator/planner.ts';
import { nextAttempt } from '../../cells/ci/orchestrator/rerun.ts';
import { readRun } from '../../cells/ci/runs/store.ts';
import { beginArtifact, ZIP } from '../../protocol/ci/artifacts.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { finish, matrixOf, team, workflow } from '../cells/fixtures.ts';
import { startTestStack, type TestStack, until } from '../support/stack.ts';
import { cellOf, named, range, text } from './fixtures.ts';

const ONE_JOB = workflow({ a: {} });
const CALLED = './.github/workflows/b.yml';
const callee = (jobs, workflow_call = {}) => ({
  [CALLED.slice(2)]: workflow(jobs, { on: { workflow_call } }),
});

let stack: TestStack;
const wakeUps: string[] = [];
beforeAll(async () => {
  stack = await startTestStack({
    // No sweeper comes to finish what a turn has left.
    settings: { followUpMs: 3600_000, leaseMs: 3600_000 },
    aroundInvoke(invoke, name, event) {
      if (name === 'orchestrator') wakeUps.push(...event.Records.map(({ body }) => JSON.parse(body).run));
      return invoke();
    },
  });
});
afterAll(() => stack.stop());

describe('a run', () => {
  /** With no pool, every job is planned and then skipped. */
  async function planned(source, overrides?) {
    const tenant = await stack.addTenant();
    const id = await tenant.start(source, { unmatched: 'skip', ...overrides });
    const run = await until(
      () => readRun(cellOf(stack), tenant.name, id),
      (run) => run.endedAt,
    );
    const failures = run.nodes
      .slice(1)
      .flatMap(({ legs }) => legs.filter((leg) => leg.conclusion === 'failure'));
    return { run, reasons: failures.map(({ reason }) => reason).join() };
  }

  test('of too many legs is planned in turns, and the matrix that passes the limit fails', async () => {
    const { run, reasons } = await planned(workflow(named(20, matrixOf(256))));
    expect(reasons).toMatch(
      new RegExp(`^\\S+ a run may have ${RUN_LIMITS.legs} jobs, with those of its matrices$`),
    );
    expect(wakeUps.filter((id) => id === run.id).length).toBeGreaterThanOrEqual(RUN_LIMITS.legs / TURN.legs);
  });

  test('of too many jobs fails the call that passes the limit', async () => {
    const files = callee(named(700, { if: 'false' }));
    const { reasons } = await planned(workflow({ a: { uses: CALLED, ...matrixOf(3) } }), { files });
    expect(reasons).toBe(`a run may have ${RUN_LIMITS.nodes} jobs, a matrix counting as one`);
  });

  test.for([
    ['as written', text(200_000)],
    ['by an expression', '${{ github.event.long }}'],
  ])('fails a job whose legs are together passed too much, %s', async ([, a]) => {
    const { reasons } = await planned(workflow({ a: { uses: CALLED, with: { a }, ...matrixOf(256) } }), {
      files: callee({ a: {} }, { inputs: { a: { type: 'string' } } }),
      payload: { long: text(200_000) },
    });
    expect(reasons).toContain('more than the limit of 32 MiB');
  });

  test('fails a job whose needs do not fit in an assignment', async () => {
    const { start, pool, waitForRun } = await team(stack);
    const needed = named(4, { outputs: { a: 'a' } });
    const run = await start(workflow({ ...needed, last: { needs: Object.keys(needed) } }));
    // A quote takes four bytes by the time that Lambda counts it.
    for (const _ in needed) await finish(await pool.claim(), 'success', { a: '"'.repeat(400_000) });
    const asking = new AbortController();
    const claimed = pool.claim(asking.signal).catch(() => undefined);
    expect((await waitForRun(run)).jobs.at(-1).reason).toContain('6000000 is the limit');
    asking.abort();
    expect(await claimed).toBeUndefined();
  });

  test('fails a job that needs more outputs than planning may hold', async () => {
    const { start, pool, waitForRun } = await team(stack);
    const run = await start(workflow({ a: { outputs: { a: 'a' }, ...matrixOf(33) }, last: { needs: 'a' } }));
    for (const _ of range(33))
      await finish(await pool.claim(), 'success', { a: text(LIMITS.outputBytes - 1) });
    const { jobs } = await waitForRun(run);
    expect(jobs.at(-1).reason).toContain('more than the limit of 32 MiB');
    // The run's view has room for one of them.
    expect(jobs.filter(({ outputsOmitted }) => outputsOmitted)).toHaveLength(32);
  });

  test('is cancelled at the age of 35 days', async () => {
    const { name, start, waitForRun } = await team(stack);
    const run = await start(ONE_JOB);
    const clock = { now: () => Date.now() + 35 * 24 * 3600_000, sleep: async () => {} };
    await orchestrate(cellOf(stack, clock), name, run, []);
    expect(await waitForRun(run)).toMatchObject({
      conclusion: 'cancelled',
      reason: 'the run is 35 days old',
    });
  });

  test("has a job's log refused past 600,000 chunks", async () => {
    const { name: tenant, start, pool } = await team(stack);
    await start(ONE_JOB);
    const cell = cellOf(stack);
    const { value: job } = await readJob(cell, { tenant, id: (await pool.claim()).job });
    const full = { ...job, attempts: [{ ...job.attempts[0], chunks: 600_000 }] };
    const chunk = { sequence: 600_000, entries: [{ step: 0, at: 0, text: 'one more' }] };
    await expect(storeChunk(cell, full, chunk)).rejects.toThrow('a log may have 600000 chunks');
  });

  test('has 2,000 artifacts', async () => {
    const { start, pool, name: tenant } = await team(stack);
    const run = await start(ONE_JOB);
    const { lease, jobToken, job } = await pool.claim();
    const stored = range(2000).map((id) => {
      const artifact = {
        id,
        name: `a${id}`,
        job,
        bytes: 1,
        contentType: ZIP,
        createdAt: 0,
        expiresAt: Date.now() + 3600_000,
      };
      return [artifactKey(tenant, { run, name: artifact.name }), { artifact, manifest: 'none', epoch: 1 }];
    });
    await cellOf(stack).table.putMany(ARTIFACT, stored);
    await expect(lease.withToken(jobToken).call(beginArtifact, { name: 'more', bytes: 1 })).rejects.toThrow(
      'a run may have 2000 artifacts',
    );
  });

  test('has 50 attempts, within 30 days', async () => {
    const { run } = await planned(ONE_JOB);
    const again = (attempt, days) => () =>
      nextAttempt({ ...run, id: `${run.id}.${attempt}` }, false, run.createdAt + days * 24 * 3600_000);
    expect(again(49, 30)().id).toBe(`${run.id}.50`);
    expect(again(50, 0)).toThrow('50 attempts');
    expect(again(2, 31)).toThrow('30 days');
  });
});

test('a run that is slow to plan gives way after its turn, and all runs do once the invocation is late', async () => {
  await using quiet = await startTestStack({ functions: ['api', 'intake'] });
  const tenant = await quiet.addTenant();
  const id = await tenant.start(workflow(named(20, { if: 'false' })));
  /** One invocation, in which each look at the clock finds it that much later. Returns the jobs planned so far. */
  async function invoke(stepMs) {
    let now = Date.now();
    const clock = { now: () => (now += stepMs), sleep: async () => {} };
    const cell = cellOf(quiet, clock);
    await orchestrate(cell, tenant.name, id, []);
    const { nodes, lookBy } = await readRun(cell, tenant.name, id);
    return {
      planned: nodes.slice(1).filter(({ legs }) => legs.length > 0).length,
      due: lookBy !== undefined,
    };
  }

  const first = await invoke(TURN.ms / 10);
  expect(first.due).toBe(true);
  expect(first.planned).toBeGreaterThan(0);
  expect(first.planned).toBeLessThan(10);
  expect(await invoke(10_000)).toEqual(first);
  expect(await invoke(0)).toEqual({ planned: 20, due: false });
});
