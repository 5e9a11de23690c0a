import { beforeAll, describe, expect, test } from 'vitest';
import { endpoints } from '../../functions/router-api.ts';
import { createToken, getBreaker, putPool, setBreaker } from '../../protocol/admin/admin.ts';
import {
  cancelMove,
  listCells,
  listPlacements,
  moveTenant,
  placeTenant,
  setCellMode,
} from '../../protocol/admin/router.ts';
import { getTenant, removeTenant, whoAmI } from '../../protocol/admin/tenancy.ts';
import { listAudit } from '../../protocol/ci/records.ts';
import { getRun } from '../../protocol/ci/runs.ts';
import { Client } from '../../protocol/client/client.ts';
import { handleMessage } from '../../router/mover.ts';
import { chooseCell } from '../../router/placement.ts';
import { finish, workflow } from '../cells/fixtures.ts';
import { until } from '../support/until.ts';
import { startTestDeployment, type TestDeployment } from './fixtures.ts';

const ONE_JOB = workflow({ a: {} });

describe('placement', () => {
  const cell = (name, rest = {}) => ({
    ...{ name, url: '', mode: 'open', tenants: 0, running: 0, capacity: { jobs: 100, tenants: 10 } },
    ...rest,
  });

  test('a tenant goes to the cell that uses least of its capacity, in jobs and in tenants', () => {
    const large = { capacity: { jobs: 1000, tenants: 10 } };
    expect(chooseCell([cell('a', { running: 30 }), cell('b', { running: 200, ...large })], 't')).toBe('b');
    expect(chooseCell([cell('a', { tenants: 2 }), cell('b', { tenants: 1 })], 't')).toBe('b');
  });

  test('a dedicated cell takes its own tenants, however empty the others are, and no other', () => {
    const cells = [cell('a', { dedicatedTo: ['bank'], running: 90 }), cell('b', { running: 95 }), cell('c')];
    expect(chooseCell(cells, 'bank')).toBe('a');
    expect(chooseCell(cells.slice(0, 2), 'shop')).toBe('b');
    expect(() => chooseCell(cells, 'shop', { named: 'a' })).toThrow('a is dedicated to bank');
  });

  test('when no cell can take a tenant, each says why', () => {
    const cells = [
      cell('a', { mode: 'cordoned' }),
      cell('b', { tenants: 10 }),
      cell('c', { running: 100 }),
      cell('d', { running: undefined, problem: 'timed out' }),
    ];
    expect(() => chooseCell(cells, 't')).toThrow(
      /a is cordoned; b has all the 10 tenants.*c is running all.*d does not answer/,
    );
  });
});

describe('a client that is told that its tenant has moved', () => {
  function sentTo(from: string, to: string) {
    const reached: string[] = [];
    const fetch = async (url) => {
      reached.push(new URL(url).origin);
      if (!url.startsWith(from)) return Response.json({ role: 'admin' });
      return Response.json({ error: { code: 'moved', message: '', url: to } }, { status: 409 });
    };
    return { reached, client: new Client({ url: from, token: 'secret', fetch }) };
  }

  test('goes there, and stays', async () => {
    const { client, reached } = sentTo('https://router.test', 'https://b.test');
    await client.call(whoAmI, {});
    await client.withToken('other').call(whoAmI, {});
    expect(reached).toEqual(['https://router.test', 'https://b.test', 'https://b.test']);
  });

  test.each(['http://b.test', 'http://127.0.0.1:1', 'https://localhost', 'file:///etc', ''])(
    'takes no token to %j',
    async (to) => {
      const { client, reached } = sentTo('https://router.test', to);
      await expect(client.call(whoAmI, {})).rejects.toThrow('no place for a token');
      expect(reached).toEqual(['https://router.test']);
    },
  );

  test('gives up on a circle', async () => {
    const { client } = sentTo('https://a.test', 'https://a.test');
    await expect(client.call(whoAmI, {})).rejects.toMatchObject({ code: 'unavailable' });
  });
});

describe('a router', () => {
  let waggle: TestDeployment;
  beforeAll(async () => {
    waggle = await startTestDeployment();
    return waggle.stop;
  });

  test("spreads tenants, sends each token to its cell, and passes on the admin's requests", async () => {
    const { admin, adminOf } = waggle;
    const [ant, bee] = [await waggle.addTenant('ant'), await waggle.addTenant('bee', { weight: 3 })];
    await Promise.all([ant, bee].map(({ client }) => client.call(whoAmI, {})));
    expect([ant.client.url, bee.client.url]).toEqual([waggle.cell('a').url, waggle.cell('b').url]);
    expect(await admin.call(getTenant, { name: 'bee' })).toMatchObject({ weight: 3 });
    await expect(admin.call(placeTenant, { tenant: 'bee', cell: 'a' })).rejects.toThrow('already lives in b');
    await expect(admin.call(moveTenant, { tenant: 'bee', to: 'z' })).rejects.toThrow('The cells are a, b');

    await admin.call(putPool, { name: 'everywhere', labels: ['x'], reuse: true });
    const grant = { role: 'runner', pool: 'everywhere' } as const;
    await expect(admin.call(createToken, { grant })).rejects.toThrow('name one of a, b with --cell');
    const runner = admin.withToken((await adminOf('b').call(createToken, { grant })).token);
    expect(await runner.call(whoAmI, {})).toMatchObject({ grant });
    expect(runner.url).toBe(waggle.cell('b').url);
    const slashed = await adminOf('b').call({ ...createToken, path: `${createToken.path}/` }, { grant });
    expect(await admin.withToken(slashed.token).call(whoAmI, {})).toMatchObject({ grant });

    await adminOf('b').call(setBreaker, { mode: 'closed' });
    const modes = ['a', 'b'].map(async (cell) => (await adminOf(cell).call(getBreaker, {})).mode);
    expect(await Promise.all(modes)).toEqual(['auto', 'closed']);

    await admin.call(removeTenant, { name: 'bee' });
    expect((await admin.call(listPlacements, {})).placements).toEqual([{ tenant: 'ant', cell: 'a' }]);
  });

  test("keeps its own routes, and every cell's admin routes, for its own admin", async () => {
    const { token } = await waggle.addTenant('cat');
    const own = endpoints.map(({ route }) => route).filter(({ access }) => access === 'admin');
    for (const { method, path } of [...own, setBreaker, createToken]) {
      for (const bearer of ['', token, waggle.cell('a').adminToken]) {
        for (const named of [{}, { 'waggle-cell': 'a' }]) {
          const headers = { authorization: `Bearer ${bearer}`, ...named };
          const response = await fetch(waggle.url + path.replace(/:\w+/, 'cat'), { method, headers });
          const refusals = bearer === token ? ['forbidden', 'moved'] : ['unauthenticated'];
          expect(refusals, `${method} ${path}`).toContain((await response.json()).error?.code);
        }
      }
    }
    await expect(
      new Client({ url: waggle.cell('a').url, token: waggle.router.adminToken }).call(getBreaker, {}),
    ).rejects.toMatchObject({ code: 'unauthenticated' });
  });

  test('empties a draining cell, and places nobody in it', async () => {
    const { admin } = waggle;
    await waggle.addTenant('dog', { cell: 'a' });
    await admin.call(setCellMode, { name: 'a', mode: 'draining' });
    expect(await admin.call(placeTenant, { tenant: 'eel' })).toMatchObject({ cell: 'b' });
    await until(
      () => admin.call(listCells, {}),
      ({ cells }) => cells[0].tenants === 0,
    );
    expect(await admin.call(getTenant, { name: 'dog' })).toMatchObject({ standing: { state: 'active' } });
  });

  test("shows what it alone did in one audit log with the cells'", async () => {
    const { admin } = waggle;
    await admin.call(setCellMode, { name: 'a', mode: 'cordoned' });
    await admin.call(placeTenant, { tenant: 'fox' });
    await expect(admin.call(moveTenant, { tenant: 'fox', to: 'a' })).rejects.toThrow('a is cordoned');
    await admin.call(cancelMove, { tenant: 'fox' });

    const { records } = await admin.call(listAudit, { limit: 200 });
    const own = records.filter(({ cell }) => cell === 'router');
    expect(own).toEqual(
      expect.arrayContaining(
        [
          { action: 'PUT /v1/cells/:name/mode', details: { name: 'a', mode: 'cordoned' }, outcome: 'done' },
          { action: 'PUT /v1/placements/:tenant/move', tenant: 'fox', actor: 'admin', outcome: 'refused' },
          { action: 'DELETE /v1/placements/:tenant/move', tenant: 'fox', outcome: 'done' },
          { action: 'PUT /v1/placements/:tenant/move', tenant: 'dog', actor: 'router', outcome: 'done' },
        ].map((record) => expect.objectContaining(record)),
      ),
    );
    expect(new Set(records.map(({ cell }) => cell))).toEqual(new Set(['router', 'a', 'b']));
    expect(records).toEqual(records.toSorted((a, b) => Math.round(b.at) - Math.round(a.at)));
    const first = await admin.call(listAudit, { limit: 7 });
    const second = await admin.call(listAudit, { limit: 7, after: first.next });
    expect([...first.records, ...second.records]).toEqual(records.slice(0, 14));
  });
});

test('a drain that no cell has room for asks each for its load once, and not for each tenant', async () => {
  const asked: string[] = [];
  const cells = ['a', 'b'].map((name) => ({
    name,
    url: `https://${name}.test`,
    adminToken: { value: '' },
    capacity: { jobs: 1, tenants: 1 },
  }));
  const stored = {
    cells: [{ name: 'a', mode: 'draining' }],
    tenants: ['ant', 'bee', 'cat'].map((tenant) => ({ tenant, cell: 'a' })),
  };
  const warned: string[] = [];
  const router = {
    config: { cells },
    settings: { drainAtOnce: 5 },
    table: { list: async (_kind, partition) => stored[partition] },
    log: { warn: (_message, { tenant }) => warned.push(tenant) },
    async fetch(url) {
      asked.push(new URL(url).host);
      return Response.json({ cell: '', running: 1, tenants: [] });
    },
  };
  await handleMessage(router, { kind: 'drain' });
  expect([asked, warned]).toEqual([
    ['a.test', 'b.test'],
    ['ant', 'bee', 'cat'],
  ]);
});

test("a stopped cell is nothing to another cell's tenants, and a stopped router nothing to their jobs", async () => {
  await using waggle = await startTestDeployment();
  const [ant, bee] = [
    await waggle.addTenant('ant', { cell: 'a' }),
    await waggle.addTenant('bee', { cell: 'b' }),
  ];
  const pool = await waggle.addPool('linux', { cell: 'b' });

  await waggle.cell('a').stop();
  await expect(ant.submit(ONE_JOB)).rejects.toMatchObject({ code: 'unavailable' });
  const first = await bee.start(ONE_JOB);
  await finish(await pool.claim());
  expect(await bee.waitForRun(first)).toMatchObject({ conclusion: 'success' });
  expect(await waggle.admin.call(placeTenant, { tenant: 'cat' })).toMatchObject({ cell: 'b' });
  expect((await waggle.admin.call(listCells, {})).cells[0].problem).toContain('cannot reach');
  expect(await waggle.admin.call(listAudit, { limit: 1 })).toMatchObject({
    records: [{ tenant: 'cat' }],
    silent: ['a'],
  });

  const second = await bee.start(
    workflow({ running: {}, queued: {}, waiting: { needs: ['running', 'queued'] } }),
  );
  const running = await pool.claim();
  await waggle.router.stop();
  await expect(
    new Client({ url: waggle.url, token: bee.token }).call(getRun, { run: second }),
  ).rejects.toThrow('cannot reach');
  const third = await bee.start(ONE_JOB);
  await finish(running);
  for (let left = 3; left > 0; left--) await finish(await pool.claim());
  for (const run of [second, third])
    expect(await bee.waitForRun(run)).toMatchObject({ conclusion: 'success' });
});
