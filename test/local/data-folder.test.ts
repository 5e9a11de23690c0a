/** The folder's own parts, in this thread. `data-folder.slow.ts` goes through `waggle up`. */
import { randomBytes } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { refusalOf } from '../../local/data/data-dir.ts';
import { DataFolder } from '../../local/data/folder.ts';
import { takeLock } from '../../local/data/lock.ts';
import { serve } from '../../local/emulators/services.ts';
import { openStorage } from '../../local/emulators/storage.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/until.ts';
import { DAMAGE } from './fixtures.ts';

const PLACE = { bucket: 'runs', key: 'tenants/a/log' };
const MESSAGES = 20;

async function start(dataDir) {
  const data = new DataFolder(dataDir);
  mkdirSync(data.path, { recursive: true });
  const storage = await openStorage({ folder: data.path, layout: data.open().layout });
  data.adoptStore();
  const key = data.keep('a.key', () => randomBytes(32));
  data.keep('a.token', () => randomBytes(32).toString('hex'));
  return { ...storage, data, key, [Symbol.asyncDispose]: storage.close };
}

/** A folder as a stop leaves it, and a copy of it from before, which is how a kill leaves it. */
async function filled() {
  const [stopped, killed] = [scratch(), scratch()];
  await using running = await start(stopped);
  running.data.writeTokens({ tenant: 'tenant', runners: ['runner'] });
  running.buckets.create(PLACE.bucket);
  await running.buckets.put(PLACE, [Buffer.from('the content')], { headers: {} });
  running.queues.create('runs', { fifo: false, visibilitySeconds: 30 });
  for (let n = 0; n < MESSAGES; n++) running.queues.send('runs', [{ body: `message ${n}`, delayedUntil: 0 }]);
  await running.flushed();
  cpSync(stopped, killed, { recursive: true });
  return { stopped, killed, key: running.key };
}

function change(path, edit) {
  const bytes = edit(readFileSync(path));
  if (bytes) writeFileSync(path, bytes);
  else rmSync(path);
}

const refusal = (dataDir) => start(dataDir).then(({ close }) => close(), refusalOf);
const acceptLoss = async (dataDir) =>
  writeFileSync(/create the empty file (.*)/.exec(await refusal(dataDir))[1], '');
const objectFile = (dataDir) => `store/objects/${readdirSync(join(dataDir, 'cell/store/objects'))[0]}`;

async function expectWhole(dataDir, key) {
  await using running = await start(dataDir);
  expect(running.key).toEqual(key);
  expect(running.queues.depth('runs').visible).toBe(MESSAGES);
  expect(String(await running.buckets.read(running.buckets.find(PLACE), 0, 11).toArray())).toBe(
    'the content',
  );
}

describe.each(Object.entries(DAMAGE))('a file that is %s', (_, damage) => {
  test('is refused by its name, and the folder opens whole once it is restored', async () => {
    const { stopped, killed, key } = await filled();
    const files = [
      'identity.json',
      'a.key',
      'a.token',
      'tokens.json',
      'store/acknowledged',
      'store/store.db',
    ];
    const paths = [
      ...[...files, objectFile(stopped)].map((file) => [stopped, file]),
      [killed, 'store/store.db-wal'],
    ];
    for (const [dataDir, file] of paths) {
      const path = join(dataDir, 'cell', file);
      const intact = readFileSync(path);
      change(path, damage);
      const said = await refusal(dataDir);
      expect(said, file).toContain(path);
      expect(said).toContain('Restore');
      writeFileSync(path, intact);
    }
    await expectWhole(stopped, key);
    await expectWhole(killed, key);
  });
});

test.each([
  ['a record', 'store/store.db', 'message 7', 'massage 7'],
  ["the folder's name", 'identity.json', /"local./, '"local-'],
  ['a token', 'tokens.json', '"runner"', '"runned"'],
])('one changed letter in %s is noticed', async (_, file, before, after) => {
  const { stopped } = await filled();
  const path = join(stopped, 'cell', file);
  change(path, (bytes) => Buffer.from(bytes.toString('latin1').replace(before, after), 'latin1'));
  expect(await refusal(stopped)).toContain(path);
});

test('a store that is gone altogether is not made anew', async () => {
  const { stopped } = await filled();
  rmSync(join(stopped, 'cell/store'), { recursive: true });
  expect(await refusal(stopped)).toContain('store.db is missing');
});

test('what a crash leaves in mid-write is no damage, and is cleared away', async () => {
  const { killed, key } = await filled();
  const orphan = join(killed, 'cell/store/objects', '0'.repeat(32));
  writeFileSync(orphan, 'half an upload');
  writeFileSync(join(killed, 'cell/identity.json.draft'), '{"na');
  change(join(killed, 'cell/store/store.db-wal'), (log) => Buffer.concat([log, randomBytes(6000)]));
  await expectWhole(killed, key);
  expect(existsSync(orphan)).toBe(false);
});

test('the remedies that refusals name work', async () => {
  const { stopped, key } = await filled();
  const at = (file) => join(stopped, 'cell', file);
  rmSync(at('a.token'));
  expect(await refusal(stopped)).toContain('delete it and any entry for it in identity.json');
  change(at('identity.json'), (json) => String(json).replace(/"a\.token".*/, ''));
  rmSync(at('store/acknowledged'));
  await acceptLoss(stopped);
  await expectWhole(stopped, key);
  await expectWhole(stopped, key);
});

test('a loss that the user accepts is listed, the rest opens, and the next loss is refused again', async () => {
  const { killed, key } = await filled();
  const at = (file) => join(killed, 'cell', file);
  const [object, log] = [objectFile(killed), 'store/store.db-wal'];
  rmSync(at(object));
  change(at(log), (bytes) => bytes.subarray(0, -1));
  await acceptLoss(killed);
  for (const _ of ['the start that accepts it', 'the next']) {
    await using running = await start(killed);
    expect([running.key, running.buckets.find(PLACE)]).toEqual([key, undefined]);
    expect(running.queues.depth('runs').visible).toBe(MESSAGES - 1);
  }
  expect(readFileSync(at('lost.txt'), 'utf8').trim().split('\n')).toEqual([
    expect.stringContaining(`${at(log)} has lost the last 1 of`),
    expect.stringContaining(`${at(object)}, which holds runs/${PLACE.key}, is missing`),
  ]);
  rmSync(at('store/acknowledged'));
  expect(await refusal(killed)).toContain('acknowledged is missing');
});

test('an identity.json from before the upgrade does not cost the store', async () => {
  const { stopped, key } = await filled();
  const path = join(stopped, 'cell/identity.json');
  const intact = readFileSync(path);
  writeFileSync(path, JSON.stringify({ name: JSON.parse(intact).name, accessKeys: {} }));
  expect(await refusal(stopped)).toContain(`${path} is older than the data`);
  writeFileSync(path, intact);
  await expectWhole(stopped, key);
});

test('a folder of 0.1.0 needs its keys, and can do without a token', () => {
  const data = new DataFolder(scratch());
  mkdirSync(data.path);
  const write = (file, content) => writeFileSync(join(data.path, file), content);
  write('identity.json', JSON.stringify({ name: 'local0123abcd', accessKeys: {} }));
  write('a.port', '4771');
  write('router.key', randomBytes(32));
  expect(() => data.open()).toThrow('a.key is missing');
  write('a.key', randomBytes(32));
  expect(data.open().layout).toBe('0.1.0');
});

test('a garbled lock file still locks', () => {
  const file = join(scratch(), 'lock');
  writeFileSync(file, randomBytes(5000));
  using lock = takeLock(file);
  expect([Boolean(lock), takeLock(file)]).toEqual([true, undefined]);
});

describe('flushing', () => {
  async function spyOnFlushes(method) {
    await using handle = await open(import.meta.filename);
    const spy = vi.spyOn(Object.getPrototypeOf(handle), method);
    onTestFinished(() => spy.mockRestore());
    return spy;
  }
  const put = (storage, key) =>
    serve(
      storage,
      's3',
      { method: 'PUT', path: `/runs/${key}`, query: new Map(), headers: {}, body: [] },
      AbortSignal.any([]),
    );
  const send = (storage) => {
    const body = [Buffer.from('{"QueueUrl":"runs","MessageBody":"a"}')];
    return serve(
      storage,
      'sqs',
      { headers: { 'x-amz-target': 'AmazonSQS.SendMessage' }, body },
      AbortSignal.any([]),
    );
  };

  test('no write is acknowledged before its flush, and those that wait share the next', async () => {
    await using storage = await start((await filled()).stopped);
    const disk = Promise.withResolvers();
    const flushes = (await spyOnFlushes('datasync')).mockReturnValue(disk.promise);
    const answered = vi.fn();
    const replies = Array.from({ length: 10 }, () => send(storage).then(answered));
    await until(() => storage.queues.depth('runs').visible === MESSAGES + 10);
    await new Promise(setImmediate);
    expect(answered).not.toHaveBeenCalled();
    disk.resolve();
    await Promise.all(replies);
    expect(answered.mock.calls.map(([{ status }]) => status)).toEqual(Array(10).fill(200));
    expect(flushes.mock.calls.length).toBeLessThanOrEqual(2);
  });

  test('an object whose file cannot be flushed is not stored', async () => {
    await using storage = await start((await filled()).stopped);
    (await spyOnFlushes('sync')).mockRejectedValueOnce(Object.assign(new Error('full'), { code: 'ENOSPC' }));
    expect((await put(storage, 'new')).status).toBe(503);
    expect(storage.buckets.find({ ...PLACE, key: 'new' })).toBeUndefined();
    expect((await put(storage, 'new')).status).toBe(200);
  });

  test("after a failed flush of the store's log, nothing more is acknowledged", async () => {
    await using storage = await start((await filled()).stopped);
    (await spyOnFlushes('datasync')).mockRejectedValueOnce(new Error('EIO'));
    expect([(await send(storage)).status, (await send(storage)).status]).toEqual([500, 500]);
  });
});
