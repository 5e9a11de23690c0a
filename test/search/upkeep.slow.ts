/** The index as derived data: what it stores, and how it comes back. */
import { randomBytes } from 'node:crypto';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { gitBucket, gitObjects } from '../../cells/git/core/bucket.ts';
import { GitStore } from '../../cells/git/store.ts';
import { soleKey } from '../../cells/platform/store/item.ts';
import { segmentKey } from '../../cells/search/core/bucket.ts';
import { CodeSearch } from '../../cells/search/instance/code-search.ts';
import { TRIES, withRequests } from '../../cells/search/state/jobs.ts';
import { readIndex, SEARCH_INDEX } from '../../cells/search/state/store.ts';
import { removeRepository } from '../../protocol/git/repository-routes.ts';
import { SearchRequest } from '../../protocol/search/search.ts';
import { until } from '../support/until.ts';
import { type SearchHost, startSearchHost } from './fixtures.ts';

let host: SearchHost;
/** By tenant: what happens before each of its segments is stored. */
const beforeUpload = new Map<string, () => unknown>();

function instrument({ s3 }) {
  const watch = (next) => async (args) => {
    const [, tenant] = /^tenants\/([^/]+)\/search\//.exec(args.input.Key) ?? [];
    if (args.input.Body) await beforeUpload.get(tenant)?.();
    return next(args);
  };
  s3.middlewareStack.add(watch, { step: 'initialize' });
}

beforeAll(async () => {
  host = await startSearchHost({ instrument, search: { retryMs: 1, stepBytes: 50_000 } });
  return host.stop;
});

const never = new AbortController().signal;
const keyOf = ({ name }) => soleKey(SEARCH_INDEX.name, name);
const noise = (bytes: number) => randomBytes(bytes / 2).toString('hex');
const stateOf = ({ name }) => readIndex(host.cell, name);
const idle = (team) =>
  until(
    () => stateOf(team),
    (state) =>
      state && !state.lease && Object.values(state.live.jobs).every(({ readyAt }) => readyAt > Date.now()),
  );

async function teamWith(files: Record<string, string>) {
  const team = await host.addTeam();
  const app = await team.addRepository('app', files);
  await team.caughtUp();
  await idle(team);
  return { team, app };
}

function ask(team, job: string) {
  return host.cell.table.change(SEARCH_INDEX, keyOf(team), (state) => ({
    ...state,
    live: { ...state.live, jobs: withRequests(state.live.jobs, [job], Date.now()) },
  }));
}

/** A further instance of the service, with an empty disk. It consumes no messages. */
function newInstance(settings = {}) {
  const { dir } = host.folder();
  // On a busy machine, its first thread can take longer to start than a search may take.
  const patient = { ...host.cell.settings.search, queryMs: 600_000, ...settings };
  const cell = { ...host.cell, settings: { ...host.cell.settings, search: patient } };
  const store = new GitStore(cell, join(dir, 'git'));
  const service = new CodeSearch(cell, store, join(dir, 'search'), () => {});
  onTestFinished(() => service.close().then(() => store.close()));
  const everything = async (repositories) => repositories;
  const search = ({ name }, q: string, { currentRights = async () => everything, signal = never } = {}) =>
    service.search(name, { request: SearchRequest.parse({ q }), rights: everything, currentRights }, signal);
  return { service, search, dir: join(dir, 'search') };
}

const FOUND = { matches: [{ path: 'a' }], complete: true };

test('a new instance answers from the bucket, and also once its files are damaged or deleted', async () => {
  const { team } = await teamWith({ a: 'needle' });
  const before = await stateOf(team);
  const { search, dir } = newInstance();
  expect(await search(team, 'needle')).toMatchObject(FOUND);
  for (const name of readdirSync(dir)) writeFileSync(join(dir, name), 'rubbish');
  expect(await search(team, 'needle')).toMatchObject(FOUND);
  rmSync(dir, { recursive: true });
  expect(await search(team, 'needle')).toMatchObject(FOUND);
  expect(await stateOf(team)).toEqual(before);

  // The right was there when the search began.
  expect(await search(team, 'needle', { currentRights: async () => async () => [] })).toEqual({
    matches: [],
    complete: true,
    repositories: 0,
  });
  await expect(newInstance({ cacheBytes: 1 }).search(team, 'needle')).rejects.toThrow('no room');
});

test('a search that runs out of time says so, and holds up no other tenant', async () => {
  const long = { a: noise(1_000_000).replace(/./g, (digit) => (digit < '8' ? 'a' : 'b')) };
  // The first three would fill every thread between them.
  const [slow, second, third, quick] = await Promise.all([long, long, long, { a: 'needle' }].map(teamWith));
  // It takes about half a minute on that line, which never repeats itself and so defeats re2js's cache of states.
  const costly = `/a${'[ab]{1000}'.repeat(3)}[^ab]/`;
  const { search } = newInstance();
  await search(slow.team, 'nothing');
  const leaving = new AbortController();
  const endless = [slow, slow, slow, slow, slow, second, second, third, third].map(({ team }) =>
    search(team, costly, { signal: leaving.signal }),
  );
  // Each of these needs its turn several times, so the later ones come after every costly task has begun.
  for (let n = 0; n < 5; n++) expect(await search(quick.team, 'needle')).toMatchObject(FOUND);
  leaving.abort('left');
  expect(await Promise.allSettled(endless)).toEqual(
    endless.map(() => ({ status: 'rejected', reason: 'left' })),
  );
  // Its threads have been ended, or this would wait for them.
  expect(await search(slow.team, 'nothing')).toMatchObject({ complete: true });

  const hurried = newInstance({ queryMs: 300 });
  expect(await hurried.search(slow.team, costly)).toMatchObject({
    matches: [],
    complete: false,
    cutBy: 'time',
  });
});

test('a blob is stored once, and leaves the bucket with the last repository that has it', async () => {
  const shared = noise(20_000);
  const { team } = await teamWith({ a: 'needle' });
  const bytes = async () => {
    await idle(team);
    return (await team.segments()).reduce((sum, each) => sum + each.bytes, 0);
  };
  const without = await bytes();
  await team.addRepository('one', { shared });
  await team.caughtUp();
  const { segments } = (await idle(team)).live;
  await team.addRepository('two', { 'in/another/place': shared });
  await team.caughtUp();
  expect((await idle(team)).live.segments).toEqual(segments);
  expect(await team.find(shared.slice(0, 30))).toEqual(['one/shared:1', 'two/in/another/place:1']);

  await team.client.call(removeRepository, { owner: team.name, repo: 'one' });
  await team.client.call(removeRepository, { owner: team.name, repo: 'two' });
  await until(bytes, (now) => now === without);
  expect(await team.search('needle')).toMatchObject(FOUND);
});

test('a push that takes several steps is seen whole or not at all', async () => {
  const version = (n: number) =>
    Object.fromEntries(['a', 'b', 'c', 'd'].map((path) => [path, `version ${n}\n${path.repeat(50_000)}`]));
  const { team, app } = await teamWith(version(1));
  const seen = new Set();
  const look = async () => {
    const { matches } = await team.search('version');
    seen.add(matches.map(({ commit, text }) => `${commit} ${text}`).join());
  };
  beforeUpload.set(team.name, look);
  const commit = await app.push(version(2));
  await team.caughtUp();
  await look();
  expect([...seen]).toEqual(
    [`${app.sha} version 1`, `${commit} version 2`].map((each) => Array(4).fill(each).join()),
  );
});

test('the old index answers during a rebuild, and is then deleted', async () => {
  const { team } = await teamWith({ a: 'needle' });
  const old = await team.segments();
  const [held, release] = [Promise.withResolvers(), Promise.withResolvers()];
  beforeUpload.set(team.name, () => {
    held.resolve();
    return release.promise;
  });
  const rebuild = async () => (await team.request('search-index/rebuild', 'POST')).json();
  expect([await rebuild(), await rebuild()]).toEqual([{ started: true }, { started: false }]);
  await held.promise;
  expect([await team.search('needle'), await team.status()]).toMatchObject([
    FOUND,
    { rebuilding: true, lagMs: 0 },
  ]);

  release.resolve();
  await team.caughtUp();
  await idle(team);
  expect(await team.search('needle')).toMatchObject(FOUND);
  expect((await team.segments()).filter(({ key }) => old.some((each) => each.key === key))).toEqual([]);
});

test('a damaged or missing index is made again by itself', async () => {
  const { team } = await teamWith({ a: 'needle' });
  const { search, service } = newInstance();
  const segment = ({ live }) => segmentKey(team.name, live.places[0].name);
  const { table } = host.cell;
  const harms = {
    async 'a changed segment, found by a search'(state) {
      await gitObjects(host.cell).upload(segment(state), Readable.from([Buffer.from('rubbish')]));
      await search(team, 'needle');
    },
    async 'a missing segment, found by the daily check'(state) {
      await gitBucket(host.cell).deleteMany([segment(state)]);
      await ask(team, 'check');
    },
    async 'another engine'(state) {
      await table.put(SEARCH_INDEX, keyOf(team), { ...state, live: { ...state.live, madeBy: 'another 1' } });
      await team.search('needle');
    },
    async 'an item that cannot be read'() {
      await table.put({ ...SEARCH_INDEX, dueAt: 'never' }, keyOf(team), { live: 'rubbish' });
      expect(await team.search('needle')).toMatchObject({ matches: [], complete: false, cutBy: 'indexing' });
    },
    async 'no index, as after an upgrade'() {
      await table.raw.delete(keyOf(team));
      await service.patrol(never);
    },
  };
  for (const [name, harm] of Object.entries(harms)) {
    const before = await idle(team);
    await harm(before);
    await until(
      () => stateOf(team),
      (state) => state?.live.id !== before.live.id && state?.live.places.length,
    );
    expect(await team.search('needle'), name).toMatchObject(FOUND);
  }
});

test('a repository that keeps failing says so, runs out of tries, and gets another with each push', async () => {
  const { team, app } = await teamWith({ a: 'needle' });
  let tries = 0;
  beforeUpload.set(team.name, () => Promise.reject(new Error(`failure ${++tries}`)));
  await app.push({ b: 'needle too' });
  const { live } = await until(
    () => stateOf(team),
    ({ live, lease }) => !lease && live.jobs[app.id]?.tries === TRIES,
  );
  expect(live.jobs[app.id].readyAt).toBeGreaterThan(Date.now() + 20 * 3_600_000);
  expect(await team.search('needle')).toMatchObject({ matches: [{ commit: app.sha }], cutBy: 'indexing' });
  expect((await team.status()).repositories).toMatchObject([{ state: 'failing', error: expect.any(String) }]);
  expect(tries).toBe(TRIES);

  beforeUpload.delete(team.name);
  await app.push();
  await team.caughtUp();
  expect(await team.search('needle')).toMatchObject({ matches: [{}, {}], complete: true });
});

test('the work of an instance that died is taken over when its lease ends', async () => {
  const { team, app } = await teamWith({ a: 'needle' });
  const leased = (until: number) =>
    host.cell.table.change(SEARCH_INDEX, keyOf(team), (state) => ({
      ...state,
      lease: { holder: 'dead', until },
    }));
  await leased(Date.now() + 600_000);
  await app.push({ b: 'needle too' });
  await until(async () => (await stateOf(team)).live.jobs[app.id]);
  expect(await team.status()).toMatchObject({ repositories: [{ state: 'behind' }] });
  await leased(Date.now());
  await team.caughtUp();
  expect(await team.find('needle')).toEqual(['app/a:1', 'app/b:1']);
});
