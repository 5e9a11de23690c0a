/** What GitHub's clients do only by chance, or never: blocks in reverse, repeats, gaps and broken connections. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { PART_BYTES } from '../../protocol/ci/uploads.ts';
import { CellLink } from '../../runner/gateway/cell-link.ts';
import { Gateway } from '../../runner/gateway/gateway.ts';
import { assignmentOf, hostIn } from '../runner/harness.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/until.ts';

const version = 'v';

async function gatewayOn(cacheDir = scratch(), options = {}) {
  const folder = scratch();
  const assignment = assignmentOf('', { payload: { repository: { default_branch: 'main' } }, ...options });
  const gateway = new Gateway({
    assignment,
    host: { ...hostIn(folder), cacheDir },
    scratch: folder,
    warn() {},
  });
  onTestFinished(() => gateway.close());
  const { ACTIONS_RESULTS_URL: url } = await gateway.variables();
  const send = (method, path, body, headers = {}) =>
    fetch(url + path, { method, body, headers: { authorization: `Bearer ${gateway.token}`, ...headers } });
  const twirp = async (method, input) =>
    (
      await send(
        'POST',
        `twirp/github.actions.results.api.v1.CacheService/${method}`,
        JSON.stringify({ version, ...input }),
      )
    ).json();
  const create = async (key) => (await twirp('CreateCacheEntry', { key })).signed_upload_url;
  const finalize = (key, size_bytes) =>
    twirp('FinalizeCacheEntryUpload', { key, size_bytes: String(size_bytes) });
  async function save(key, body) {
    await fetch(await create(key), { method: 'PUT', body });
    return finalize(key, body.length);
  }
  async function restore(key) {
    const { ok, signed_download_url } = await twirp('GetCacheEntryDownloadURL', { key });
    return ok ? Buffer.from(await (await fetch(signed_download_url)).arrayBuffer()) : undefined;
  }
  return { gateway, url, folder, cacheDir, send, create, finalize, save, restore };
}

test('it listens on loopback, wants its own token, and ends with the job', async () => {
  const [{ gateway, url, send, create }, other] = [await gatewayOn(), await gatewayOn()];
  expect(new URL(url).hostname).toBe('127.0.0.1');
  for (const authorization of ['', `Bearer ${other.gateway.token}`]) {
    expect(
      (await send('GET', '_apis/artifactcache/cache?keys=k&version=v', undefined, { authorization })).status,
    ).toBe(401);
  }
  expect((await fetch(`${await create('key')}x`, { method: 'PUT', body: 'x' })).status).toBe(403);
  expect((await send('POST', '_apis/artifactcache/caches', '{')).status).toBe(400);
  await gateway.close();
  await expect(fetch(url)).rejects.toThrow();
});

test('blocks of any size may come in reverse and twice, and only the list gives their order', async () => {
  const { create, finalize, restore, folder } = await gatewayOn();
  const blocks = [3_000_000, 1, 70_000].map((bytes) => randomBytes(bytes));
  const ids = ['z+/=', 'a', 'm'];
  const url = await create('key');
  const put = async (query, body) =>
    expect((await fetch(`${url}&${query}`, { method: 'PUT', body })).status).toBe(201);
  for (const id of ['a', 'unlisted']) await put(`comp=block&blockid=${id}`, 'superseded');
  for (const n of [2, 1, 0]) await put(`comp=block&blockid=${encodeURIComponent(ids[n])}`, blocks[n]);
  await put('comp=blocklist', `<BlockList>${ids.map((id) => `<Latest>${id}</Latest>`).join('')}</BlockList>`);

  const whole = Buffer.concat(blocks);
  for (const _ of ['once', 'again']) expect(await finalize('key', whole.length)).toMatchObject({ ok: true });
  expect(whole.equals(await restore('key'))).toBe(true);
  expect((await fetch(url, { method: 'PUT', body: 'late' })).status).toBe(403);
  expect(readdirSync(folder)).toEqual([]);
});

test('an interrupted upload, or one with a gap, leaves no entry', async () => {
  const { create, finalize, restore, send, folder } = await gatewayOn();
  const broken = request(await create('key'), { method: 'PUT', headers: { 'content-length': 10 } });
  broken.write('half');
  await until(() => readdirSync(folder, { recursive: true }).length === 2);
  broken.destroy();
  await once(broken, 'error');
  expect(await finalize('key', 10)).toEqual({ ok: false, message: 'the upload was not completed' });

  const caches = '_apis/artifactcache/caches';
  const { cacheId } = await (await send('POST', caches, JSON.stringify({ key: 'key', version }))).json();
  for (const range of ['0-1', '3-4'])
    await send('PATCH', `${caches}/${cacheId}`, 'ab', { 'content-range': `bytes ${range}/*` });
  expect((await (await send('POST', `${caches}/${cacheId}`, '{"size":4}')).json()).message).toContain(
    'gap or overlap at byte 2',
  );
  expect(await restore('key')).toBeUndefined();
});

test('a part whose URL has expired, or has not been signed yet, gets a fresh one', async () => {
  const content = randomBytes(PART_BYTES + 5);
  const received = [];
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    if (request.method === 'POST') {
      const urls = [0, 1].slice(JSON.parse(body).from).map((part) => `${url}/${part}`);
      return response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ urls }));
    }
    if (request.url === '/expired') return response.writeHead(403).end();
    received[request.url.slice(1)] = body;
    response.writeHead(200, { etag: request.url }).end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const closed = new AbortController();
  onTestFinished(() => {
    closed.abort();
    server.close().closeAllConnections();
  });

  const link = await CellLink.open({ ...hostIn(scratch()), url }, 'token', closed.signal);
  const archive = {
    bytes: content.length,
    read: (start, length) => [content.subarray(start, start + length)],
  };
  const { etags } = await link.send({ upload: 'u', urls: [`${url}/expired`] }, archive, 60_000);
  expect([etags, Buffer.concat(received).equals(content)]).toEqual([['/0', '/1'], true]);
});

test("a folder's cache keeps scopes apart, lets the first save win, and drops what is idle or damaged", async () => {
  const main = await gatewayOn();
  const [rival, topic] = [
    await gatewayOn(main.cacheDir),
    await gatewayOn(main.cacheDir, { ref: 'refs/heads/topic' }),
  ];
  await fetch(await rival.create('../key'), { method: 'PUT', body: 'second' });
  await main.save('../key', 'first');
  expect(await rival.finalize('../key', 6)).toMatchObject({ ok: false });
  await topic.save('own', 'x');
  expect([String(await topic.restore('../key')), await main.restore('own')]).toEqual(['first', undefined]);

  const kept = join(main.cacheDir, 'acme%2Fapp');
  const [idle, damaged] = readdirSync(kept).map((id) => join(kept, id, 'archive'));
  utimesSync(idle, 0, 0);
  writeFileSync(damaged, 'cut');
  expect([await topic.restore('../key'), readdirSync(kept)]).toEqual([undefined, []]);
});
