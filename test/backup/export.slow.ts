/** A tenant is exported from two cells behind a router, they are destroyed, and another deployment takes it. */
import { randomBytes } from 'node:crypto';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { importTenant } from '../../cli/backup/import.ts';
import { listPlacements } from '../../protocol/admin/router.ts';
import { getTenant } from '../../protocol/admin/tenancy.ts';
import { downloadArtifact } from '../../protocol/ci/artifacts.ts';
import { heartbeat } from '../../protocol/ci/runner.ts';
import { putEnvironment, secretRoutes } from '../../protocol/ci/secrets.ts';
import { Client } from '../../protocol/client/client.ts';
import { contentAt, withToken as withJobToken } from '../cache/fixtures.ts';
import { finish, inquiries, workflow } from '../cells/fixtures.ts';
import { ROOT, sandbox } from '../cli/sandbox.ts';
import { person } from '../people/fixtures.ts';
import { startTestDeployment } from '../router/fixtures.ts';
import { searcherOf } from '../search/fixtures.ts';
import { addRepository, gitClients, withToken } from '../support/git-service.ts';
import { poolOf, tenantOf } from '../support/stack.ts';

const PASSPHRASE = 'correct horse battery';
const command = [process.execPath, join(ROOT, 'cli/main.ts')];
const SECRET = 'the-value-of-a-secret';
const CELL = { git: true, settings: { cacheMs: 100, leaseMs: 600_000 } };
const USES_SECRET = { env: { KEY: '${{ secrets.KEY }}' } };

test('an export outlives its source, and all of it works in another deployment', {
  timeout: 600_000,
}, async () => {
  const box = sandbox();
  const dir = join(box.base, 'export');
  using clients = gitClients();
  await clients.folder().git('lfs', 'install', '--skip-repo');
  const waggle = ({ url, router }, args: string[], passphrase = PASSPHRASE) => {
    const env = { WAGGLE_URL: url, WAGGLE_ADMIN_TOKEN: router.adminToken };
    const { child, ended } = box.start(['tenant', ...args], { env, command });
    child.stdin.end(`${passphrase}\n`);
    return ended;
  };
  const large = randomBytes(9 << 20);

  await using untilExported = new AsyncDisposableStack();
  const source = untilExported.use(await startTestDeployment({ cells: { a: {}, b: CELL } }));
  const team = await source.addTenant('acme', { cell: 'b' });
  const pool = await source.addPool('own', { cell: 'b', tenant: 'acme' });
  const hosted = await addRepository(team, { name: 'app' });
  await addRepository(team, { name: 'empty' });
  const ada = await person(team, 'ada', { 'acme/app': 'read' });
  await team.client.call(secretRoutes.put, { name: 'KEY', value: SECRET });
  await team.client.call(putEnvironment, { repository: 'acme/app', name: 'live', approval: true });

  const tree = await clients.workTree(hosted.remote);
  await tree.git('lfs', 'track', '*.bin');
  const main = await tree.commit({ 'large.bin': large, 'note.txt': 'a needle' });
  await tree.git('push', 'origin', 'main');
  const topic = await tree.commit({ proposed: 'proposed' });
  await tree.git('push', 'origin', 'HEAD:refs/heads/topic');
  const restAt =
    (url: string) =>
    async (path: string, body?: object, method = body ? 'POST' : 'GET') => {
      const headers = { authorization: `token ${team.token}` };
      const response = await fetch(`${url}/api/v3/repos/acme/app${path}`, {
        method,
        headers,
        body: JSON.stringify(body),
      });
      expect(response.ok, path).toBe(true);
      return response.json();
    };
  const before = restAt(source.cell('b').git.url);
  await before('/pulls', { title: 'A change', head: 'topic', base: 'main' });
  const release = await before('/releases', { tag_name: 'v1' });
  await before(`/releases/${release.id}/assets?name=a.json`, { asset: true });

  const inApp = { repository: 'acme/app' };
  await team.start(workflow({ a: {} }), inApp);
  const job = withJobToken(await pool.claim());
  await job.upload('report', 'its bytes');
  await job.lease.call(heartbeat, {
    chunk: { sequence: 0, entries: [{ step: 0, at: 0, text: 'said aloud' }] },
  });
  await finish(job);
  const ended = await team.waitForRun(job.run);
  const waiting = await team.start(workflow({ a: { environment: 'live' } }), inApp);
  await team.waitForRun(waiting, ({ awaitsApproval }) => awaitsApproval);
  const running = await team.start(workflow({ a: {} }), inApp);
  const busy = await pool.claim();

  const exported = await waggle(source, ['export', 'acme', dir]);
  expect(exported).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`run ${running} has not ended`),
  });
  expect(await waggle(source, ['export', 'acme', dir])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('is not empty'),
  });
  await finish(busy);
  expect(await team.waitForRun(running)).toMatchObject({ conclusion: 'success' });
  await untilExported.disposeAsync();

  const paths = ['', ...readdirSync(dir, { recursive: true })].map((name) => join(dir, name));
  const files = paths.filter((path) => statSync(path).isFile());
  expect(paths.filter((path) => statSync(path).mode & 0o077)).toEqual([]);
  for (const text of [SECRET, PASSPHRASE, 'said aloud', 'its bytes', 'tokens#acme'])
    expect(files.filter((path) => readFileSync(path).includes(text))).toEqual([]);
  const plain = await clients.clone(join(dir, 'repositories/app.bundle'), [], { GIT_LFS_SKIP_SMUDGE: '1' });
  expect(await plain.git('rev-parse', 'HEAD', 'origin/topic')).toBe(`${main}\n${topic}`);

  await using target = await startTestDeployment({ cells: { c: CELL } });
  const importFrom = (dir: string, { passphrase = PASSPHRASE, send = fetch } = {}) =>
    importTenant({
      dir,
      clientOf: (cell) => new Client({ url: target.url, token: target.router.adminToken, cell, fetch: send }),
      askPassphrase: async () => passphrase,
      onProgress: () => {},
    });
  const spoilt = (name: string, spoil: (path: string) => void) => {
    const copy = join(box.base, 'copy');
    if (existsSync(copy)) rmSync(copy, { recursive: true });
    cpSync(dir, copy, { recursive: true });
    spoil(join(copy, name));
    return importFrom(copy);
  };
  const cut = (path: string) => writeFileSync(path, readFileSync(path).subarray(0, -1));
  const object = files.find((path) => /sealed\/\d+\/0$/.test(path)).slice(dir.length);
  await expect(importFrom(dir, { passphrase: 'another' })).rejects.toThrow('not the passphrase');
  await expect(spoilt('export.json', rmSync)).rejects.toThrow('did not finish');
  await expect(spoilt('export.json', (path) => writeFileSync(path, '{"version":2}'))).rejects.toThrow(
    'newer',
  );
  await expect(spoilt(object, cut)).rejects.toThrow('has been changed or cut short');
  await expect(spoilt('repositories/app.bundle', rmSync)).rejects.toThrow('is missing');
  const withNewKind = (url, init) =>
    fetch(url, { ...init, body: init.body.replace('"declarations":[', '$&"invented",') });
  await expect(importFrom(dir, { send: withNewKind })).rejects.toThrow('does not know invented');
  expect(await target.admin.call(listPlacements, {})).toEqual({ placements: [] });

  const refusal = { error: { code: 'forbidden', message: 'interrupted' } };
  const untilTheEnd = (url, init) =>
    url.endsWith('/imported') ? Response.json(refusal, { status: 403 }) : fetch(url, init);
  await expect(importFrom(dir, { send: untilTheEnd })).rejects.toThrow();
  const calls = tenantOf(target.url, 'acme', team.token);
  const moved = { ...calls, ...inquiries(calls) };
  await expect(moved.client.call(secretRoutes.list, {})).rejects.toThrow('repeat "waggle tenant import"');
  expect(await waggle(target, ['import', dir])).toMatchObject({ code: 0 });
  await expect(importFrom(dir)).rejects.toThrow('the name is taken');
  expect(await target.admin.call(getTenant, { name: 'acme' })).toMatchObject({
    cap: 10,
    issuerUrl: target.url,
  });

  expect(await moved.view(job.run)).toMatchObject({ number: ended.number, conclusion: 'success' });
  expect(await moved.log(job.job)).toBe('said aloud');
  expect(await moved.view(waiting)).toMatchObject({ awaitsApproval: 'live' });
  const artifact = await moved.client.call(downloadArtifact, { run: job.run, name: 'report' });
  expect(await contentAt(artifact.url)).toBe('its bytes');
  const next = await moved.start(workflow({ a: USES_SECRET }), inApp);
  const claimed = await poolOf(target.url, 'own', pool.token).claim();
  expect(JSON.stringify(claimed)).toContain(SECRET);
  await finish(claimed);
  expect(await moved.waitForRun(next)).toMatchObject({ number: 4, conclusion: 'success' });

  const { url } = target.cell('c').git;
  const clone = await clients.clone(withToken(`${url}/acme/app.git`, ada.token));
  expect(readFileSync(join(clone.dir, 'large.bin')).equals(large)).toBe(true);
  await tree.commit({ more: 'more' });
  await tree.git('push', withToken(`${url}/acme/app.git`, team.token), 'HEAD:refs/heads/other');
  const after = restAt(url);
  expect(await after('/pulls')).toMatchObject([{ number: 1, head: { sha: topic } }]);
  expect(await after('/pulls', { title: 'Another', head: 'other', base: 'main' })).toMatchObject({
    number: 2,
  });
  const [asset] = (await after('/releases/tags/v1')).assets;
  const headers = { authorization: `token ${team.token}`, accept: 'application/octet-stream' };
  expect(await (await fetch(asset.url, { headers })).json()).toEqual({ asset: true });
  const searcher = searcherOf(url, team.token);
  await searcher.caughtUp();
  expect(await searcher.find('needle')).toEqual(['app/note.txt:1']);
});
