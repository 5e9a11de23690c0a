/** Moves and removal work from the declarations, and a move loses nothing that they declare. */
import { beforeAll, expect, test } from 'vitest';
import * as z from 'zod';
import { pauseChecks } from '../../cells/ci/checks/pace.ts';
import { admitViewer } from '../../cells/ci/logs/viewers.ts';
import { cancelRunsOf } from '../../cells/ci/orchestrator/abandon.ts';
import { KINDS, kindOf, PREFIXES, prefixOf } from '../../cells/lifecycle/kinds.ts';
import { open, Sealed, seal } from '../../cells/platform/crypto/keyring.ts';
import { jsonIn, soleKey } from '../../cells/platform/store/item.ts';
import { indexMerged } from '../../cells/pulls/core/merged.ts';
import { queueStore } from '../../cells/pulls/queue/worker/store.ts';
import { readIndex } from '../../cells/search/state/store.ts';
import { connectCell } from '../../functions/adapters/connect.ts';
import { createLogger } from '../../local/host/logger.ts';
import { addTeam } from '../../protocol/admin/people.ts';
import { moveTenant } from '../../protocol/admin/router.ts';
import { createSignInCode } from '../../protocol/admin/sessions.ts';
import { setJoining } from '../../protocol/admin/sign-in.ts';
import { listTenants, removeTenant } from '../../protocol/admin/tenancy.ts';
import { listCache, removeCache, setCachePolicy } from '../../protocol/ci/cache.ts';
import { createSnapshot } from '../../protocol/ci/events.ts';
import { getGitHubToken } from '../../protocol/ci/github-token.ts';
import { openLog, setLogRetention } from '../../protocol/ci/logs.ts';
import { heartbeat } from '../../protocol/ci/runner.ts';
import { putEnvironment, secretRoutes } from '../../protocol/ci/secrets.ts';
import { addDeployKey } from '../../protocol/git/deploy-keys.ts';
import { createMirror } from '../../protocol/git/mirror-routes.ts';
import { WAGGLE } from '../../protocol/git/refs.ts';
import { jobOf, withToken } from '../cache/fixtures.ts';
import { finish, workflow } from '../cells/fixtures.ts';
import { SKIPPED } from '../git-moves/fixtures.ts';
import { type Connected, filesOf, startConnected } from '../github/fixtures.ts';
import { person } from '../people/fixtures.ts';
import { searcherOf } from '../search/fixtures.ts';
import { addRepository, gitClients } from '../support/git-service.ts';
import { until } from '../support/until.ts';
import { destination, LOOPBACK, subscribe } from '../webhooks/fixtures.ts';
import { belongings, insist } from './fixtures.ts';

/** A new capability's kind. None of the real ones is both compressed and sealed. */
const VAULT = {
  name: 'vault',
  owner: 'tenant',
  move: { pass: 'history', as: 'copy' },
  sealed: (values) => values,
  dueAt: 'never',
  schema: z.array(Sealed),
  packed: true,
};
KINDS.push(VAULT);

const settings = {
  cacheMs: 100,
  settleMs: 500,
  removalQuietMs: 1000,
  leaseMs: 300_000,
  // So few that every run is counted.
  tenantUnfinishedRuns: 100,
  hooks: { allow: LOOPBACK },
};

/** The partition of each item that a cell has written. Some are gone again within a second. */
const written = new Set<string>();

function noteWrites({ dynamodb }) {
  const note = (next) => (args) => {
    const { Item, Key, UpdateExpression, RequestItems = {} } = args.input;
    const batch = Object.values(RequestItems).flatMap((each) =>
      each.map?.(({ PutRequest }) => PutRequest?.Item),
    );
    for (const item of [Item, UpdateExpression && Key, ...batch]) if (item) written.add(item.pk.S);
    return next(args);
  };
  dynamodb.middlewareStack.add(note, { step: 'initialize' });
}

/** Items and objects with one of these in their keys vanish on the way, and the router is told that they arrived. */
const lost = new Set<string>();
/** By tenant: what happens just before its move concludes. */
const lastLooks = new Map<string, () => Promise<void>>();

async function throughWire(url, init) {
  const isLost = (text) => [...lost].some((part) => text.includes(part));
  if (init.method === 'PUT' && isLost(url)) return new Response('');
  const [, tenant, step] = /\/v1\/moves\/([^/]+)\/(\w+)/.exec(url) ?? [];
  const body = step && JSON.parse(init.body);
  if (step === 'arrival' && body.step === 'conclude') await lastLooks.get(tenant)?.();
  if (step !== 'unpack') return fetch(url, init);
  const items = body.items.filter(({ attributes }) => !isLost(JSON.parse(attributes).pk.S));
  return fetch(url, { ...init, body: JSON.stringify({ ...body, items }) });
}

let world: Connected;

beforeAll(async () => {
  const cell = { settings, instrument: noteWrites, git: true };
  world = await startConnected({ cells: { a: cell, b: cell }, router: { fetch: throughWire } });
  return world.stop;
});

function connect(name: string) {
  const { config, clients } = world.cell(name);
  return connectCell(config, { clients, logger: createLogger('test', () => {}) });
}

const forgotten = (cell: string, tenant: string) =>
  until(
    () => world.adminOf(cell).call(listTenants, {}),
    ({ tenants }) => tenants.every(({ name }) => name !== tenant),
  );

/** For a line of `belongings`. */
function declarationOf(tenant: string, line: string) {
  const [first, second] = line.split(' ');
  return first.includes('#') ? kindOf({ pk: first }) : prefixOf(tenant, first, second);
}

/** By their shape, and so with no help from the declarations. */
function sealedIn(json: string) {
  const found = [];
  JSON.parse(json, (_name, value) => {
    if (Sealed.safeParse(value).success) found.push(value);
    return value;
  });
  return found;
}

/** A hosted repository with something of every kind. */
async function fillRepository(team) {
  using clients = gitClients();
  const { id, remote, url } = await addRepository(team, { name: 'hosted' });
  const { publicKey } = await clients.newKey();
  await team.client.call(addDeployKey, { owner: team.name, repo: 'hosted', publicKey });
  await team.client.call(createMirror, {
    name: 'mirror',
    source: { url, credential: { password: 'sealed' } },
  });
  const tree = await clients.workTree(remote);
  await tree.git('lfs', 'install', '--local');
  await tree.git('lfs', 'track', '*.bin');
  const sha = await tree.commit({ ...SKIPPED, 'large.bin': 'large' });
  await tree.git('push', 'origin', 'main');
  const post = async (path: string, body: object) => {
    const headers = { authorization: `token ${team.token}` };
    const response = await fetch(url + path, { method: 'POST', headers, body: JSON.stringify(body) });
    expect(response.status).toBe(201);
    return response.json();
  };
  const annotations = [{ path: 'a', start_line: 1, end_line: 1, annotation_level: 'notice', message: 'm' }];
  await post('/check-runs', {
    name: 'lint',
    head_sha: sha,
    output: { title: 't', summary: 's', annotations },
  });
  await post(`/statuses/${sha}`, { state: 'success' });
  await tree.commit({ proposed: 'proposed' });
  await tree.git('push', 'origin', 'HEAD:refs/heads/topic');
  await post('/pulls', { title: 'A change', head: 'topic', base: 'main' });
  await post('/issues/1/comments', { body: 'A comment' });
  await post('/labels', { name: 'bug' });
  const merged = { number: 1, author: WAGGLE, merged: { by: WAGGLE, commit: sha } };
  await indexMerged(connect('a'), { tenant: team.name, id }, merged);
  await queueStore(connect('a'), { tenant: team.name, id }, 'main').change((queue) => ({ ...queue }));
  await cancelRunsOf(connect('a'), { tenant: team.name, id: 1 }, { ref: 'refs/heads/gone', sha }, 'unwanted');
  await post(`/releases/${(await post('/releases', { tag_name: 'v1' })).id}/assets?name=a.json`, {});
}

test('a tenant with every declared kind and prefix moves whole, and is removed whole', {
  timeout: 600_000,
}, async () => {
  const team = await world.team(filesOf({ ci: workflow({ a: {} }, { concurrency: 'ci' }) }));
  const { name: tenant, client, repo: repository } = team;
  const [a, b] = [connect('a'), connect('b')];
  const pool = await world.addPool(`${tenant}-own`, { cell: 'a', tenant });
  using server = await destination(() => 503);
  const { id: snapshot, uploadUrls } = await client.call(createSnapshot, { partBytes: [4] });
  await Promise.all([
    fetch(uploadUrls[0], { method: 'PUT', body: 'pack' }),
    subscribe(team, server.url, ['push']),
    ...['KEPT', 'DELETED'].map((name) => client.call(secretRoutes.put, { name, value: name })),
    client.call(putEnvironment, { repository, name: 'live', approval: true }),
    client.call(setCachePolicy, { repository, idleDays: 3 }),
    client.call(setJoining, { domains: ['example.com'] }),
    client.call(setLogRetention, { days: 30 }),
    client.call(createSignInCode, {}),
    person(team, 'ada', { [repository]: 'write' }),
    client.call(addTeam, { team: 'ops' }),
    pauseChecks(a, tenant, { rateLimitKey: 'another-installation' }, { retryAt: Date.now() }),
    a.table.put(VAULT, soleKey('vault', tenant), [
      await seal(a.keyring, '1', 'one'),
      await seal(a.keyring, '2', 'two'),
    ]),
  ]);
  await world.github.push(repository);
  const job = withToken(await pool.claim());
  await Promise.all([
    job.lease.call(getGitHubToken, {}),
    job.save('kept'),
    job.save('deleted'),
    job.upload('report'),
    job.lookUp('absent'),
    client.call(openLog, { job: job.job }),
    admitViewer(a, { tenant, id: job.job }, Date.now()),
  ]);
  for (const sequence of [0, 1])
    await job.lease.call(heartbeat, { chunk: { sequence, entries: [{ step: 0, at: 0, text: 'said' }] } });
  // It waits for an approval, and so brings a member of a group.
  await team.start(workflow({ a: { environment: 'live' } }, { concurrency: 'deploy' }), {
    repository,
    secrets: { GIVEN: 'given' },
    snapshot: { id: snapshot, parts: 1 },
  });
  await until(() =>
    ['blob', 'received', 'check-name', 'repository', 'outbox'].every((kind) =>
      [...written].some((pk) => pk.startsWith(`${kind}#${tenant}`)),
    ),
  );

  await fillRepository(team);
  // The index stays behind, and the new cell makes its own.
  const searcherIn = (cell: string) => searcherOf(world.cell(cell).git.url, team.token);
  await searcherIn('a').caughtUp();

  // The running job holds the move while the tenant deletes some of what has followed.
  let held: { a: string[]; b: string[] };
  lastLooks.set(tenant, async () => {
    held ??= { a: await belongings(world.cell('a'), tenant), b: await belongings(world.cell('b'), tenant) };
  });
  await world.switchTo(tenant, 'b');
  await until(
    () => world.placement(tenant),
    ({ move }) => move.stage === 'drain',
  );
  await insist(() => client.call(secretRoutes.remove, { name: 'DELETED' }));
  await client.call(removeCache, { repository, key: 'deleted' });
  await finish(job, 'success', { out: 'put' });
  await world.moveEnded(tenant);

  const filled = new Set([
    ...[...held.a, ...held.b].map((line) => declarationOf(tenant, line)),
    ...[...written].filter((pk) => pk.split('#')[1] === tenant).map((pk) => kindOf({ pk })),
  ]);
  const declared = [...KINDS, ...Object.values(PREFIXES).flat()].filter(({ owner }) =>
    owner.startsWith('tenant'),
  );
  expect(declared.filter((each) => !filled.has(each)).map(({ name }) => name)).toEqual([]);

  // Besides the two deletions: a group that nobody is in, and what compaction and deduplication delete.
  const behind = held.a.filter(
    (line) => declarationOf(tenant, line).move !== 'never' && !held.b.includes(line),
  );
  expect(behind.filter((line) => !/^log#|^logs .*\d\.gz$|^cache tenants/.test(line)).sort()).toEqual([
    expect.stringMatching(/^cache#.*#deleted#/),
    expect.stringMatching(/^group#/),
    expect.stringMatching(/^values#.*#DELETED$/),
  ]);
  await until(() => readIndex(b, tenant));
  await searcherIn('b').caughtUp();
  expect(await searcherIn('b').find('runs-on')).toEqual(['hosted/.github/workflows/ci.yml:5']);
  expect(await team.log(job.job)).toBe('said\nsaid');
  expect((await client.call(listCache, { repository })).entries).toMatchObject([{ key: 'kept' }]);

  const opened = new Set();
  for (const line of held.b) {
    const [first, second] = line.split(' ');
    const item = first.includes('#') && (await b.table.raw.get({ pk: first, sk: second }));
    const blob = /^runs tenants\/[^/]+\/runs\//.test(line) && (await b.buckets.runs.get(second, z.unknown()));
    for (const sealed of sealedIn(item?.content ? jsonIn(item) : JSON.stringify(blob))) {
      await open(b.keyring, sealed, sealed.context);
      opened.add(declarationOf(tenant, line).name);
    }
  }
  expect([...opened]).toEqual(expect.arrayContaining(['hooks', 'oidc', 'runs/', 'values', 'vault']));

  // With a job running and one queued, for the kinds that stay behind in a move.
  await team.start(workflow({ a: {}, b: {} }), { repository });
  await pool.claim();
  await world.admin.call(removeTenant, { name: tenant });
  for (const cell of ['a', 'b']) {
    await forgotten(cell, tenant);
    expect(await belongings(world.cell(cell), tenant)).toEqual([]);
  }
});

test('a move stops at what the new cell lacks, with the old cell whole, and ends once that has arrived', {
  timeout: 240_000,
}, async () => {
  const team = await world.addTenant('leaky', { cell: 'a' });
  const job = await jobOf({
    ...team,
    pool: await world.addPool('leaky-own', { cell: 'a', tenant: 'leaky' }),
  });
  await Promise.all([
    team.client.call(secretRoutes.put, { name: 'KEY', value: 'value' }),
    job.upload('report'),
  ]);
  await finish(job, 'success', { out: 'put' });
  const view = await team.waitForRun(job.run);
  const moving = async (cell: string) =>
    (await belongings(world.cell(cell), 'leaky')).filter(
      (line) => declarationOf('leaky', line).move !== 'never',
    );
  const had = await moving('a');

  const losses = [
    ['values#leaky', 'settings', 'values#leaky'],
    ['tenants/leaky/reports/', 'compare-objects', 'runs tenants/leaky/reports/'],
    ['job#leaky', 'compare-items', 'job#leaky'],
    ['artifacts#leaky', 'compare-items', 'manifest#leaky'],
  ];
  for (const [part] of losses) lost.add(part);
  await world.admin.call(moveTenant, { tenant: 'leaky', to: 'b' });
  for (const [part, stage, named] of losses) {
    await until(
      () => world.placement('leaky'),
      ({ move }) => move?.stage === stage && move.note?.startsWith(`the new cell lacks ${named}`),
    );
    expect(await moving('a')).toEqual(expect.arrayContaining(had));
    lost.delete(part);
  }
  await world.moveEnded('leaky');
  expect(await moving('b')).toEqual(expect.arrayContaining(had));
  expect(await team.view(job.run)).toEqual(view);
});

test('a move is rolled back if the tenant has a kind of item that is not in the list', async () => {
  await world.addTenant('unlisted', { cell: 'a' });
  await connect('a').table.put({ ...VAULT, name: 'invented' }, soleKey('invented', 'unlisted'), []);
  await world.admin.call(moveTenant, { tenant: 'unlisted', to: 'b' });
  expect(await world.moveEnded('unlisted')).toMatchObject({
    cell: 'a',
    rolledBack: expect.stringContaining('does not declare the kind of item "invented"'),
  });
});
