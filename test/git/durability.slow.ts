/** Two instances on one repository, with failing calls and damaged disks. */
import { randomBytes } from 'node:crypto';
import {
  chmodSync,
  globSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { gitBucket } from '../../cells/git/core/bucket.ts';
import { listHistory } from '../../cells/git/history.ts';
import { sweepEntry } from '../../cells/git/log/announce.ts';
import { appendFence } from '../../cells/git/log/fence.ts';
import { entryKey } from '../../cells/git/log/stored.ts';
import { MINUTE_MS } from '../../protocol/core/time.ts';
import { pushOf, request, startStorage, update } from '../support/git-store.ts';

const storage = await startStorage();
const clone = storage.clone();
afterAll(() => storage.stop());

const MAIN = 'refs/heads/main';
const outage = () => Object.assign(new Error('injected'), { name: 'TimeoutError' });

async function seeded(instance, files = undefined) {
  const [repository, base] = [await storage.repository(), clone.commit(files)];
  await instance.store.push(repository, pushOf(clone, 'main', undefined, base));
  await instance.store.idle();
  return { repository, base };
}

/** Reads every object, as a clone would. */
async function mainOf({ store }, repository) {
  await using copy = await store.open(repository);
  await copy.git(['fsck', '--strict']);
  return (await copy.git(['rev-parse', MAIN])).toString().trim();
}

test('a small push takes three calls with its advertisement, and its own instance downloads nothing', async () => {
  const a = storage.instance();
  const { repository, base } = await seeded(a);
  const push = pushOf(clone, 'main', base, clone.commit(undefined, base));
  a.calls.length = 0;
  await a.store.readRefs(repository);
  await a.store.push(repository, push);
  expect(a.calls).toEqual(['Query', 'PutObject', 'PutItem']);
  await mainOf(a, repository);
  expect(a.calls).not.toContain('GetObject');
});

test('a push builds on what another instance has just taken', async () => {
  const [a, b] = [storage.instance(), storage.instance()];
  const { repository, base } = await seeded(a);
  const text = randomBytes(2000).toString('hex');
  const two = clone.commit({ text }, base);
  const three = clone.commit({ text: `${text}!` }, two);
  await b.store.push(repository, pushOf(clone, 'topic', undefined, two));
  const onTop = request([update('main', base, three)], clone.pack(three, `^${two}`));
  expect((await a.store.push(repository, onTop)).sequence).toBe(3);
  expect((await b.store.push(repository, request([update('copy', undefined, three)]))).sequence).toBe(4);
  expect(await mainOf(b, repository)).toBe(three);
});

test('racers on two instances have one winner for each ref, share entries, and leave no pack of a loser', async () => {
  const instances = [storage.instance(), storage.instance()];
  const { repository, base } = await seeded(instances[0]);
  const pushes = Array.from({ length: 12 }, (_, n) => {
    const tip = clone.commit(undefined, base);
    return n < 6 ? pushOf(clone, 'main', base, tip) : pushOf(clone, `own-${n}`, undefined, tip);
  });
  // No entry is written until all have been checked and uploaded.
  const allUploaded = Promise.withResolvers();
  let uploads = 0;
  for (const instance of instances) {
    instance.intercept = async ({ name }, send) => {
      if (name === 'PutItem') await allUploaded.promise;
      const reply = await send();
      if (name === 'PutObject' && ++uploads === pushes.length) setTimeout(allUploaded.resolve, 50);
      return reply;
    };
  }
  const outcomes = await Promise.all(pushes.map((push, n) => instances[n % 2].store.push(repository, push)));
  const winners = pushes.filter((_, n) => !outcomes[n].results[0].refusal);
  expect(winners.slice(1)).toEqual(pushes.slice(6));
  expect(await mainOf(instances[1], repository)).toBe(winners[0].updates[0].after);
  expect(new Set(outcomes.flatMap(({ sequence }) => sequence ?? [])).size).toBeLessThan(winners.length);
  expect(await storage.filesOf(repository)).toHaveLength(1 + winners.length);
});

test.each(['before it lands', 'after it has landed'])(
  'whichever call of a push fails %s, the push is whole or absent, and can be repeated',
  async (when) => {
    const other = storage.instance();
    const { repository, base } = await seeded(other);
    let [tip, failures] = [base, 0];
    for (const isFatal of [true, false]) {
      for (let failing = 0, hasFailed = true; hasFailed; failing++) {
        const [victim, before, next] = [storage.instance(), tip, clone.commit(undefined, tip)];
        const push = () => pushOf(clone, 'main', before, next, { id: next });
        let calls = 0;
        victim.intercept = async ({ name }, send) => {
          const call = name === 'GetObject' ? -1 : calls++;
          if (call === failing && when !== 'before it lands') await send();
          if (call === failing || (isFatal && call > failing)) throw outage();
          return send();
        };
        const outcome = await victim.store.push(repository, push()).catch(() => undefined);
        hasFailed = calls > failing;
        failures += Number(hasFailed);
        await victim.store.close();

        const { refs } = await other.store.readRefs(repository);
        expect(outcome ? [next] : [before, next]).toContain(refs.get(MAIN));
        expect(outcome?.results[0].refusal).toBeUndefined();
        expect((await other.store.push(repository, push())).results).toEqual([{ ref: MAIN }]);
        const { updates } = await listHistory(storage.cell, repository, { limit: 2 });
        expect(updates.map(({ after }) => after)).toEqual([next, before]);
        tip = next;
      }
    }
    expect(failures).toBeGreaterThanOrEqual(8);
    expect((await other.store.verify(repository)).problems).toEqual([]);
  },
);

test('a queue that fails delays no other, and alone gets the push again from the sweeper', async () => {
  const a = storage.instance();
  const sent = [];
  let broken = 'hooks';
  a.intercept = ({ name, input }, send) => {
    if (name !== 'SendMessageBatch') return send();
    const queue = input.QueueUrl.split('-').at(-1);
    if (queue === broken) throw outage();
    sent.push([queue, JSON.parse(input.Entries[0].MessageBody).sequence]);
    return send();
  };
  const { repository } = await seeded(a);
  expect(sent.splice(0).sort()).toEqual(['pulls', 'search', 'triggers'].map((queue) => [queue, 1]));
  broken = undefined;
  for (let sweeps = 0; sweeps < 2; sweeps++) {
    storage.time.aheadMs += MINUTE_MS;
    await sweepEntry(a.cell, repository, 1);
  }
  expect(sent).toEqual([['hooks', 1]]);
});

const cached = ({ dir }, pattern) => globSync(join(dir, pattern))[0];

function flipByte(path) {
  const bytes = readFileSync(path);
  bytes[bytes.length >> 1] ^= 1;
  chmodSync(path, 0o600);
  writeFileSync(path, bytes);
}

const DAMAGE = {
  nothing: ({ dir }) => rmSync(dir, { recursive: true }),
  'a pack with a wrong byte': (instance) => flipByte(cached(instance, 'objects/*/pack/*.pack')),
  'half a pack': (instance) => truncateSync(cached(instance, 'objects/*/pack/*.pack'), 100),
  'no index': (instance) => rmSync(cached(instance, 'objects/*/pack/*.idx')),
  'wrong refs': (instance) =>
    writeFileSync(cached(instance, 'work/*/packed-refs'), `${'f'.repeat(40)} ${MAIN}\n`),
};

test.each(Object.keys(DAMAGE))(
  'a disk with %s is repaired, while the instance runs and after a restart',
  async (damage) => {
    const running = storage.instance();
    const { repository, base } = await seeded(running, { file: randomBytes(5000) });
    await mainOf(running, repository);
    DAMAGE[damage](running);
    expect(await mainOf(running, repository)).toBe(base);
    DAMAGE[damage](running);
    expect(await mainOf(storage.instance({ dir: running.dir }), repository)).toBe(base);
  },
);

test('a restart reuses the packs on its disk, and catches up with what it has missed', async () => {
  const [a, b] = [storage.instance(), storage.instance()];
  const { repository, base } = await seeded(a);
  const next = clone.commit(undefined, base);
  await b.store.push(repository, pushOf(clone, 'main', base, next));
  const restarted = storage.instance({ dir: a.dir });
  expect(await mainOf(restarted, repository)).toBe(next);
  expect(restarted.calls.filter((name) => name === 'GetObject')).toHaveLength(1);
  expect(globSync(join(a.dir, 'objects/*'))).toHaveLength(1);
});

test('damage that leaves no trace on a file is repaired once git has met it', async () => {
  const a = storage.instance();
  const { repository, base } = await seeded(a, { file: randomBytes(5000) });
  const pack = () => cached(a, 'objects/*/pack/*.pack');
  utimesSync(pack(), 1000, 1000);
  await mainOf(a, repository);
  flipByte(pack());
  utimesSync(pack(), 1000, 1000);
  await expect(mainOf(a, repository)).rejects.toThrow('git fsck');
  expect(await mainOf(a, repository)).toBe(base);
});

test('a push cannot rely on an object that only this disk holds', async () => {
  const a = storage.instance();
  const { repository, base } = await seeded(a);
  const [stray, refused] = [clone.commit(undefined, base), clone.commit(undefined, base)];
  await a.store.push(
    repository,
    request([update('refs/pull/1/head', undefined, refused)], clone.pack(refused)),
  );
  {
    await using copy = await a.store.open(repository);
    await copy.git(['unpack-objects'], { input: clone.pack(stray) });
  }
  for (const parent of [stray, refused]) {
    const child = clone.commit(undefined, parent);
    const onTop = await a.store.push(
      repository,
      request([update('main', base, child)], clone.pack(child, `^${parent}`)),
    );
    const direct = await a.store.push(repository, request([update('main', base, parent)]));
    expect([onTop.unpackError, direct.results[0].refusal]).toEqual(
      Array(2).fill(expect.stringContaining('missing necessary objects')),
    );
  }
});

test('refs that the table no longer has, as after a restore, are dropped from the cache', async () => {
  const a = storage.instance();
  const { repository, base } = await seeded(a);
  await a.store.push(repository, pushOf(clone, 'main', base, clone.commit(undefined, base)));
  await a.store.idle();
  await storage.cell.table.raw.delete(entryKey(repository, 2));
  expect(await mainOf(a, repository)).toBe(base);
});

test('the disk keeps to its limit, but for what is being read', async () => {
  const a = storage.instance({ settings: { cacheBytes: 50_000 } });
  const fill = () => seeded(a, { file: randomBytes(20_000) });
  const first = await fill();
  const held = await a.store.open(first.repository);
  const second = await fill();
  for (let more = 0; more < 3; more++) await fill();
  await held.git(['fsck']);
  await held[Symbol.asyncDispose]();
  const packs = globSync(join(a.dir, 'objects/*/pack/*'));
  expect(packs.reduce((bytes, path) => bytes + statSync(path).size, 0)).toBeLessThan(50_000);
  expect(await mainOf(a, second.repository)).toBe(second.base);
});

test('verification names a pack that is damaged or missing in the bucket, whatever is cached', async () => {
  const a = storage.instance();
  const { repository } = await seeded(a);
  const [key] = await storage.filesOf(repository);
  const bytes = await a.cell.gitObjects.read(key);
  await a.cell.gitObjects.put(key, bytes.fill(1, 40, 41));
  expect((await a.store.verify(repository)).problems).toEqual([
    expect.stringContaining('its hash is not the one'),
  ]);
  await gitBucket(a.cell).deleteMany([key]);
  expect((await a.store.verify(repository)).problems).toEqual([expect.stringContaining('is missing')]);
});

test('a push that a fence overtakes is forwarded with its pack, and commits here once the gate is open again', async () => {
  const forwarded = [];
  const gate = {
    pass: async () => 'open',
    async forward(_repository, { packFile }) {
      forwarded.push(readFileSync(packFile));
      return { sequence: 99, results: [] };
    },
  };
  const a = storage.instance({ gate });
  const { repository, base } = await seeded(a);
  const next = clone.commit(undefined, base);
  gate.pass = async () => 'moved';
  expect(await appendFence(storage.cell, repository)).toBe(2);
  expect((await a.store.push(repository, pushOf(clone, 'main', base, next))).sequence).toBe(99);
  expect(forwarded).toEqual([clone.pack(next, `^${base}`)]);
  expect(await mainOf(a, repository)).toBe(base);
  gate.pass = async () => 'open';
  expect((await a.store.push(repository, pushOf(clone, 'main', base, next))).sequence).toBe(3);
});
