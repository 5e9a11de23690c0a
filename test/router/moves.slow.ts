import { randomBytes, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { createLocalJWKSet, jwtVerify } from 'jose';
import { beforeAll, describe, expect, test } from 'vitest';
import { createToken } from '../../protocol/admin/admin.ts';
import { cancelMove, moveTenant } from '../../protocol/admin/router.ts';
import { changeTenant, getTenant, revokeToken, whoAmI } from '../../protocol/admin/tenancy.ts';
import { downloadArtifact } from '../../protocol/ci/artifacts.ts';
import { setCachePolicy } from '../../protocol/ci/cache.ts';
import { createSnapshot, getEvent } from '../../protocol/ci/events.ts';
import { getIdToken, getPublicKeys } from '../../protocol/ci/oidc.ts';
import { getSnapshot, heartbeat } from '../../protocol/ci/runner.ts';
import { getRun, listRuns, rerun } from '../../protocol/ci/runs.ts';
import { putEnvironment, secretRoutes, variableRoutes } from '../../protocol/ci/secrets.ts';
import { PART_BYTES } from '../../protocol/ci/uploads.ts';
import { Client } from '../../protocol/client/client.ts';
import { contentAt, REPOSITORY, withToken } from '../cache/fixtures.ts';
import { finish, matrixOf, workflow } from '../cells/fixtures.ts';
import { tenantOf, until } from '../support/stack.ts';
import { belongings, insist, startTestDeployment, type TestDeployment } from './fixtures.ts';

/** Stands between the router and the cells. It sees all that the router does, and can fail a tenant's calls. */
const wire = {
  seen: [] as string[],
  /** Each makes one of the router's uploads again. */
  uploads: [] as { url: string; again(): Promise<Response> }[],
  fails: new Map<string, (path: string, body: string) => 'before' | 'after' | undefined>(),
};

async function throughWire(url, init) {
  const { pathname } = new URL(url);
  const body = Buffer.from(init.body ?? '').toString('utf8', 0, 100_000);
  const fault = wire.fails.get(/^\/v1\/moves\/([^/]+)/.exec(pathname)?.[1])?.(pathname, body);
  if (fault === 'before') throw new Error('cut off');
  const response = await fetch(url, init);
  if (init.method === 'PUT' && !pathname.startsWith('/v1/'))
    wire.uploads.push({ url, again: () => fetch(url, { ...init, signal: undefined }) });
  if (fault === 'after') throw new Error('the answer was lost');
  if (pathname.startsWith('/v1/')) wire.seen.push(body, await response.clone().text());
  return response;
}

/** The first write of the value "stalled" reaches the table only once it is let go. */
const stall = { reached: Promise.withResolvers<void>(), letGo: Promise.withResolvers<void>() };

function stallWrite({ dynamodb }) {
  const middleware = (next) => async (args) => {
    if (args.input.Item?.content?.S?.includes('"stalled"')) {
      stall.reached.resolve();
      await stall.letGo.promise;
    }
    return next(args);
  };
  dynamodb.middlewareStack.add(middleware, { step: 'initialize' });
}

describe('a live move', () => {
  let waggle: TestDeployment;
  beforeAll(async () => {
    waggle = await startTestDeployment({ router: { fetch: throughWire }, instrument: stallWrite });
    return waggle.stop;
  });

  function deletedIn(cell: string, name: string) {
    const look = () =>
      waggle
        .adminOf(cell)
        .call(getTenant, { name })
        .catch(({ code }) => code);
    return until(look, (answer) => answer === 'not-found');
  }

  test.concurrent('takes along all that a tenant has, and leaves nothing behind but its new address', async () => {
    const acme = await waggle.team('acme');
    const { client } = acme;
    await client.call(secretRoutes.put, { name: 'STORED', value: 'stored-plaintext' });
    await client.call(variableRoutes.put, { name: 'COLOUR', value: 'teal' });
    await client.call(putEnvironment, { repository: 'acme/app', name: 'live', approval: true });
    await client.call(setCachePolicy, { repository: 'acme/app', idleDays: 3 });
    const old = waggle.cell('a');

    const env = { A: '${{ secrets.STORED }}', B: '${{ secrets.GIVEN }}' };
    const flow = acme.flow({ a: { env, permissions: { 'id-token': 'write' } } });
    const event = { id: randomUUID(), payload: REPOSITORY, secrets: { GIVEN: 'given-plaintext' } };
    const run = await acme.start(flow, event);
    const before = withToken(await acme.a.claim());
    const large = randomBytes(PART_BYTES / 2 + 5).toString('hex');
    await Promise.all([
      before.save('deps', large),
      before.save('twin', 'same'),
      before.save('other twin', 'same'),
      before.upload('report', 'green'),
    ]);
    const { value: idToken } = await before.client.call(getIdToken, {});
    await before.lease.call(heartbeat, {
      chunk: { sequence: 0, entries: [{ step: 0, at: 0, text: 'said in a' }] },
    });
    await finish(before, 'success', { out: 'put' });
    const view = await acme.waitForRun(run);
    const had = await belongings(old, 'acme');

    await waggle.switchTo('acme', 'b');
    await waggle.moveEnded('acme');
    // Work in progress, what the storage worker makes anew, and the events that their receipts stand for.
    const staysBehind = /^(slots|tickets|blob|uploads)#|^runs tenants\/acme\/events\/|^cache tenants/;
    expect(await belongings(waggle.cell('b'), 'acme')).toEqual(
      expect.arrayContaining(had.filter((key) => !staysBehind.test(key))),
    );
    await deletedIn('a', 'acme');
    expect(await belongings(old, 'acme')).toEqual([]);

    const byOldLink = tenantOf(old.url, 'acme', acme.token);
    expect(await byOldLink.client.call(getRun, { run })).toEqual(view);
    expect(byOldLink.client.url).toBe(waggle.cell('b').url);
    expect(await acme.log(before.job)).toBe('said in a');
    expect(await contentAt((await client.call(downloadArtifact, { run, name: 'report' })).url)).toBe('green');
    const keys = createLocalJWKSet(
      await new Client({ url: waggle.url }).call(getPublicKeys, { tenant: 'acme' }),
    );
    const issuer = `${waggle.url}/oidc/acme`;
    await jwtVerify(idToken, keys, { issuer });

    // As a second mover would, which then dies.
    const late = wire.uploads.filter(({ url }) => /\/acme\/.*\/definition\?/.test(url));
    expect(await Promise.all(late.map(async ({ again }) => (await again()).status))).toEqual([200]);

    expect(await acme.start(flow, event)).toBe(run);
    await client.call(rerun, { run });
    const after = withToken(await acme.b.claim());
    expect(after).toMatchObject({
      run: `${run}.2`,
      secrets: { STORED: 'stored-plaintext', GIVEN: 'given-plaintext' },
    });
    await jwtVerify((await after.client.call(getIdToken, {})).value, keys, { issuer });
    expect((await after.restore('deps')) === large).toBe(true);
    expect([await after.restore('twin'), await after.restore('other twin')]).toEqual(['same', 'same']);
    expect(wire.seen.filter((text) => /-plaintext|PRIVATE KEY/.test(text))).toEqual([]);

    const next = await acme.start(flow);
    expect((await client.call(listRuns, {})).runs.map(({ id, number }) => [id, number])).toEqual([
      [next, 2],
      [`${run}.2`, 1],
      [run, 1],
    ]);
  });

  test.concurrent('lets old runs finish where they are, and holds back only the runs whose group they hold', async () => {
    const bank = await waggle.team('bank');
    const { client, flow } = bank;
    const id = randomUUID();
    const deploy = flow({ deploy: { concurrency: 'deploy' } });
    const holding = await bank.start(deploy, { id });
    const holder = await bank.a.claim();
    const lateJoiner = await bank.start(
      flow({ build: {}, publish: { needs: 'build', concurrency: 'publish' } }),
    );
    const build = await bank.a.claim();
    const { id: snapshot, uploadUrls } = await client.call(createSnapshot, { partBytes: [4] });
    await fetch(uploadUrls[0], { method: 'PUT', body: 'pack' });
    const reader = await client.call(createToken, { grant: { role: 'read', tenant: 'bank' } });

    await waggle.switchTo('bank', 'b');
    expect(await bank.start(deploy, { id })).toBe(holding);
    const waiting = await bank.start(deploy);
    expect(await bank.why(waiting, 'deploy', 'group')).toContain('other cell');
    const free = await bank.start(flow({ publish: { concurrency: 'publish' } }), {
      snapshot: { id: snapshot, parts: 1 },
    });
    const publisher = await bank.b.claim();
    expect(publisher.run).toBe(free);
    expect(await contentAt((await publisher.lease.call(getSnapshot, {})).downloadUrls[0])).toBe('pack');

    // The new cell passes on what it has not got, and the old one honours the new one's tokens.
    expect(await client.call(getRun, { run: holding })).toMatchObject({ state: 'running' });
    await expect(client.call(getEvent, { event: randomUUID() })).rejects.toMatchObject({ code: 'not-found' });
    await client.call(revokeToken, { id: reader.id });
    const revoked = new Client({ url: waggle.cell('a').url, token: reader.token });
    await until(
      () => revoked.call(getRun, { run: holding }).catch(String),
      (answer) => /revoked/.test(answer),
    );
    await expect(waggle.admin.call(changeTenant, { name: 'bank', cap: 5 })).rejects.toThrow('keeps its cap');
    await expect(waggle.admin.call(cancelMove, { tenant: 'bank' })).rejects.toThrow(
      'already starts its runs in b',
    );

    await finish(build);
    expect(await bank.why(lateJoiner, 'publish', 'group')).toContain('other cell');
    await finish(publisher);
    await finish(await bank.a.claim());
    expect((await bank.view(waiting)).jobs).toMatchObject([{ state: 'waiting' }]);
    await finish(holder);
    await finish(await bank.b.claim());
    await waggle.moveEnded('bank');
    const runs = await Promise.all([holding, lateJoiner, waiting, free].map((run) => bank.waitForRun(run)));
    expect(runs.map(({ conclusion, number }) => [conclusion, number])).toEqual(
      [1, 2, 3, 4].map((n) => ['success', n]),
    );
  });

  test("under load loses nothing, runs nothing twice, keeps the cap, and brings the tenant's runners", async () => {
    const shop = await waggle.addTenant('shop', { cell: 'a', cap: 3 });
    const seen = { jobs: [], cells: new Set(), now: 0, most: 0 };
    waggle.addRunners(
      await waggle.addPool('shop-own', { tenant: 'shop' }),
      5,
      async ({ assignment, host }) => {
        seen.jobs.push(assignment.job);
        seen.cells.add(host.url);
        seen.most = Math.max(seen.most, ++seen.now);
        await sleep(100);
        seen.now--;
        return { outcome: { conclusion: 'success' } };
      },
    );
    const flow = workflow({ test: matrixOf(2), report: { needs: 'test' } });
    const [events, names] = [[], []];
    const push = async () => {
      const [id, name] = [randomUUID(), `V${names.length}`];
      events.push(id);
      names.push(name);
      await insist(() => shop.submit(flow, { id }));
      await insist(() => shop.client.call(variableRoutes.put, { name, value: 'kept' }));
      await insist(() => shop.submit(flow, { id: events[events.length >> 1] }));
    };

    for (let n = 0; n < 3; n++) await push();
    const switching = waggle.switchTo('shop', 'b');
    for (let n = 0; n < 3; n++) await push();
    await switching;
    for (let n = 0; n < 3; n++) await push();
    await waggle.moveEnded('shop');

    const runs = await Promise.all(
      events.map(async (id) => shop.waitForRun((await shop.waitForEvent(id)).runs[0])),
    );
    expect(runs.map(({ conclusion }) => conclusion)).toEqual(events.map(() => 'success'));
    expect(new Set(runs.map(({ number }) => number)).size).toBe(events.length);
    expect(seen.jobs.sort()).toEqual(runs.flatMap(({ jobs }) => jobs.map(({ id }) => id)).sort());
    expect([...seen.cells]).toEqual([waggle.cell('a').url, waggle.cell('b').url]);
    expect(seen.most).toBeLessThanOrEqual(3);
    expect((await shop.client.call(variableRoutes.list, {})).values.map(({ name }) => name)).toEqual(
      names.sort(),
    );
  });

  test('is rolled back when cancelled or refused, and acknowledges no setting that does not follow', async () => {
    const mill = await waggle.team('mill');
    const setColour = (value) => mill.client.call(variableRoutes.put, { name: 'COLOUR', value });
    await setColour('red');
    wire.fails.set('mill', (path) => (path.endsWith('/unpack') ? 'after' : undefined));
    await waggle.admin.call(moveTenant, { tenant: 'mill' });
    await until(
      () => waggle.placement('mill'),
      ({ move }) => move.note?.includes('the answer was lost'),
    );
    await expect(setColour('green')).rejects.toMatchObject({ code: 'unavailable' });
    await mill.start(mill.flow({ a: {} }));
    await finish(await mill.a.claim());

    await waggle.admin.call(cancelMove, { tenant: 'mill' });
    expect(await waggle.moveEnded('mill')).toEqual({
      tenant: 'mill',
      cell: 'a',
      rolledBack: 'an operator cancelled it',
    });
    await setColour('blue');
    wire.fails.delete('mill');
    await deletedIn('b', 'mill');
    const outrun = setColour('stalled').catch(({ code }) => code);
    await stall.reached.promise;
    await waggle.switchTo('mill', 'b');
    stall.letGo.resolve();
    expect(await outrun).toBe('unavailable');
    await waggle.moveEnded('mill');
    expect((await mill.client.call(variableRoutes.list, {})).values).toMatchObject([{ value: 'blue' }]);

    await waggle.addPool('contested', { cell: 'a' });
    await waggle.addPool('contested', { cell: 'b', tenant: 'mill' });
    await waggle.admin.call(moveTenant, { tenant: 'mill', to: 'a' });
    expect((await waggle.moveEnded('mill')).rolledBack).toContain('has another pool called "contested"');
    expect(await mill.client.call(whoAmI, {})).toMatchObject({ id: mill.tokenId });
  });
});
