/** The contract of `cells/search/engine.ts`. `npm run test:opensearch` runs this file on that engine too. */
import { randomBytes } from 'node:crypto';
import { range } from 'es-toolkit';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { SegmentFiles } from '../../cells/search/core/segment-files.ts';
import { Threads } from '../../cells/search/core/threads.ts';
import { EmbeddedEngine } from '../../cells/search/embedded/engine.ts';
import { type Engine, IndexDamaged } from '../../cells/search/engine.ts';
import { SEARCH_THREAD } from '../../cells/search/instance/code-search.ts';
import { openSearchEngine } from '../../cells/search/opensearch/opensearch-engine.ts';
import { startGitHost } from '../support/git-service.ts';
import { seeded } from '../support/seeded.ts';
import { cellOf, documentOf, findAll, idOf, signal } from './engines.ts';

const cleanup = new AsyncDisposableStack();
let engine: Engine;
let made = 0;

beforeAll(async () => {
  const { stack, folder } = cleanup.use(await startGitHost({ functions: ['api'] }));
  const cell = cellOf(stack);
  const [files, threads] = [
    new SegmentFiles(cell, folder().dir),
    new Threads(SEARCH_THREAD, { size: 1, perTenant: 1 }),
  ];
  for (const part of [files, threads]) cleanup.defer(() => part.close());
  engine = openSearchEngine(cell) ?? new EmbeddedEngine(files, threads);
});
afterAll(() => cleanup.disposeAsync());

/** It keeps the segments, as the engine's caller does. */
async function newIndex(documents = [], { tenant = 'acme', id = `i${++made}` } = {}) {
  const index = { tenant, id, segments: [] };
  await engine.create({ tenant, id }, signal);
  const handle = {
    index,
    async add(added) {
      index.segments = await engine.add(index, added, signal);
    },
    async remove(ids) {
      index.segments = await engine.remove(index, ids, signal);
    },
    find: (query?, among?) => findAll(engine, index, { query, among }),
    read: async (ids) =>
      Object.fromEntries(
        (await engine.read(index, ids, signal)).map(({ id, content }) => [id, Buffer.from(content)]),
      ),
    async compact() {
      for (let next = index.segments; next; next = await engine.compact(index, signal)) index.segments = next;
    },
  };
  await handle.add(documents);
  return handle;
}

const idsOf = (...names) => names.map(idOf).sort();

test('an empty index has nothing, and takes changes of nothing', async () => {
  const { find, read, remove } = await newIndex();
  await remove([]);
  await remove([idOf('absent')]);
  expect([await find(), await find('abc'), await read([idOf('absent')]), await read([])]).toEqual([
    [],
    [],
    {},
    {},
  ]);
});

test('a term is matched whole, and as no operator or number', async () => {
  const terms = [
    'a',
    'ab',
    'abc',
    'and',
    'or',
    'not',
    'near',
    '0',
    '00',
    '1e3',
    '1000',
    'x'.repeat(300),
    'x'.repeat(301),
  ];
  const { find } = await newIndex(terms.map((term) => documentOf(term, term)));
  for (const term of terms) expect(await find(term)).toEqual(idsOf(term));
});

test('a document without terms is found only by a selection without a query', async () => {
  const { find } = await newIndex([documentOf('bare'), documentOf('other', 'abc')]);
  expect([await find(), await find('abc')]).toEqual([idsOf('bare', 'other'), idsOf('other')]);
});

test('`among` narrows a selection, and an empty one selects nothing', async () => {
  const { find } = await newIndex([documentOf(1, 'a'), documentOf(2, 'a'), documentOf(3, 'b')]);
  expect(await find('a', idsOf(2, 3, 'absent'))).toEqual(idsOf(2));
  expect(await find(undefined, idsOf(2, 3))).toEqual(idsOf(2, 3));
  expect([await find('a', []), await find(undefined, [])]).toEqual([[], []]);
});

test('one blob is a document for each language that it is parsed as', async () => {
  const ids = ['', ':C', ':C#', ':C++'].map((language) => idOf('blob') + language);
  const { find, read, remove } = await newIndex(
    ids.map((id) => ({ id, terms: 'a', content: Buffer.from(id) })),
  );
  await remove([ids[1]]);
  const left = ids.toSpliced(1, 1);
  expect(await find('a')).toEqual(left);
  expect(await find('a', [ids[3]])).toEqual([ids[3]]);
  expect(await read(ids)).toEqual(Object.fromEntries(left.map((id) => [id, Buffer.from(id)])));
});

test('content comes back byte for byte, however much is added at once', async () => {
  const contents = [Buffer.alloc(0), Buffer.from(range(256)), ...range(12).map(() => randomBytes(1024 ** 2))];
  const { read } = await newIndex(contents.map((content, n) => documentOf(n, 'a', content)));
  const stored = await read(contents.map((_, n) => idOf(n)));
  expect(contents.map((content, n) => content.equals(stored[idOf(n)]))).not.toContain(false);
});

test('every change can be repeated, and what was removed can come back', async () => {
  const documents = [documentOf(1, 'a'), documentOf(2, 'a')];
  const { index, add, find, remove } = await newIndex(documents);
  await engine.create(index, signal);
  await add([...documents, documentOf(3, 'a')]);
  expect(await find('a')).toEqual(idsOf(1, 2, 3));
  await remove(idsOf(1));
  await remove(idsOf(1));
  expect(await find('a')).toEqual(idsOf(2, 3));
  await add(documents);
  expect(await find('a')).toEqual(idsOf(1, 2, 3));
});

test("neither another tenant's documents nor another index's are found, read or removed", async () => {
  const own = await newIndex([documentOf('both', 'a'), documentOf('own', 'a')], { id: 'apart' });
  for (const name of [{ tenant: 'acme-2', id: 'apart' }, { id: 'apart2' }]) {
    const other = await newIndex([documentOf('both', 'a')], name);
    expect([await other.find('a'), await other.read(idsOf('own'))]).toEqual([idsOf('both'), {}]);
    await other.remove(idsOf('both', 'own'));
  }
  expect(await own.find('a')).toEqual(idsOf('both', 'own'));
});

test('more than 10,000 documents are found, each once, and 10,000 are chosen or removed at once', async () => {
  const documents = range(12_000).map((n) => documentOf(n, 'a'));
  const ids = documents.map(({ id }) => id);
  const { find, remove } = await newIndex(documents);
  expect(await find('a')).toEqual(ids.toSorted());
  expect(await find('a', ids.slice(0, 10_000))).toEqual(ids.slice(0, 10_000).sort());
  await remove(ids.slice(0, 10_000));
  expect(await find()).toEqual(ids.slice(10_000).sort());
});

test('a query may have 500 terms, and 20 levels', async () => {
  const terms = range(500).map((n) => `t${n}`);
  const { find } = await newIndex([
    documentOf('all', terms.join(' ')),
    documentOf('last', 't499'),
    documentOf('none', 'x'),
  ]);
  expect(await find({ and: terms })).toEqual(idsOf('all'));
  expect(await find({ or: terms }, range(9999).map(idOf).concat(idOf('last')))).toEqual(idsOf('last'));
  const deep = range(20).reduce(
    (inner, n) => (n % 2 ? { and: [`t${n}`, inner] } : { or: [`absent${n}`, inner] }),
    't499',
  );
  expect(await find(deep)).toEqual(idsOf('all'));
});

test('random queries select what a plain scan does, through random changes and upkeep', async () => {
  const below = seeded(21);
  const term = () => `t${below(12)}`;
  const query = (depth) =>
    depth === 0 || below(4) === 0
      ? term()
      : { [below(2) ? 'and' : 'or']: range(1 + below(3)).map(() => query(depth - 1)) };
  const holds = (terms, part) =>
    typeof part === 'string'
      ? terms.includes(part)
      : (part.and?.every((inner) => holds(terms, inner)) ?? part.or.some((inner) => holds(terms, inner)));
  const documents = range(200).map((n) => documentOf(n, [...new Set(range(below(8)).map(term))].join(' ')));
  const some = () => documents.filter(() => below(5) === 0);

  const { add, compact, find, remove } = await newIndex();
  const present = new Set();
  for (let round = 0; round < 12; round++) {
    const [added, removed] = [some(), below(2) ? some() : []];
    await add(added);
    await remove(removed.map(({ id }) => id));
    if (below(3) === 0) await compact();
    for (const document of added) present.add(document);
    for (const document of removed) present.delete(document);
    for (const asked of range(8).map(() => query(3))) {
      const expected = [...present].filter(({ terms }) => holds(terms.split(' '), asked)).map(({ id }) => id);
      expect(await find(asked), JSON.stringify(asked)).toEqual(expected.sort());
    }
  }
});

test('pruning keeps the indexes that are in use', async () => {
  const { index, find } = await newIndex([documentOf(1, 'a')]);
  await engine.prune(async ({ tenant, id }) => tenant === index.tenant && id === index.id, signal);
  expect(await find('a')).toEqual(idsOf(1));
});

test('an index whose data is lost is called damaged, and a write does not hide that', async () => {
  const { index, add, find, read, remove } = await newIndex([documentOf(1, 'a')]);
  // An engine's data is either where it prunes, or in its segments.
  await engine.prune(async () => false, signal);
  index.segments = index.segments.map((segment) => ({ ...segment, name: `${segment.name}-lost` }));
  for (const use of [
    () => add([documentOf(2, 'a')]),
    () => remove(idsOf(1)),
    () => read(idsOf(1)),
    () => find('a'),
  ])
    await expect(use()).rejects.toThrow(IndexDamaged);
});

test("a call that has been given up fails with the caller's reason", async () => {
  const { index } = await newIndex([documentOf(1, 'a')]);
  const given = AbortSignal.abort(new Error('too late'));
  await expect(Array.fromAsync(engine.find(index, {}, given))).rejects.toThrow('too late');
  await expect(engine.add(index, [documentOf(2, 'a')], given)).rejects.toThrow('too late');
});
