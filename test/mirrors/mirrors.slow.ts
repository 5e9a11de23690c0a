/** The sources are on the stand-in for GitHub, which serves Git with `git http-backend`, or behind a server of the test's own. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { openGuardedClient } from '../../cells/platform/network/guarded-client.ts';
import { hostedWithId } from '../../cells/repositories/hosted/catalog.ts';
import { MIRROR, scheduleKey } from '../../cells/repositories/mirrors/store.ts';
import { readDefaultBranch } from '../../cells/sources/schedules/default-branches.ts';
import { closeServer } from '../../local/core/loopback.ts';
import { dispatchWorkflow } from '../../protocol/ci/github.ts';
import { createMirror, setMirrorSource, stopMirror, syncMirror } from '../../protocol/git/mirror-routes.ts';
import { changeRepository, getRepository } from '../../protocol/git/repository-routes.ts';
import { Source } from '../../services/git/mirror/source.ts';
import { FLUSH, packet, section, sideband } from '../../services/git/wire/pkt-line.ts';
import { sandbox } from '../cli/sandbox.ts';
import { type Connected, filesOf, idle, startConnected } from '../github/fixtures.ts';
import { git } from '../github/stand-in/git.ts';
import { PASSWORD } from '../github/stand-in/smart-http.ts';
import { person } from '../people/fixtures.ts';
import { addRepository, gitClients, withToken } from '../support/git-service.ts';
import { until } from '../support/until.ts';

const ALLOW = ['127.0.0.1/32'];
const clients = gitClients();
let world: Connected;
let made = 0;

beforeAll(async () => {
  const settings = {
    search: {},
    cacheMs: 100,
    settleMs: 500,
    hooks: { allow: ALLOW },
    git: { fileBytes: 100_000 },
  };
  // Only in the second cell does a sync come by itself within a test.
  const often = { ...settings, git: { mirrorMs: 200 } };
  world = await startConnected({ cells: { a: { git: true, settings }, b: { git: true, settings: often } } });
});
afterAll(() => world.stop().finally(clients[Symbol.dispose]));

/** Of an account that has not installed the App. */
async function newSource({ files = { 'a.txt': 'one' }, ...options } = {}) {
  const name = `stranger/source-${++made}`;
  const { dir } = await world.github.createRepository(name, { private: false, ...options });
  const push = (change = {}) => world.github.push(name, change);
  await push({ files });
  const refs = () => git(dir, 'for-each-ref', '--format=%(objectname)\t%(refname)');
  return { url: `${world.github.url}/${name}.git`, push, refs, git: (...args) => git(dir, ...args) };
}

async function newMirror(team, source, { client } = team) {
  const created = await client.call(createMirror, { name: `mirror-${++made}`, source });
  const path = { owner: team.name, repo: created.name };
  const remote = withToken(created.clone_url, team.token);
  const settled = () =>
    until(
      () => team.client.call(getRepository, path),
      ({ mirror }) => mirror.state === 'idle',
    );
  return {
    ...(await settled()),
    path,
    remote,
    settled,
    sync: () => team.client.call(syncMirror, path).then(settled),
    refs: () => clients.folder().git('ls-remote', '--refs', remote),
  };
}

async function serve(handle, host = '127.0.0.1') {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request);
    handle(request, response);
  });
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => closeServer(server));
  return { url: `http://${host}:${server.address().port}`, requests };
}

const redirecting = (to: (path: string) => string) =>
  serve((request, response) => response.writeHead(302, { location: to(request.url) }).end());

test('the command line mirrors a private source, shows a failure, and ends the mirror', async () => {
  const [team, source, box] = [
    await world.team(),
    await newSource({ private: true }),
    sandbox({ token: `${PASSWORD}\n`, wrong: 'not-the-token' }),
  ];
  const repo = (...args) =>
    box.waggle(['repo', ...args], { env: { WAGGLE_URL: world.url, WAGGLE_TOKEN: team.token } });
  const withFile = (file) => ['--username', 'stranger', '--token-file', file];

  const refused = await repo('import', '--mirror', source.url, 'copy', ...withFile('wrong'));
  expect([refused.code, refused.stdout]).toEqual([
    1,
    expect.stringContaining('the credential does not open it'),
  ]);
  expect((await repo('list')).stdout).toMatch(/copy +private mirror, failed \d/);

  const mended = await repo('mirror', 'set', 'copy', source.url, ...withFile('token'), '--json');
  expect(JSON.parse(mended.stdout)).toMatchObject({
    mirror_url: source.url,
    mirror: { state: 'idle', access: 'credential' },
  });
  const remote = withToken(JSON.parse(mended.stdout).clone_url, team.token);
  const head = await source.push();
  expect(await repo('mirror', 'sync', 'copy')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Synced +\d/),
  });
  const tree = await clients.clone(remote);
  expect(await tree.git('rev-parse', 'HEAD')).toBe(head);

  const inUrl = await repo('import', '--mirror', withToken(source.url, PASSWORD), 'other');
  expect([inUrl.code, inUrl.stderr]).toEqual([2, expect.stringContaining('--token-file')]);
  const record = await hostedWithId(world.connect(), team.name, JSON.parse(mended.stdout).id);
  const seen = [
    inUrl,
    mended,
    world.logs,
    record,
    await box.waggle(['audit', '--json'], { env: { WAGGLE_URL: world.url, WAGGLE_TOKEN: team.token } }),
  ];
  expect(JSON.stringify(seen)).not.toMatch(new RegExp(`${PASSWORD}|not-the-token`));

  expect((await repo('mirror', 'stop', 'copy')).stderr).toContain('--yes');
  await repo('mirror', 'stop', 'copy', '--yes');
  await tree.commit();
  await tree.git('push');
  expect(await hostedWithId(world.connect(), team.name, record.id)).not.toHaveProperty('mirrorAccess');
  expect(await world.connect().table.get(MIRROR, scheduleKey(record))).toBeUndefined();
});

test('force-pushes, deletions and a new default branch follow, and search finds the result', async () => {
  const [team, source] = [await world.team(), await newSource({ defaultBranch: 'trunk' })];
  const first = await source.git('rev-parse', 'HEAD');
  await source.push({ branch: 'topic' });
  await source.push({ branch: 'forced' });
  await source.git('tag', '-a', '-m', 'One', 'v1');
  await source.git('notes', 'add', '-m', 'A note');
  const mirror = await newMirror(team, { url: source.url });
  expect([mirror.default_branch, await mirror.refs()]).toEqual(['trunk', await source.refs()]);

  await source.push({ branch: 'forced', from: first, message: 'Rewritten' });
  await source.push({ files: { 'a.txt': 'parse_pin(1)' } });
  await source.git('branch', '-m', 'trunk', 'trunk/new');
  await source.git('branch', '-D', 'topic');
  await source.git('tag', '-d', 'v1');
  const expected = await source.refs();
  for (const own of ['refs/pull/1/head', 'refs/heads/gh-readonly-queue/x'])
    await source.git('update-ref', own, first);
  expect([(await mirror.sync()).default_branch, await mirror.refs()]).toEqual(['trunk/new', expected]);
  await (await clients.clone(mirror.remote)).git('fsck', '--strict');

  const search = `${new URL(mirror.url).origin}/api/v3/waggle/search?q=parse_pin`;
  const find = async () =>
    (await fetch(search, { headers: { authorization: `token ${team.token}` } })).json();
  expect((await until(find, ({ matches }) => matches.length > 0)).matches).toMatchObject([
    { repository: mirror.full_name, commit: await source.git('rev-parse', 'HEAD') },
  ]);
});

test('a mirror refuses every write and runs no workflow, until it is made ordinary', async () => {
  const on = { push: null, workflow_dispatch: null, schedule: [{ cron: '0 0 1 7 *' }] };
  const [team, source] = [await world.team(), await newSource({ files: filesOf({ ci: idle(on) }) })];
  const mirror = await newMirror(team, { url: source.url });
  const why = `is a mirror of ${source.url}, and so read-only`;
  const tree = await clients.clone(mirror.remote);
  const sha = await tree.git('rev-parse', 'HEAD');
  await tree.commit();
  for (const args of [['HEAD:main'], ['HEAD:refs/for/main'], ['-o', 'bypass', 'HEAD:other']])
    expect((await tree.tryGit('push', 'origin', ...args)).stderr).toContain(why);

  const send = async (method, url, body) => {
    const headers = { authorization: `token ${team.token}`, 'content-type': 'application/json' };
    const response = await fetch(url, { method, headers, body: JSON.stringify(body) });
    return [response.status, (await response.json()).message];
  };
  for (const [method, url, body] of [
    ['POST', `${mirror.url}/git/refs`, { ref: 'refs/heads/other', sha }],
    ['PUT', `${mirror.url}/contents/b.txt`, { message: 'm', content: '' }],
    ['POST', `${mirror.url}/pulls`, { title: 't', head: 'other', base: 'main' }],
    ['POST', `${mirror.url}/releases`, { tag_name: 'v1' }],
    ['POST', `${mirror.url}/statuses/${sha}`, { state: 'success' }],
    ['POST', `${mirror.url}/dispatches`, { event_type: 'go' }],
    [
      'POST',
      `${mirror.clone_url}/info/lfs/objects/batch`,
      { operation: 'upload', objects: [{ oid: '0'.repeat(64), size: 1 }] },
    ],
  ])
    expect([url, ...(await send(method, url, body))]).toEqual([url, 403, expect.stringContaining(why)]);
  await expect(
    team.client.call(changeRepository, { ...mirror.path, defaultBranch: 'other' }),
  ).rejects.toThrow('is a mirror');
  const dispatch = { id: crypto.randomUUID(), repository: mirror.full_name, workflow: 'ci.yml' };
  await expect(team.client.call(dispatchWorkflow, dispatch)).rejects.toThrow(
    'is a mirror, and runs no workflows',
  );

  const scanned = () => readDefaultBranch(world.connect(), team.name, mirror.id);
  expect((await until(scanned, (branch) => branch?.sha)).timers).toEqual([]);
  await team.client.call(stopMirror, mirror.path);
  await until(scanned, ({ timers }) => timers.length > 0);
  await tree.git('push');
  expect(await until(team.runs, (runs) => runs.length > 0)).toMatchObject([
    { sha: await tree.git('rev-parse', 'HEAD') },
  ]);
});

test('an ordinary repository cannot become a mirror, and an archived mirror does not follow', async () => {
  const [team, source] = [await world.team(), await newSource()];
  const path = { owner: team.name, repo: (await addRepository(team, { name: 'plain' })).name };
  await expect(team.client.call(setMirrorSource, { ...path, source: { url: source.url } })).rejects.toThrow(
    'is not a mirror',
  );
  expect(await team.client.call(getRepository, path)).toMatchObject({ mirror_url: null });

  const mirror = await newMirror(team, { url: source.url });
  await team.client.call(changeRepository, { ...mirror.path, archived: true });
  await expect(mirror.sync()).rejects.toThrow('is archived');
});

test("the App opens a repository of the tenant's installation, for a tenant's admin alone", async () => {
  const [team, other] = [await world.team({ 'a.txt': 'one' }), await world.team()];
  const url = `${world.github.url}/${team.repo}`;
  const mirror = await newMirror(team, { url });
  expect([mirror.mirror.access, await mirror.refs()]).toEqual(['github-app', `${team.sha}\trefs/heads/main`]);

  const writer = await person(team, 'ada', { [`${team.name}/other`]: 'write' });
  for (const refused of [await newMirror(team, { url }, writer), await newMirror(other, { url })])
    expect(refused.mirror).toMatchObject({
      access: 'anonymous',
      failure: { message: expect.stringContaining('needs a credential') },
    });
});

test('a mirror moves with its credential, and then follows by itself', async () => {
  const [team, source] = [await world.team(), await newSource({ private: true })];
  const mirror = await newMirror(team, {
    url: source.url,
    credential: { username: 'stranger', password: PASSWORD },
  });
  await world.switchTo(team.name, 'b');
  await world.moveEnded(team.name);
  const moved = await team.client.call(syncMirror, mirror.path);
  expect(moved.mirror.access).toBe('credential');
  // These two cells do not share their addresses.
  const refs = () => clients.folder().git('ls-remote', withToken(moved.clone_url, team.token));
  for (const _ of [1, 2]) {
    const head = await source.push();
    await until(refs, (listed) => listed.includes(head));
  }
  await team.client.call(stopMirror, mirror.path);
});

describe('a source that misbehaves', () => {
  let team: Awaited<ReturnType<Connected['team']>>;
  beforeAll(async () => {
    team = await world.team();
  });
  const credential = { password: 'a-secret-token' };
  const failureOf = async (url: string) =>
    (await newMirror(team, { url, credential })).mirror.failure?.message;

  test('is followed to another origin, without the credential', async () => {
    const source = await newSource();
    // The stand-in refuses a wrong credential, even for a public repository.
    const moved = await redirecting((path) => source.url + path.replace(/^\/\w+/, ''));
    const renamed = await redirecting((path) =>
      path.startsWith('/old') ? path.replace('old', 'new') : moved.url + path,
    );
    const mirror = await newMirror(team, { url: `${renamed.url}/old`, credential });
    expect(await mirror.refs()).toBe(await source.refs());
    const hadIt = ({ requests }) => requests.map(({ headers }) => 'authorization' in headers);
    expect([hadIt(renamed), hadIt(moved)]).toEqual([[true, true], [false]]);
  });

  test('never leads to an address that the guard bars: given, by a redirect, or by a name that changes', async () => {
    const barred = await serve((_, response) => response.end(), '127.0.0.2');
    await expect(newMirror(team, { url: `${barred.url}/app` })).rejects.toThrow('is a loopback address');
    expect(await failureOf(`${(await redirecting((path) => barred.url + path)).url}/app`)).toContain(
      'is a loopback address',
    );

    const { port } = new URL(barred.url);
    const advertising = createServer((_, response) => advertise(response.setHeader('connection', 'close')));
    await once(advertising.listen(port, '127.0.0.1'), 'listening');
    onTestFinished(() => closeServer(advertising));
    const answers = ['127.0.0.1', '127.0.0.2'];
    using client = openGuardedClient(ALLOW, async () => [answers.shift()]);
    const source = new Source(
      client,
      { url: `http://git.example.test:${port}/app` },
      new AbortController().signal,
    );
    const advertisement = await source.listRefs(() => true, 1);
    await expect(source.pack(advertisement, [TIP], []).next()).rejects.toThrow('is a loopback address');
    expect(barred.requests).toEqual([]);
  });

  test('gets no other protocol', async () => {
    const local = `file://${clients.home}`;
    for (const url of [local, clients.home, 'ssh://git.example.test/app', 'git@git.example.test:app'])
      await expect(newMirror(team, { url })).rejects.toThrow('https:// or http://');
    expect(await failureOf((await redirecting((path) => local + path)).url)).toContain('not https://');
    await expect(newMirror(team, { url: 'http://git.example.test/app', credential })).rejects.toThrow(
      'only to an https://',
    );
  });

  const TIP = '1'.repeat(40);
  const typed = (response, kind) =>
    response.setHeader('content-type', `application/x-git-upload-pack-${kind}`);
  const advertise = (response, lines = [`${TIP} refs/heads/main\0side-band-64k`]) =>
    typed(response, 'advertisement').end(
      Buffer.concat([section(['# service=git-upload-pack']), section(lines)]),
    );
  const sending =
    (...parts) =>
    (request, response) =>
      request.method === 'GET'
        ? advertise(response)
        : typed(response, 'result').end(Buffer.concat([packet('NAK\n'), ...parts]));

  test.each([
    [
      'a page',
      (_, response) => response.end('private words'),
      /^\S+ is not a Git repository that is served over smart HTTP$/,
    ],
    [
      'a loop',
      (request, response) => response.writeHead(302, { location: request.url }).end(),
      /more than 5 times/,
    ],
    ['no answer', (_, response) => response.destroy(), /connection to .* failed/],
    ['half a list of refs', (_, response) => typed(response, 'advertisement').end('001e# serv'), /broke off/],
    ['no packets', (_, response) => typed(response, 'advertisement').end('<html>'), /packet format/],
    ['a shallow history', (_, response) => advertise(response, [`shallow ${TIP}`]), /shallow clone/],
    ['SHA-256', (_, response) => advertise(response, [`${'1'.repeat(64)} HEAD`]), /not SHA-1/],
    [
      'the credential',
      sending(sideband('error', `bad\x1b[2J ${credential.password}`)),
      /^the source says: bad \[2J \*\*\*$/,
    ],
    ['half a pack', sending(sideband('data', 'PACK\0\0\0\x02\0\0\0\x01')), /incomplete/],
    ['no pack', sending(sideband('data', 'nonsense, and more of it'), FLUSH), /pack/],
  ])('with %s fails the sync, and the mirror says why', async (_, handle, why) => {
    expect(await failureOf(`${(await serve(handle)).url}/app`)).toMatch(why);
  });

  test('with what a push could not bring leaves the mirror as it was', async () => {
    const source = await newSource();
    const mirror = await newMirror(team, { url: source.url });
    const before = await mirror.refs();
    await source.push({ files: { 'large.bin': randomBytes(200_000) } });
    const { failure, syncedAt, nextAt } = (await mirror.sync()).mirror;
    expect([await mirror.refs(), syncedAt]).toEqual([before, mirror.mirror.syncedAt]);
    expect([failure.message, nextAt - failure.at]).toEqual([expect.stringMatching(/file/), 60_000]);
  });
});
