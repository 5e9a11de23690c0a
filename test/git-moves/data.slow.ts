/** All that a repository has besides its refs follows a move, whenever it was written. */
import { hash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { SignJWT } from 'jose';
import { beforeAll, expect, test } from 'vitest';
import { moveTenant } from '../../protocol/admin/router.ts';
import { changeTenant, getTenant } from '../../protocol/admin/tenancy.ts';
import { listRuns } from '../../protocol/ci/runs.ts';
import {
  changeRepository,
  createRepository,
  removeRepository,
} from '../../protocol/git/repository-routes.ts';
import { frame } from '../../services/git/relay/frames.ts';
import { finish } from '../cells/fixtures.ts';
import { belongings, insist } from '../router/fixtures.ts';
import { until } from '../support/until.ts';
import { type GitDeployment, SETTINGS, startGitDeployment } from './fixtures.ts';

const LONG = { timeout: 600_000 };
let waggle: GitDeployment;

beforeAll(async () => {
  waggle = await startGitDeployment({
    a: { git: true, settings: SETTINGS },
    b: { settings: SETTINGS },
    c: { settings: SETTINGS, git: undefined },
  });
  return waggle.stop;
}, LONG.timeout);

const move = (tenant: string, to = 'b') => waggle.admin.call(moveTenant, { tenant, to });

test(
  'what is created, changed or deleted after it was copied ahead is the same in the new cell',
  LONG,
  async () => {
    const owner = await waggle.addOwner('busy');
    const { api, client } = owner;
    const [app, doomed] = await Promise.all(['app', 'doomed'].map((name) => owner.addRepository(name)));
    await insist(() => client.call(createRepository, { name: 'empty' }));
    const addRelease = async (tag_name: string) => {
      const { id } = await api('POST', `${app.url}/releases`, { tag_name });
      return { id, asset: await api('POST', `${app.url}/releases/${id}/assets?name=notes.txt`, tag_name) };
    };
    const [edited, deleted, emptied] = [
      await addRelease('v1'),
      await addRelease('v2'),
      await addRelease('v3'),
    ];
    await api('POST', `${app.url}/statuses/${app.sha}`, { state: 'pending', context: 'early' });

    const holds = ['freeze', 'pause', 'pack drain'].map((call) => waggle.hold('busy', call));
    await move('busy');
    // Settings can still be changed.
    await holds[0].reached();
    await waggle.admin.call(changeTenant, { name: 'busy', cap: 3 });
    const added = await owner.addRepository('added');
    await client.call(removeRepository, { owner: 'busy', repo: 'doomed' });
    await client.call(changeRepository, { owner: 'busy', repo: 'app', name: 'renamed' });
    await api('PATCH', `${app.url}/releases/${edited.id}`, { name: 'Edited' });
    await api('DELETE', `${app.url}/releases/${deleted.id}`);
    holds[0].release();

    // They have been copied, and pushes go on.
    await holds[1].reached();
    const large = randomBytes(5000);
    await app.tree.git('lfs', 'track', '*.bin');
    const sha = await app.tree.commit({ 'large.bin': large });
    await app.tree.git('push', 'origin', 'main');
    await added.tree.git('push', owner.remoteOf('empty'), 'HEAD:refs/heads/trunk');
    await api('POST', `${app.url}/statuses/${app.sha}`, { state: 'success', context: 'late' });
    const late = await addRelease('v4');
    holds[1].release();

    await holds[2].reached();
    await api('DELETE', `${app.url}/releases/assets/${emptied.asset.id}`);
    const expectAll = async () => {
      const copy = await waggle.clone(owner.remoteOf('renamed'));
      expect(await copy.git('rev-parse', 'HEAD')).toBe(sha);
      expect(readFileSync(join(copy.dir, 'large.bin')).equals(large)).toBe(true);
      for (const name of ['added', 'empty']) {
        expect(await (await waggle.clone(owner.remoteOf(name))).git('rev-parse', 'HEAD')).toBe(added.sha);
      }
      await expect(waggle.clone(doomed.remote)).rejects.toThrow('not found');
      expect(await api('GET', `${app.url}/commits/${app.sha}/statuses`)).toMatchObject([
        { context: 'late' },
        { context: 'early' },
      ]);
      expect(await api('GET', `${app.url}/releases`)).toMatchObject([
        { tag_name: 'v4', assets: [{}] },
        { tag_name: 'v3', assets: [] },
        { name: 'Edited', assets: [{}] },
      ]);
      const download = await fetch(late.asset.browser_download_url, {
        headers: { authorization: `token ${owner.token}` },
      });
      expect(await download.text()).toBe('v4');
      const files = (await belongings(waggle.cell('b'), 'busy')).flatMap(
        (line) => /\/releases\/(\d+)$/.exec(line)?.[1] ?? [],
      );
      expect(files.map(Number).sort()).toEqual([edited.asset.id, late.asset.id]);
    };
    await expectAll();
    holds[2].release();
    await waggle.moveEnded('busy');
    await expectAll();
    expect(await waggle.admin.call(getTenant, { name: 'busy' })).toMatchObject({ cap: 3 });
    await until(
      () => belongings(waggle.cell('b'), 'busy'),
      (lines) => !lines.some((line) => line.includes(String(doomed.id))),
    );
  },
);

test('uploads that began in the old cell end in the new one', LONG, async () => {
  const owner = await waggle.addOwner('uploading');
  const app = await owner.addRepository('app');
  const content = randomBytes(1000);
  const object = { oid: hash('sha256', content), size: content.length };
  const batch = async (operation: string) =>
    (await owner.api('POST', `${app.clone_url}/info/lfs/objects/batch`, { operation, objects: [object] }))
      .objects[0].actions;
  const { upload, verify } = await batch('upload');
  const release = await owner.api('POST', `${app.url}/releases`, { tag_name: 'v1' });
  const assets = `${app.url}/releases/${release.id}/assets`;
  const headers = { authorization: `token ${owner.token}`, 'content-length': 4 };
  const slow = request(`${assets}?name=slow.txt`, { method: 'POST', headers });
  slow.write('sl');
  await until(async () =>
    (await belongings(waggle.cell('a'), 'uploading')).some((line) => line.startsWith('release-asset#')),
  );

  const drain = waggle.hold('uploading', 'pack drain');
  await move('uploading');
  await drain.reached();
  await owner.api('POST', `${assets}?name=quick.txt`, 'quick');
  expect((await fetch(upload.href, { method: 'PUT', headers: upload.header, body: content })).status).toBe(
    200,
  );
  await owner.api('POST', verify.href, object);
  expect(Buffer.from(await (await fetch((await batch('download')).download.href)).arrayBuffer())).toEqual(
    content,
  );

  const [answer] = await once(slow.end('ow'), 'response');
  const { browser_download_url: url } = await json(answer);
  expect(await (await fetch(url, { headers: { authorization: headers.authorization } })).text()).toBe('slow');
  drain.release();
  await waggle.moveEnded('uploading');
  expect(await owner.api('GET', assets)).toMatchObject([{ name: 'slow.txt' }, { name: 'quick.txt' }]);
});

test(
  'a job of an old run checks out and pushes with its token, and its check ends in the new cell',
  LONG,
  async () => {
    const owner = await waggle.addOwner('working');
    const pool = await waggle.addPool('working', { cell: 'a', tenant: 'working' });
    const job = (name: string) => `  ${name}:\n    runs-on: ubuntu-latest\n    steps: [run: make]\n`;
    const workflow = `on: push\npermissions: { contents: write }\njobs:\n${job('first')}${job('second')}`;
    const app = await owner.addRepository('app', { '.github/workflows/ci.yml': workflow });
    const [first, second] = [await pool.claim(), await pool.claim()];
    await waggle.switchTo('working', 'b');

    const tree = await waggle.clone(owner.remoteOf('app', first.actionsToken));
    const sha = await tree.commit({ built: 'built' });
    await tree.git('push', 'origin', 'main');
    await finish(first, 'success');
    // The other job holds the move.
    const states = async () =>
      (await owner.api('GET', `${app.url}/commits/${app.sha}/check-runs`)).check_runs
        .map(({ status }) => status)
        .sort();
    await until(states, (all) => all.join() === 'completed,in_progress');
    await expect(tree.git('fetch')).rejects.toThrow(/Authentication failed|ended/);
    await finish(second, 'failure');
    await waggle.moveEnded('working');
    expect(await states()).toEqual(['completed', 'completed']);
    expect(await app.tree.git('ls-remote', 'origin', 'main')).toContain(sha);
    expect((await owner.client.call(listRuns, {})).runs).toMatchObject([{ sha: app.sha }]);
  },
);

test('a cell without git takes only a tenant that has no repositories', LONG, async () => {
  const [hosting] = [await waggle.addOwner('hosting'), await waggle.addOwner('plain')];
  const app = await hosting.addRepository('app');
  await Promise.all([move('hosting', 'c'), move('plain', 'c')]);
  expect(await waggle.moveEnded('hosting')).toMatchObject({
    cell: 'a',
    rolledBack: 'tenant "hosting" has repositories, and the config of the new cell has no "git"',
  });
  await app.tree.commit();
  await app.tree.git('push', 'origin', 'main');
  expect(await waggle.moveEnded('plain')).toMatchObject({ cell: 'c' });
  await until(
    () => belongings(waggle.cell('a'), 'plain'),
    ({ length }) => length === 0,
  );
});

test("a cell's dashboard reads and writes through the REST API at its own origin", async () => {
  const owner = await waggle.addOwner('browsing', 'b');
  const app = await owner.addRepository('app');
  const ask = (method: string) =>
    fetch(`${waggle.cell('b').url}/api/v3/repos/browsing/app`, {
      method,
      headers: { authorization: `Bearer ${owner.token}` },
    });
  const answer = await ask('GET');
  expect(await answer.json()).toMatchObject({ id: app.id });
  expect(answer.headers.get('content-security-policy')).toContain("default-src 'none'");
  expect((await ask('DELETE')).status).toBe(204);
});

test("a token of another cell's tenant reads a public repository, and can do no more", LONG, async () => {
  const [owner, visitor] = [await waggle.addOwner('publishing', 'b'), await waggle.addOwner('visiting', 'a')];
  const app = await owner.addRepository('app');
  const read = (token = visitor.token) => owner.api('GET', app.url, undefined, token);
  await expect(read()).rejects.toThrow(': 404');
  await owner.client.call(changeRepository, { owner: 'publishing', repo: 'app', public: true });
  expect(await read()).toMatchObject({ id: app.id });
  // As actions/checkout sends it, without being asked.
  const header = `http.extraHeader=Authorization: Bearer ${visitor.token}`;
  expect(await app.tree.git('-c', header, 'ls-remote', app.clone_url, 'main')).toContain(app.sha);
  await expect(owner.api('POST', `${app.url}/releases`, { tag_name: 'v1' }, visitor.token)).rejects.toThrow(
    ': 401',
  );
  await expect(read(visitor.token.replace('visiting', 'nobody'))).rejects.toThrow('Bad credentials');
});

test('only another cell may vouch for a key, and no request goes round for ever', async () => {
  const owner = await waggle.addOwner('remote', 'b');
  const app = await owner.addRepository('app');
  const message = {
    hops: 1,
    key: { tenant: 'remote', fingerprint: 'SHA256:x' },
    command: { line: 'whoami' },
  };
  const guessed = await new SignJWT({ aud: '/relay/command' })
    .setProtectedHeader({ alg: 'HS256' })
    .sign(randomBytes(32));
  for (const proof of ['', guessed, owner.token]) {
    const init = {
      method: 'POST',
      headers: { 'waggle-cell': proof },
      body: frame('message', JSON.stringify(message)),
    };
    expect((await fetch(`${waggle.cell('b').git.url}/relay/command`, init)).status).toBe(403);
  }

  const statusOf = async (url: string, hops: number) =>
    (await fetch(url, { headers: { authorization: `token ${owner.token}`, 'waggle-hops': String(hops) } }))
      .status;
  expect([await statusOf(app.url, 2), await statusOf(app.url, 3)]).toEqual([200, 503]);
  expect(await statusOf(app.url.replace('/remote/', '/nobody/'), 0)).toBe(404);
  await expect(waggle.clone(app.ssh_url, [], waggle.sshEnv((await waggle.newKey()).file))).rejects.toThrow(
    'Permission denied',
  );
});
