import { ScanCommand } from '@aws-sdk/client-dynamodb';
import { ListObjectsV2Command } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createToken, putTenant, setBreaker } from '../../protocol/admin/admin.ts';
import {
  changeTenant,
  getLoad,
  getTenant,
  listTenants,
  listTokens,
  removeTenant,
  revokeToken,
  suspendTenant,
  whoAmI,
} from '../../protocol/admin/tenancy.ts';
import { getCacheUsage, setCachePolicy } from '../../protocol/ci/cache.ts';
import { createSnapshot } from '../../protocol/ci/events.ts';
import { getPublicKeys } from '../../protocol/ci/oidc.ts';
import { getUsage, listAudit } from '../../protocol/ci/records.ts';
import { claimOffer, completeJob, heartbeat, signOfferPoll } from '../../protocol/ci/runner.ts';
import { listRuns, rerun } from '../../protocol/ci/runs.ts';
import { putEnvironment, secretRoutes } from '../../protocol/ci/secrets.ts';
import { ownerOf } from '../../protocol/core/tokens.ts';
import { withToken } from '../cache/fixtures.ts';
import { startTestStack, type TestStack, until } from '../support/stack.ts';
import { finish, inquiries, matrixOf, team, workflow } from './fixtures.ts';

let stack: TestStack;
beforeAll(async () => {
  const settings = { leaseMs: 600_000, cacheMs: 1, followUpMs: 1000, removalQuietMs: 300 };
  stack = await startTestStack({ settings });
});
afterAll(() => stack.stop());

const refusalOf = (call: Promise<unknown>) =>
  call.then(
    () => undefined,
    (error) => error,
  );

describe.concurrent('a token', () => {
  test('names its tenant, or its pool if that is shared', async () => {
    const { name, token, pool, start } = await team(stack);
    const shared = await stack.addPool({ labels: ['shared'] });
    await start(workflow({ a: {} }));
    const { leaseToken, jobToken } = await pool.claim();
    expect([token, pool.token, leaseToken, jobToken].map(ownerOf)).toEqual(Array(4).fill({ tenant: name }));
    expect(ownerOf(shared.token)).toEqual({ pool: shared.name });
    expect(ownerOf(stack.adminToken)).toBeUndefined();
  });

  test("is made, listed and revoked by its tenant's admin", async () => {
    const { name: tenant, client, pool } = await team(stack);
    const me = await client.call(whoAmI, {});
    const made = await client.call(createToken, { grant: { role: 'read', tenant }, name: 'dashboard' });
    const runner = await client.call(createToken, { grant: { role: 'runner', pool: pool.name } });
    const listed = await client.call(listTokens, {});
    expect(listed.tokens.slice(2)).toMatchObject([
      { id: made.id, name: 'dashboard', grant: { role: 'read', tenant }, createdBy: me.id },
      { id: runner.id, grant: { role: 'runner', pool: pool.name } },
    ]);
    expect(JSON.stringify(listed)).not.toMatch(/[0-9a-z]{40}/);
    expect((await client.call(listTokens, { pool: pool.name })).tokens).toHaveLength(2);

    await client.withToken(made.token).call(listRuns, {});
    const revoked = await client.call(revokeToken, { id: made.id });
    await expect(client.withToken(made.token).call(listRuns, {})).rejects.toThrow('was revoked at');
    expect(await client.call(revokeToken, { id: made.id })).toEqual(revoked);
  });

  test('is refused with any part of it changed', async () => {
    const [{ token, name, client }, other] = [await stack.addTenant(), await stack.addTenant()];
    for (const altered of [token.replace(name, other.name), `${token.slice(0, -1)}u`, token.slice(0, -41)]) {
      await expect(client.withToken(altered).call(whoAmI, {})).rejects.toThrow('does not know that token');
    }
  });

  test('expires, and makes none that outlasts it', async () => {
    const { name: tenant, client } = await stack.addTenant();
    const grant = { role: 'tenant-admin', tenant } as const;
    const expiresAt = Date.now() + 3600_000;
    const passing = client.withToken((await client.call(createToken, { grant, expiresAt })).token);
    const heir = client.withToken((await passing.call(createToken, { grant })).token);
    expect(await heir.call(whoAmI, {})).toMatchObject({ expiresAt });
    await expect(client.call(createToken, { grant, expiresAt: 1 })).rejects.toThrow('has passed');

    const brief = await until(() =>
      client.call(createToken, { grant, expiresAt: Date.now() + 500 }).catch(() => undefined),
    );
    const refusal = await until(() => refusalOf(client.withToken(brief.token).call(whoAmI, {})));
    expect(refusal).toMatchObject({ code: 'unauthenticated', message: expect.stringContaining('expired') });
  });

  test("of a shared pool is the platform admin's alone, also once the pool is a tenant's", async () => {
    const { name: tenant, client } = await stack.addTenant();
    const { name: pool, client: runner } = await stack.addPool({ labels: ['lent'] });
    await expect(client.call(createToken, { grant: { role: 'runner', pool } })).rejects.toThrow('no pool');
    await expect(client.call(listTokens, { pool })).rejects.toThrow('no pool');

    await stack.addPool({ name: pool, labels: ['lent'], tenant });
    const { id } = await runner.call(whoAmI, {});
    await expect(client.call(revokeToken, { id, pool })).rejects.toMatchObject({ code: 'not-found' });
    await stack.admin.call(revokeToken, { id, pool });
    await expect(runner.call(signOfferPoll, {})).rejects.toThrow('revoked');
  });
});

describe.concurrent('a tenant', () => {
  test('keeps the settings that a change leaves out, and shows in the load', async () => {
    const { name, start, pool } = await team(stack, { weight: 3, cap: 7 });
    await stack.admin.call(changeTenant, { name, cap: 9 });
    const view = await stack.admin.call(getTenant, { name });
    expect(view).toMatchObject({ weight: 3, cap: 9, eventLimit: 3000, standing: { state: 'active' } });
    expect((await stack.admin.call(listTenants, {})).tenants).toContainEqual(view);
    await expect(stack.admin.call(changeTenant, { name: 'nobody', cap: 1 })).rejects.toThrow('no tenant');

    await start(workflow({ a: matrixOf(3) }));
    await Promise.all([pool.claim(), pool.claim()]);
    expect((await stack.admin.call(getLoad, {})).tenants).toContainEqual({ name, cap: 9, running: 2 });
  });

  test('that is suspended starts nothing, reads everything, and loses nothing', async () => {
    const { name, start, submit, pool, client, why, waitForRun } = await team(stack);
    const earlier = await start(workflow({ a: {} }));
    await finish(await pool.claim());
    await waitForRun(earlier);
    const run = await start(workflow({ first: {}, second: {} }));
    const running = await pool.claim();
    const offer = await pool.takeOffer();

    await stack.admin.call(suspendTenant, { name, suspended: true, reason: 'unpaid' });
    await stack.admin.call(putTenant, { name, weight: 2 });
    for (const call of [
      () => submit(workflow({ a: {} })),
      () => client.call(createSnapshot, { partBytes: [1] }),
      () => client.call(rerun, { run: earlier }),
    ]) {
      await expect(call()).rejects.toThrow(`tenant "${name}" is suspended (unpaid)`);
    }
    expect(await pool.client.call(claimOffer, offer)).toMatchObject({ claimed: false });
    await finish(running);
    const { jobs } = await waitForRun(run, ({ jobs }) => jobs.some(({ state }) => state === 'completed'));
    const held = jobs.find(({ state }) => state === 'queued');
    expect(await why(run, held.name, 'suspended')).toContain('unpaid');

    await stack.admin.call(suspendTenant, { name, suspended: false });
    await finish(await pool.claim());
    expect((await waitForRun(run)).conclusion).toBe('success');
  });

  test('that is removed leaves nothing to a later one of its name, and takes nothing from others', async () => {
    const [name, repository] = ['phoenix', 'acme/app'];
    const old = await team(stack, { name });
    const neighbour = await stack.addTenant({ name: `${name}-2` });
    const shared = await stack.addPool({ labels: ['common'] });
    for (const { client } of [old, neighbour])
      await client.call(secretRoutes.put, { name: 'KEY', value: 'old' });
    await old.client.call(putEnvironment, { repository, name: 'live', approval: true });
    await old.client.call(setCachePolicy, { repository, idleDays: 1 });
    const oldKeys = await old.client.call(getPublicKeys, { tenant: name });
    const event = { id: 'the-same-event' };
    const done = await old.start(workflow({ old: {} }, { concurrency: 'one' }), event);
    const job = withToken(await old.pool.claim());
    await Promise.all([job.save('modules'), job.upload('site'), job.lookUp('none')]);
    const chunk = { sequence: 0, entries: [{ step: 0, at: 1, text: 'old' }] };
    await job.lease.call(completeJob, { outcome: { conclusion: 'success' }, report: {}, chunk });
    await old.waitForRun(done);
    const busy = await old.start(workflow({ a: {}, b: { 'runs-on': 'common' } }));
    const running = await old.pool.claim();
    await old.why(busy, 'b', 'offered');

    await stack.admin.call(removeTenant, { name });
    await expect(old.client.call(listRuns, {})).rejects.toMatchObject({ code: 'unauthenticated' });
    await until(() => refusalOf(stack.admin.call(getTenant, { name })));
    expect(await remainsOf(name, old.pool.name)).toEqual([]);
    await expect(running.lease.call(heartbeat, {})).rejects.toMatchObject({ code: 'unauthenticated' });

    await neighbour.start(workflow({ a: { 'runs-on': 'common' } }));
    expect(ownerOf((await shared.claim()).jobToken)).toEqual({ tenant: neighbour.name });
    expect((await neighbour.client.call(secretRoutes.list, {})).values).toHaveLength(1);

    const heir = await stack.addTenant({ name });
    for (const { client } of [old, old.pool])
      await expect(client.call(whoAmI, {})).rejects.toThrow('not know');
    expect(await heir.client.call(listRuns, {})).toEqual({ runs: [] });
    expect((await heir.client.call(getUsage, { from: '2000-01-01', to: '2999-01-01' })).usage).toEqual([]);
    expect((await heir.client.call(listAudit, {})).records).toHaveLength(2);
    expect(await heir.client.call(getCacheUsage, { repository })).toMatchObject({ entries: 0, misses: 0 });
    expect(await heir.client.call(getPublicKeys, { tenant: name })).not.toEqual(oldKeys);
    const reborn = await heir.start(workflow({ fresh: {} }), event);
    await inquiries(heir).why(reborn, 'fresh', 'no-pool');
    expect(await inquiries(heir).view(reborn)).toMatchObject({ id: done, number: 1 });
  });

  test('keeps its name while it is being removed, and its queued jobs past their time-out while suspended', async () => {
    await using own = await startTestStack({ settings: { cacheMs: 1, queueTimeoutMs: 1 } });
    const [held, clock] = [await own.addTenant(), await own.addTenant()];
    await own.admin.call(setBreaker, { mode: 'open' });
    const event = await held.submit(workflow({ a: {} }));
    await own.admin.call(suspendTenant, { name: held.name, suspended: true });
    await own.admin.call(setBreaker, { mode: 'closed' });
    const [run] = (await held.waitForEvent(event)).runs;
    await inquiries(held).why(run, 'a', 'suspended');
    expect((await clock.run(workflow({ a: {} }))).conclusion).toBe('cancelled');
    expect((await inquiries(held).view(run)).jobs).toMatchObject([{ state: 'queued' }]);

    const { name } = clock;
    await own.admin.call(removeTenant, { name });
    await expect(own.admin.call(putTenant, { name })).rejects.toThrow('is being removed');
    await expect(own.token({ role: 'read', tenant: name })).rejects.toThrow('is being removed');
    await expect(own.addPool({ tenant: name })).rejects.toThrow('is being removed');
  });
});

/** Looks at the whole table and every bucket, and so does not rest on the index that a removal reads. */
async function remainsOf(...names: string[]) {
  const { clients, config } = stack;
  const { Items } = await clients.dynamodb.send(new ScanCommand({ TableName: config.table }));
  const lists = Object.values(config.buckets).map((Bucket) =>
    clients.s3.send(new ListObjectsV2Command({ Bucket })),
  );
  const blobs = (await Promise.all(lists)).flatMap(({ Contents = [] }) => Contents.map(({ Key }) => Key));
  // A count of recent events expires by itself, within a minute.
  return [...Items.map(({ pk, sk }) => `${pk.S}#${sk.S}`), ...blobs].filter(
    (key) => !key.startsWith('rate#') && key.split(/[#/]/).some((part) => names.includes(part)),
  );
}
