import { describe, expect, test } from 'vitest';
import { readFleet } from '../../cells/ci/fleet/fleet.ts';
import { declarePools } from '../../cells/ci/fleet/pool-admin.ts';
import { audit } from '../../cells/ci/fleet/reaper.ts';
import { expectTenant } from '../../cells/lifecycle/moves/arrival.ts';
import { createToken, putPool } from '../../protocol/admin/admin.ts';
import {
  changePool,
  createMachineToken,
  getShares,
  listPools,
  PoolOrder,
  removePool,
} from '../../protocol/ci/pools.ts';
import { claimOffer, signOfferPoll } from '../../protocol/ci/runner.ts';
import { explainJob } from '../../protocol/ci/runs.ts';
import { finish, matrixOf, workflow } from '../cells/fixtures.ts';
import { until } from '../support/stack.ts';
import { cellAt, ec2, fargate, fleet, MINUTE, SPENT, SPOT, stack, useCell } from './fixtures.ts';

useCell();

describe.concurrent('a pool', () => {
  test('that is shared takes no reusable token, unless it is told to', async () => {
    const { pool, queue, play, client } = await fleet({ providers: [] });
    const grant = { role: 'runner', pool } as const;
    await expect(stack.admin.call(createToken, { grant })).rejects.toThrow(`waggle pool join ${pool}`);
    await stack.admin.call(changePool, { name: pool, reuse: true });
    const reusable = play(await stack.admin.call(createToken, { grant }));
    await reusable.client.call(signOfferPoll, {});
    await stack.admin.call(changePool, { name: pool, reuse: false });
    await expect(reusable.client.call(signOfferPoll, {})).rejects.toThrow('single-use runners only');

    await expect(client.call(createMachineToken, { pool })).rejects.toMatchObject({ code: 'not-found' });
    const brought = play(await stack.admin.call(createMachineToken, { pool }));
    await queue(2);
    await finish(await brought.claim());
    await expect(brought.claim()).rejects.toMatchObject(SPENT);
  });

  test("that changes hands refuses its last owner's single-use tokens", async () => {
    const { pool, play, client, name: tenant } = await fleet();
    await stack.admin.call(putPool, { name: pool, labels: [pool], tenant });
    const brought = play(await client.call(createMachineToken, { pool }));
    await stack.admin.call(putPool, { name: pool, labels: [pool] });
    await expect(brought.takeOffer()).rejects.toThrow('changed hands');
  });

  test("that reuses its runners gets no fork's job, and why says so", async () => {
    const { pool, start, why, play, client, jobNamed, name } = await fleet({ providers: [], reuse: true });
    // So that its runs need no approval, whatever pools the other tests have.
    await stack.admin.call(putPool, { name: `${pool}-b`, labels: ['other'], tenant: name, reuse: false });
    const payload = { pull_request: { head: { repo: { full_name: 'stranger/app' } } } };
    const fromFork = () =>
      start(workflow({ a: { 'runs-on': pool } }, { on: 'pull_request' }), {
        event: 'pull_request',
        payload: { action: 'opened', ...payload },
      });
    expect(await why(await fromFork(), 'a', 'no-pool')).toBe(
      `It comes from a fork, so it runs only on a single-use runner. Pool "${pool}" has the labels [${pool}], but reuses its runners.`,
    );

    // Nor one that was queued before the pool changed.
    await stack.admin.call(changePool, { name: pool, reuse: false });
    const run = await fromFork();
    expect(await why(run, 'a', 'offered')).toContain('only on a single-use runner');
    await stack.admin.call(changePool, { name: pool, reuse: true });
    const reusable = play({ token: await stack.token({ role: 'runner', pool }) });
    const job = (await jobNamed(run, 'a')).id;
    while ((await client.call(explainJob, { job })).cause !== 'no-pool')
      expect(await reusable.client.call(claimOffer, await reusable.takeOffer())).toMatchObject({
        claimed: false,
      });
  });

  test('that drains gets no new job, runs those that it has, and keeps no machine', async () => {
    const { pool, look, queue, play, start, why } = await fleet({ min: 2 });
    await queue(1);
    await look();
    await stack.admin.call(changePool, { name: pool, draining: true });
    expect(await why(await start(workflow({ a: { 'runs-on': pool } })), 'a', 'no-pool')).toContain(
      'is draining',
    );
    const [busy, idle] = ec2.ever(pool);
    await play(idle).client.call(signOfferPoll, {});
    const job = await play(busy).claim();
    await look(1000);
    expect([busy.up, idle.up]).toEqual([true, false]);
    await finish(job);
    await look(2000);
    expect(ec2.up(pool)).toEqual([]);
  });

  test('that is removed lets its job finish, leaves nothing behind, and its queue outlasts it', async () => {
    const { pool, look, queue, play, why } = await fleet({ reuse: true });
    const reusable = play({ token: await stack.token({ role: 'runner', pool }) });
    const run = await queue(2);
    await look();
    const [busy, booting] = ec2.ever(pool);
    const job = await play(busy).claim();
    expect(await stack.admin.call(removePool, { name: pool })).toEqual({ removed: true });
    await look(1000);
    expect([busy.up, booting.up]).toEqual([true, false]);
    await finish(job);
    await look(2000);
    await audit(cellAt(20 * MINUTE), pool);
    expect([ec2.up(pool), await readFleet(cellAt(), pool)]).toEqual([[], undefined]);

    const left = job.name === 'a (0)' ? 'a (1)' : 'a (0)';
    await why(run, left, 'no-pool');
    await stack.admin.call(putPool, { name: pool, labels: [pool], reuse: true });
    await why(run, left, 'offered');
    await expect(reusable.takeOffer()).rejects.toThrow('revoked');
  });

  test('follows the config that declares it, and can only be drained by hand', async () => {
    const order = (name: string, rest = {}) => PoolOrder.parse({ name, labels: ['Declared'], ...rest });
    const declared = async () =>
      (await stack.admin.call(listPools, {})).pools.filter(({ declared }) => declared);
    await declarePools(cellAt(), [order('orphan', { tenant: 'nobody' }), order('first'), order('second')]);
    await expect(stack.admin.call(changePool, { name: 'first', max: 1 })).rejects.toThrow(
      "deployment's config",
    );
    await expect(stack.admin.call(removePool, { name: 'first' })).rejects.toThrow("deployment's config");
    await stack.admin.call(changePool, { name: 'first', draining: true });
    await declarePools(cellAt(), [order('first', { max: 7 })]);
    expect(await declared()).toMatchObject([{ name: 'first', max: 7, draining: true, labels: ['declared'] }]);
  });

  test('keeps its tenant from a cell that lacks its provider', async () => {
    const pools = [PoolOrder.parse({ name: 'theirs', tenant: 'mover', labels: ['x'], providers: [SPOT] })];
    const move = { tenant: 'mover', move: 1, from: stack.url, view: { name: 'mover' }, pools, shared: [] };
    await expect(expectTenant(cellAt(0, { fargate }), move)).rejects.toThrow('has no provider "ec2"');
  });

  test.for([
    [{ min: 3, max: 2, providers: [SPOT] }, 'above the maximum'],
    [{ min: 1 }, 'needs a provider'],
    [{ name: 'a--retry' }, 'cannot end in'],
    [{ name: 'a'.repeat(33), providers: [SPOT] }, 'at most 32'],
    [{ providers: [{ provider: 'local' }] }, 'no provider "local". It has ec2 and fargate'],
    [{ containers: { io: { device: '/dev/sda' } } }, 'give the disk a rate'],
  ])('is refused with %j', async ([settings, words]) => {
    await expect(stack.admin.call(putPool, { name: 'wrong', labels: ['x'], ...settings })).rejects.toThrow(
      words,
    );
  });

  test('counts no more runners as due to a tenant than it has jobs', async () => {
    const { pool, queue, play } = await fleet({ providers: [], reuse: true });
    const runner = play({ token: await stack.token({ role: 'runner', pool }) });
    await queue(6);
    for (let jobs = 0; jobs < 4; jobs++) await runner.claim();
    const modest = await stack.addTenant({ weight: 3 });
    await modest.start(workflow({ a: { 'runs-on': pool } }));
    const { tenants } = await until(
      async () => (await stack.admin.call(getShares, {})).pools.find((shares) => shares.pool === pool),
      ({ tenants }) => tenants.length === 2,
    );
    expect(tenants.toSorted((a, b) => a.weight - b.weight).map(({ due }) => due)).toEqual([3, 1]);
  });

  test("shows each tenant's share against its due, and a tenant only its own", async () => {
    const { pool, queue, play, name: first } = await fleet({ providers: [], reuse: true });
    const runner = play({ token: await stack.token({ role: 'runner', pool }) });
    await queue(6);
    for (let jobs = 0; jobs < 4; jobs++) await runner.claim();
    const heavy = await stack.addTenant({ weight: 3 });
    await heavy.start(workflow({ a: { 'runs-on': pool, ...matrixOf(5) } }));
    const sharesFor = async (client) =>
      (await client.call(getShares, {})).pools.find((shares) => shares.pool === pool);
    const { tenants } = await until(
      () => sharesFor(stack.admin),
      ({ tenants }) => tenants.length === 2 && tenants.some(({ queueTime }) => queueTime?.jobs === 4),
    );
    expect(tenants.toSorted((a, b) => a.weight - b.weight)).toMatchObject([
      { tenant: first, running: 4, due: 1, waiting: true },
      { tenant: heavy.name, running: 0, due: 3, waiting: true },
    ]);
    expect((await sharesFor(heavy.client)).tenants).toMatchObject([{ tenant: heavy.name }]);
  });
});
