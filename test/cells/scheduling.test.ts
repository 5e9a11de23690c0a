import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { readLedger, recallLedger, replaceLedger } from '../../cells/ci/scheduler/ledger.ts';
import { connectCell } from '../../functions/adapters/connect.ts';
import { putPool } from '../../protocol/admin/admin.ts';
import { claimOffer } from '../../protocol/ci/runner.ts';
import { startTestStack, type TestPool, type TestStack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { finish, inquiries, matrixOf, team, workflow } from './fixtures.ts';

let stack: TestStack;
beforeAll(async () => {
  // A job that is routed by a remembered list of pools would miss a new one for five minutes.
  stack = await startTestStack({ settings: { leaseMs: 600_000, cacheMs: 1 } });
});
afterAll(() => stack.stop());

async function claimMany(pool: TestPool, count: number) {
  const jobs = [];
  while (jobs.length < count) jobs.push(await pool.claim());
  return jobs;
}

describe.concurrent('scheduling', () => {
  test('tenants share a pool by their weights', async () => {
    const pool = await stack.addPool({ labels: ['weighted'] });
    const runs = [];
    for (const weight of [1, 3]) {
      const tenant = await stack.addTenant({ weight });
      runs.push(await tenant.start(workflow({ m: { ...matrixOf(30), 'runs-on': 'weighted' } })));
      await inquiries(tenant).why(runs[runs.length - 1], 'm (29)', 'queue');
    }
    const light = (await claimMany(pool, 24)).filter(({ run }) => run === runs[0]);
    expect(Math.abs(light.length - 6)).toBeLessThanOrEqual(1);
  });

  test("a quiet tenant's job goes ahead of another's backlog", async () => {
    const pool = await stack.addPool({ labels: ['crowded'] });
    const [loud, quiet] = [await stack.addTenant(), await stack.addTenant()];
    const flood = await loud.start(workflow({ m: { ...matrixOf(100), 'runs-on': 'crowded' } }));
    await claimMany(pool, 5);
    const run = await quiet.start(workflow({ a: { 'runs-on': 'crowded' } }));
    await inquiries(quiet).why(run, 'a', 'offered');
    expect(await inquiries(loud).why(flood, 'm (99)', 'queue')).toContain("number 95 in its tenant's queue");
    expect((await claimMany(pool, 12)).map((job) => job.run)).toContain(run);
  });

  test("a tenant's cap holds across pools, and a freed slot is used at once in either", async () => {
    const { start, why, pool, name } = await team(stack, { cap: 2 });
    const other = await stack.addPool({ labels: ['other'], tenant: name });
    await start(workflow({ m: matrixOf(2) }));
    const [first] = await claimMany(pool, 2);

    const run = await start(workflow({ a: { 'runs-on': 'other' } }));
    const waiting = other.claim();
    expect(await why(run, 'a', 'cap')).toBe('The tenant is running 2 jobs, and its cap is 2.');
    await finish(first);
    expect(await waiting).toMatchObject({ run, attempt: 1 });
  });

  test('runners that race never pass the cap', async () => {
    const { start, pool, why, view } = await team(stack, { cap: 25 });
    const stop = new AbortController();
    const run = await start(workflow({ m: matrixOf(40) }));
    const claims = Promise.allSettled(Array.from({ length: 32 }, () => pool.claim(stop.signal)));
    await why(run, 'm (39)', 'cap');
    stop.abort();
    await claims;
    expect((await view(run)).jobs.filter(({ state }) => state === 'running').length).toBeLessThanOrEqual(25);
  });

  test('within a tenant, a higher priority goes first', async () => {
    const { start, pool, why } = await team(stack);
    await why(await start(workflow({ m: matrixOf(10) })), 'm (9)', 'queue');
    const urgent = await start(workflow({ a: {} }), { priority: 5 });
    await why(urgent, 'a', 'offered');
    expect((await claimMany(pool, 2)).map(({ run }) => run)).toContain(urgent);
  });

  test('a generic job leaves a special pool to those who need it, but uses it rather than wait', async () => {
    const { start, name, why } = await team(stack);
    const gpu = await stack.addPool({ labels: ['ubuntu-*', 'gpu'], tenant: name });
    await why(
      await start(workflow({ special: { ...matrixOf(3), 'runs-on': ['ubuntu-latest', 'GPU'] } }), {
        priority: -9,
      }),
      'special (2)',
      'queue',
    );
    await start(workflow({ generic: {} }), { priority: 9 });
    const keys = (await claimMany(gpu, 4)).map(({ frame }) => frame.key);
    expect([keys[0], keys[1], keys.toSorted()]).toEqual([
      'special',
      'special',
      ['generic', 'special', 'special', 'special'],
    ]);
  });

  test('a job waits for a pool with its labels, and finds one that is added later', async () => {
    const { start, why, name } = await team(stack);
    const run = await start(workflow({ a: { 'runs-on': ['self-hosted', 'riscv'] } }));
    expect(await why(run, 'a', 'no-pool')).toBe('No pool has runners with the labels [self-hosted, riscv].');
    const pool = await stack.addPool({ labels: ['self-hosted', 'riscv', 'linux'], tenant: name });
    expect((await pool.claim()).run).toBe(run);
  });

  test('a pool that has lost a label does not run the jobs that had queued for it', async () => {
    const { start, why, name } = await team(stack);
    const pool = await stack.addPool({ labels: ['old'], tenant: name });
    const run = await start(workflow({ a: { 'runs-on': 'old' } }));
    await why(run, 'a', 'offered');
    await stack.admin.call(putPool, { name: pool.name, labels: ['new'], tenant: name });
    const stop = new AbortController();
    const claim = pool.claim(stop.signal).catch(() => undefined);
    await why(run, 'a', 'no-pool');
    stop.abort();
    expect(await claim).toBeUndefined();
  });

  test('a scheduler recalls only the ledger that it wrote, and never writes it over a newer one', async () => {
    const { start, pool } = await team(stack);
    const other = connectCell(stack.config, { clients: stack.clients, logger: console });
    await start(workflow({ a: {} }));
    await pool.claim();
    const written = await until(async () => {
      const stored = await readLedger(other, pool.name);
      const value = { ...stored.value, started: 50 };
      return stored.value.started > 0 && (await replaceLedger(other, pool.name, value, stored)) && value;
    }, Boolean);
    expect((await recallLedger(other, pool.name, written.folded)).value).toBe(written);

    await start(workflow({ a: {} }));
    await pool.claim();
    const { value } = await until(
      () => readLedger(other, pool.name),
      ({ value }) => value.started !== 50,
    );
    expect(value.started).toBe(51);
    expect((await recallLedger(other, pool.name, value.folded)).value.started).toBe(51);
  });

  test("a runner cannot claim an offer of another tenant's pool", async () => {
    const [victim, thief] = [await team(stack), await team(stack)];
    await victim.start(workflow({ a: {} }));
    const offer = await victim.pool.takeOffer();
    await expect(thief.pool.client.call(claimOffer, offer)).rejects.toMatchObject({ code: 'invalid' });
    expect((await victim.pool.claim()).attempt).toBe(1);
  });
});
