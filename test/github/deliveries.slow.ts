/** From GitHub's request to the tenant's cell: nothing forged is kept, and nothing real is lost or doubled. */
import { createHmac, randomBytes, randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { ListBucketsCommand, ListObjectsV2Command } from '@aws-sdk/client-s3';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { removeTenant, suspendTenant } from '../../protocol/admin/tenancy.ts';
import {
  createGitHubApp,
  getCellApp,
  linkInstallation,
  listIgnoredDeliveries,
  listInstallations,
  putGitHubApp,
  unlinkInstallation,
} from '../../protocol/ci/github.ts';
import { getGitHubToken } from '../../protocol/ci/github-token.ts';
import { finish, workflow } from '../cells/fixtures.ts';
import { until } from '../support/until.ts';
import { type Connected, filesOf, forkRun, idle, startConnected } from './fixtures.ts';

const CI = filesOf({ ci: idle('push') });

let world: Connected;
let github: Connected['github'];
let routerTableIsSick = false;
/** Stands between the router and the cells' hand-over route. */
let meddle: ((url: string, send: () => Promise<Response>) => Promise<Response>) | undefined;

beforeAll(async () => {
  world = await startConnected({
    cells: { a: {}, b: {} },
    router: {
      tickMs: 500,
      settings: { cacheMs: 100, cellDownMs: 300 },
      instrument({ dynamodb }) {
        const sicken = (next) => (args) => (routerTableIsSick ? Promise.reject(SICK) : next(args));
        dynamodb.middlewareStack.add(sicken, { step: 'initialize' });
      },
      fetch: (url, init) => {
        const send = () => fetch(url, init);
        return meddle && url.endsWith('/v1/forge/deliveries') ? meddle(url, send) : send();
      },
    },
  });
  github = world.github;
});
afterAll(() => world.stop());

const SICK = Object.assign(new Error('the table is sick'), { name: 'TimeoutError' });

async function ignored(guid: string) {
  const find = async () =>
    (await world.admin.call(listIgnoredDeliveries, { limit: 100 })).deliveries.find(({ id }) => id === guid);
  return (await until(find)).reason;
}

async function stored() {
  const { clients } = world.cell('a');
  const { Buckets } = await clients.s3.send(new ListBucketsCommand());
  const Bucket = Buckets.find(({ Name }) => Name.endsWith('-router')).Name;
  const { Contents = [] } = await clients.s3.send(
    new ListObjectsV2Command({ Bucket, Prefix: 'deliveries/' }),
  );
  return Contents.map(({ Key }) => Key);
}

test('only what is signed over its very bytes is stored', async () => {
  const sign = (body: string, secret = github.app.webhookSecret) =>
    `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
  const post = async (body: string, signature: string | undefined, headers = {}) => {
    const all = { 'x-github-event': 'ping', 'x-github-delivery': randomUUID(), ...headers };
    if (signature) all['x-hub-signature-256'] = signature;
    return (await fetch(github.app.webhookUrl, { method: 'POST', headers: all, body })).status;
  };
  const body = '{ "zen" : "\\u00e9 é" }';
  const wrong = [
    undefined,
    'sha256=',
    sign(body, 'another'),
    sign(JSON.stringify(JSON.parse(body))),
    `${sign(body)}00`,
  ];
  expect(await Promise.all(wrong.map((signature) => post(body, signature)))).toEqual(wrong.map(() => 401));
  expect(await post('payload=%7B%7D', sign('payload=%7B%7D'))).toBe(400);
  expect(await post(body, sign(body), { 'x-github-delivery': '../github/app' })).toBe(400);
  expect(await stored()).toEqual([]);

  expect(await post(body, sign(body))).toBe(202);
  expect(await stored()).toHaveLength(1);
});

test('an installation starts nothing until an admin links it, and nothing after it is unlinked or removed', async () => {
  const { admin } = world;
  const [team, other] = [await world.team(CI), await world.addTenant('other')];
  const { installation } = team;
  await expect(admin.call(linkInstallation, { installation, tenant: 'other' })).rejects.toThrow(
    'Unlink it first',
  );
  await expect(admin.call(linkInstallation, { installation: 5, tenant: 'other' })).rejects.toThrow(
    'no installation 5',
  );
  await expect(other.client.call(linkInstallation, { installation, tenant: 'other' })).rejects.toMatchObject({
    code: 'forbidden',
  });
  const pushAgain = async () => (await github.deliver('push', team.latest('push').payload)).guid;

  await admin.call(unlinkInstallation, { installation });
  await github.push(team.repo);
  const { guid, payload, status } = team.latest('push');
  expect([status, await ignored(guid)]).toEqual([202, 'its installation is linked to no tenant']);
  expect(await ignored((await github.deliver('sponsorship', payload)).guid)).toContain(
    'no use for this event',
  );

  await admin.call(linkInstallation, { installation, tenant: team.name });
  await github.deliver('push', payload, guid);
  expect((await team.outcome('push', guid)).runs).toHaveLength(1);

  await admin.call(suspendTenant, { name: team.name, suspended: true });
  await until(async () => (await team.outcome('push', await pushAgain())).reason?.includes('is suspended'));

  await admin.call(removeTenant, { name: team.name });
  expect(await ignored(await pushAgain())).toContain('has been removed');
  // Whoever gets the name next does not get the repositories.
  await until(() => world.addTenant(team.name, { cell: 'a' }).catch(() => undefined));
  expect(await ignored(await pushAgain())).toContain('Link it again');
});

test("a suspension shows, and an uninstall ends the tenant's link", async () => {
  const { installation, name } = await world.team();
  const listed = async () =>
    (await world.admin.call(listInstallations, {})).installations.find(({ id }) => id === installation);
  github.installations.get(installation).suspended = true;
  expect(await listed()).toEqual({ id: installation, account: name, state: 'suspended', tenant: name });
  github.installations.delete(installation);
  expect(await listed()).toMatchObject({ state: 'uninstalled' });
  const { guid } = await github.deliver('installation', {
    action: 'deleted',
    installation: { id: installation },
  });
  expect(await ignored(guid)).toContain('unlinked');
  expect(await listed()).toBeUndefined();
});

test("the App's keys reach every cell, and are replaced only on purpose and only by good ones", async () => {
  const { appId: id, privateKey, webhookSecret } = github.app;
  const put = (change = {}) =>
    world.admin.call(putGitHubApp, { url: github.url, id, privateKey, webhookSecret, ...change });
  await expect(put({ id: 78 })).rejects.toThrow(/401.*Check that 78 is the App's id/);
  await expect(put({ privateKey: '-----BEGIN PRIVATE KEY-----' })).rejects.toThrow('not an RSA private key');
  await expect(put({ url: 'http://github.example.com' })).rejects.toThrow('https');
  await expect(world.admin.call(createGitHubApp, { url: github.url, code: 'another' })).rejects.toThrow(
    '--replace',
  );
  const app = await put();
  for (const cell of ['a', 'b']) expect(await world.adminOf(cell).call(getCellApp, {})).toEqual({ app });
});

test('a delivery that comes twice, or whose hand-over is not answered, makes one run', async () => {
  const team = await world.team(CI);
  let handedOver = 0;
  meddle = async (_, send) => {
    const response = await send();
    return ++handedOver > 1 ? response : Promise.reject(new Error('lost'));
  };
  await github.push(team.repo);
  const { guid, payload } = team.latest('push');
  await github.deliver('push', payload, guid);
  await until(() => handedOver >= 3);
  meddle = undefined;
  await team.waitForRun((await team.outcome('push')).runs[0]);
  expect([await team.runs(), await team.records()]).toMatchObject([[{ number: 1 }], [{ id: guid }]]);
});

test("a sick table at the router loses nothing, and a cell that hangs delays no other's", async () => {
  const [stuck, free] = await Promise.all([world.team(CI, { cell: 'a' }), world.team(CI, { cell: 'b' })]);
  const recovery = Promise.withResolvers<void>();
  let hanging = 0;
  meddle = async (url, send) => {
    if (!url.startsWith(world.cell('a').url)) return send();
    hanging++;
    await recovery.promise;
    throw new Error('reset');
  };
  routerTableIsSick = true;
  await github.push(stuck.repo);
  const { status, guid } = stuck.latest('push');
  expect(status).toBe(202);
  await until(() =>
    world.logs.some((record) => record.message === 'delivery put off' && record.delivery === guid),
  );
  routerTableIsSick = false;

  await until(() => hanging > 0);
  await github.push(free.repo);
  expect((await free.outcome('push')).runs).toHaveLength(1);
  expect(await stuck.records()).toEqual([]);
  meddle = undefined;
  recovery.resolve();
  expect((await stuck.outcome('push')).runs).toHaveLength(1);
});

test('the reconciler fetches what was missed, from past the first page, and what Lambda could not take', async () => {
  const team = await world.team(CI);
  github.dropDeliveries = true;
  await github.push(team.repo);
  const missed = team.latest('push');
  // At once, so that no walk finds the push before it is on the second page.
  const buried = { ...missed, id: missed.id + 10n ** 9n, guid: randomUUID() };
  const later = Array.from({ length: 120 }, (_, n) => ({
    ...buried,
    id: buried.id + BigInt(n + 1),
    guid: randomUUID(),
    status: 202,
  }));
  github.deliveries.push(buried, ...later);
  github.dropDeliveries = false;

  const [commit] = missed.payload.commits;
  const added = [randomBytes(5 << 20).toString('base64')];
  const huge = await github.deliver('push', { ...missed.payload, commits: [{ ...commit, added }] });
  expect(huge.status).toBe(413);
  for (const { guid } of [missed, buried, huge])
    expect((await team.outcome('push', guid)).runs).toHaveLength(1);
  expect(await team.records()).toHaveLength(3);
});

test('a missed delivery that GitHub cannot give holds up no other, and is fetched once it can', async () => {
  const team = await world.team(filesOf({ told: idle('repository_dispatch') }));
  const miss = async (client_payload = {}) => {
    github.dropDeliveries = true;
    const missing = github.announce(team.repo, 'ada', 'repository_dispatch', {
      action: 'go',
      client_payload,
    });
    github.dropDeliveries = false;
    return missing;
  };
  const bad = Object.assign(await miss(), { unreadable: true });
  const id = (n: number) => bad.id + 10n ** 10n + BigInt(n);
  github.deliveries.push(
    ...Array.from({ length: 120 }, (_, n) => ({ ...bad, id: id(n), guid: randomUUID(), status: 202 })),
  );
  await until(() => github.requests.some(({ route, status }) => /delivery_id/.test(route) && status === 502));

  // Octokit reads such a number as a BigInt, which `JSON.stringify` refuses.
  const good = await miss({ nanoseconds: 1_798_000_000_000_000_001n });
  expect((await team.outcome('repository_dispatch', good.guid)).runs).toHaveLength(1);
  bad.unreadable = false;
  expect((await team.outcome('repository_dispatch', bad.guid)).runs).toHaveLength(1);
});

test("an installation that is unlinked in a move gives the old cell's jobs no more tokens", async () => {
  const team = await world.team(filesOf({ ci: workflow({ a: {} }) }));
  const pool = await world.addPool(team.name, { cell: 'a', tenant: team.name });
  await github.push(team.repo);
  const job = await pool.claim();
  await world.switchTo(team.name, 'b');
  await world.admin.call(unlinkInstallation, { installation: team.installation });
  // A function remembers a link for that long.
  await setTimeout(world.cell('a').config.settings.cacheMs);
  await expect(job.lease.call(getGitHubToken, {})).rejects.toThrow('no longer linked');
  await finish(job);
});

test("through a move, a delivery that both cells get starts once, and the old cell's runs are still followed", async () => {
  const after = idle({ workflow_run: { workflows: ['slow'], types: ['completed'] } });
  const team = await world.team(
    filesOf({
      slow: workflow({ a: {} }, { name: 'slow', on: { push: { branches: ['slow'] } } }),
      after,
      ci: idle({ push: { branches: ['main'] } }),
    }),
  );
  const pool = await world.addPool(team.name, { cell: 'a', tenant: team.name });
  await github.push(team.repo, { branch: 'slow' });
  const running = await pool.claim();

  // The old cell takes it, and the router does not hear so before the switch.
  const switched = Promise.withResolvers<void>();
  let taken = false;
  meddle = async (_, send) => {
    meddle = undefined;
    taken = (await send()).ok;
    await switched.promise;
    throw new Error('lost');
  };
  await github.push(team.repo);
  const twice = team.latest('push').guid;
  await until(() => taken);
  await world.switchTo(team.name, 'b');
  switched.resolve();
  expect((await team.outcome('push', twice)).runs).toHaveLength(1);

  await github.push(team.repo);
  expect((await team.outcome('push')).runs).toHaveLength(1);
  await finish(running);
  await world.moveEnded(team.name);
  const runs = await until(team.runs, (runs) => runs.some(({ event }) => event === 'workflow_run'));
  expect(runs.map(({ file, number }) => `${file.split('/')[2]} ${number}`).sort()).toEqual([
    'after.yml 1',
    'ci.yml 1',
    'ci.yml 2',
    'slow.yml 1',
  ]);
});

test("in a move, the old cell's run is approved at once, and re-run when the move is over", async () => {
  const { team, run, check } = await forkRun(world, github);

  await world.switchTo(team.name, 'b');
  await github.press(check, team.name, 'approve');
  await team.waitForRun(run);
  await github.press(check, team.name);
  await world.moveEnded(team.name);
  await until(team.runs, (runs) => runs.some(({ id, state }) => id === `${run}.2` && state === 'completed'));
});
