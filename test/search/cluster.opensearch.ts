/** What is particular to OpenSearch. A proxy before the real node sees each call, and can answer in its place. */
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { SQSClient } from '@aws-sdk/client-sqs';
import { Sha256 } from '@smithy/core/checksum';
import { SignatureV4 } from '@smithy/signature-v4';
import { pick, range } from 'es-toolkit';
import { expect, onTestFinished, test } from 'vitest';
import { IndexDamaged } from '../../cells/search/engine.ts';
import { openSearchEngine } from '../../cells/search/opensearch/opensearch-engine.ts';
import { closeServer, listenOnLoopback } from '../../local/core/loopback.ts';
import { documentOf, findAll, idOf, signal } from './engines.ts';

const NODE = process.env.WAGGLE_TEST_OPENSEARCH;
const AWS = {
  region: 'eu-west-1',
  credentials: { accessKeyId: 'key', secretAccessKey: 'secret', sessionToken: 'a/b+=' },
};
const INDEX = { tenant: 'acme', id: 'one', segments: [] };

async function direct(method: string, path: string, body?: object) {
  const headers = { 'content-type': 'application/json' };
  return (await fetch(NODE + path, { method, headers, body: JSON.stringify(body) })).json();
}

/** With one index. Each of `faults` answers one call whose path has that ending. */
async function startEngine({ name = `c${randomUUID().slice(0, 8)}`, signed = false } = {}) {
  const [calls, faults] = [[], []];
  const proxy = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const body = await text(request);
    calls.push({ method, url: new URL(url, `http://${headers.host}`), headers, body });
    if (faults[0] && url.split('?')[0].endsWith(faults[0].path)) return faults.shift().answer(response);
    const answer = await fetch(NODE + url, {
      method,
      headers: pick(headers, ['content-type']),
      body: body || undefined,
    });
    response.writeHead(answer.status).end(await answer.text());
  });
  const url = await listenOnLoopback(proxy);
  onTestFinished(() => closeServer(proxy));
  const config = { name, key: { kms: randomUUID() }, git: { openSearch: { url, signed } } };
  const engine = openSearchEngine({ config, queues: { client: new SQSClient(AWS) } });
  await engine.create(INDEX, signal);
  return { engine, calls, faults, stored: calls.at(-1).url.pathname.slice(1) };
}

const answering = (path, status, body) => ({
  path,
  answer: (response) => response.writeHead(status).end(JSON.stringify(body)),
});
const failedItem = (status, type) =>
  answering('_bulk', 200, { items: [{ create: { status, error: { type, reason: 'why' } } }] });

test('the script that starts the node passes shellcheck', () => {
  expect(execFileSync('shellcheck', ['scripts/with-opensearch.sh'], { encoding: 'utf8' })).toBe('');
});

test("documents spread over the shards by their blob's id", async () => {
  const { engine, stored } = await startEngine();
  const documents = range(40).flatMap((n) =>
    ['', ':C'].map((language) => ({ ...documentOf(n), id: idOf(n) + language })),
  );
  await engine.add(INDEX, documents, signal);
  const { hits } = await direct('POST', `/${stored}/_search`, { size: 100, explain: true });
  const shards = Map.groupBy(hits.hits, ({ _shard }) => _shard)
    .values()
    .toArray();
  const blobs = shards.map((held) => new Set(held.map(({ _id }) => _id.slice(0, 40))).size);
  expect([shards.length, blobs[0] + blobs[1]]).toEqual([2, 40]);
});

test("pruning deletes only the cell's own indexes, also where another deployment's cell has its name", async () => {
  const [own, other] = [await startEngine({ name: 'a' }), await startEngine({ name: 'a' })];
  const asked = [];
  await own.engine.prune(async (index) => !asked.push(index), signal);
  expect(asked).toEqual([{ tenant: 'acme', id: 'one' }]);
  expect((await direct('GET', `/${own.stored}`)).status).toBe(404);
  expect(await findAll(other.engine, INDEX)).toEqual([]);
});

test('each call to Amazon is signed as it arrives, with its body and its query', async () => {
  const { engine, calls } = await startEngine({ signed: true });
  await engine.add(INDEX, [documentOf(1, 'a')], signal);
  expect(await findAll(engine, INDEX, { query: 'a' })).toEqual([idOf(1)]);
  await engine.read(INDEX, [idOf(1)], signal);
  await engine.prune(async () => false, signal);

  const signer = new SignatureV4({ ...AWS, service: 'es', sha256: Sha256 });
  for (const { method, url, headers, body } of calls) {
    const request = { method, path: url.pathname, query: Object.fromEntries(url.searchParams), body };
    const signingDate = new Date(headers['x-amz-date'].replace(/(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'));
    const again = await signer.sign(
      { ...request, headers: pick(headers, ['host', 'content-type']) },
      { signingDate },
    );
    expect(headers).toMatchObject(again.headers);
  }
  expect(calls).toHaveLength(8);
});

test("a refused signature is reported without the session's token", async () => {
  const { engine, faults } = await startEngine({ signed: true });
  faults.push(
    answering('_search', 403, { message: 'The signature does not match.\n\nx-amz-security-token:a/b+=' }),
  );
  await expect(findAll(engine, INDEX)).rejects.toThrow(/status 403.*does not match\.$/);
});

test('a busy cluster, a rejected item and a lost connection are tried again', async () => {
  const { engine, faults } = await startEngine();
  faults.push(answering('_bulk', 429, {}), failedItem(429, 'rejected_execution_exception'));
  faults.push({ path: '_refresh', answer: (response) => response.destroy() });
  faults.push(answering('_refresh', 200, { _shards: { failed: 1 } }));
  await engine.add(INDEX, [documentOf(1, 'a')], signal);
  expect([faults, await findAll(engine, INDEX)]).toEqual([[], [idOf(1)]]);
});

test('a deleted document is no longer found, although the removal then failed', async () => {
  const { engine, faults } = await startEngine();
  await engine.add(INDEX, [documentOf(1, 'a')], signal);
  faults.push(answering('_refresh', 400, {}));
  await expect(engine.remove(INDEX, [idOf(1)], signal)).rejects.toThrow('status 400');
  expect(await findAll(engine, INDEX)).toEqual([]);
});

test('a cluster that stays busy fails the call after four tries, and its index is not called damaged', async () => {
  const { engine, faults } = await startEngine();
  faults.push(...range(5).map(() => answering('_search', 503, {})));
  await expect(findAll(engine, INDEX)).rejects.toMatchObject({ name: 'OpenSearchFailed' });
  expect(faults).toHaveLength(1);
});

test('an item that is refused fails the write, with the reason', async () => {
  const { engine, stored } = await startEngine();
  await expect(engine.add(INDEX, [{ ...documentOf(1), terms: {} }], signal)).rejects.toThrow(
    'mapper_parsing_exception',
  );
  await direct('PUT', `/${stored}/_settings`, { 'index.blocks.write': true });
  await expect(engine.add(INDEX, [documentOf(2)], signal)).rejects.toThrow('cluster_block_exception');
});

test('a caller who gives up closes the connection of a search that has no answer', async () => {
  const { engine, faults } = await startEngine();
  const [caller, closed] = [new AbortController(), Promise.withResolvers()];
  faults.push({
    path: '_search',
    answer(response) {
      response.on('close', closed.resolve);
      caller.abort(new Error('too late'));
    },
  });
  await expect(Array.fromAsync(engine.find(INDEX, {}, caller.signal))).rejects.toThrow('too late');
  await closed.promise;
});

test('an index that is closed, or whose shards no node has, is damaged', async () => {
  const { engine, stored } = await startEngine();
  const uses = [() => findAll(engine, INDEX), () => engine.read(INDEX, [idOf(1)], signal)];
  await direct('POST', `/${stored}/_close`);
  for (const use of uses) await expect(use()).rejects.toThrow(IndexDamaged);

  await direct('DELETE', `/${stored}`);
  const settings = { 'index.routing.allocation.require._name': 'no-such-node' };
  await direct('PUT', `/${stored}?wait_for_active_shards=0`, {
    settings,
    mappings: { properties: { id: { type: 'keyword' } } },
  });
  await Promise.all(uses.map((use) => expect(use()).rejects.toThrow(IndexDamaged)));
  await engine.prune(async () => false, signal);
});
