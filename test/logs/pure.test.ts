import { randomBytes } from 'node:crypto';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { contentsOf, packBlock, packObject, unpackBlock } from '../../cells/ci/logs/format.ts';
import { destinationOf } from '../../protocol/ci/edge.ts';
import { countLines, entriesBetween, numbered, rawText } from '../../protocol/ci/log-lines.ts';
import { ROUTES } from '../../protocol/client/routes.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { LogQueue } from '../../runner/lease/log-queue.ts';
import { mayHoldCommand, parseCommand } from '../../runner/output/command-syntax.ts';
import { random } from '../runner/harness.ts';
import { scratch } from '../support/scratch.ts';

const SEEDS = Array.from({ length: 200 }, (_, seed) => seed * 7919);
const plain = (text: string) => ({ step: 1, at: 0, text });

test('any range of a segment is exactly those lines', () => {
  for (const seed of SEEDS) {
    const { below, text } = random(seed);
    const entries = Array.from({ length: 1 + below(5) }, (_, step) => ({
      ...{ step, at: step, text: text(['a', 'b', '\n'], 8) },
      ...(below(3) === 0 && { unfinished: true as const }),
    }));
    const segment = { after: below(9), entries };
    const after = segment.after + below(countLines(entries));
    const until = after + 1 + below(12);
    expect(numbered({ after, entries: entriesBetween(segment, after, until) })).toEqual(
      numbered(segment).filter(({ number }) => number > after && number <= until),
    );
  }
});

test('output that is not looked at line by line holds no command', () => {
  const passed = SEEDS.map((seed) =>
    random(seed).text(['::a::', '::', ' ', '\t', '\n', 'x', '##[a]'], 6),
  ).filter((text) => !mayHoldCommand(text));
  expect(passed.some((text) => text.includes('::a::'))).toBe(true);
  expect(passed.flatMap((text) => text.split('\n')).filter((line) => parseCommand(line, () => true))).toEqual(
    [],
  );
});

test('a log object is plain gzip, and each block opens alone', async () => {
  const parts = [[plain('a\nb')], [plain('c')]];
  const object = packObject(7, await Promise.all(parts.map(packBlock)));
  expect(String(gunzipSync(object)).endsWith(parts.map((part) => JSON.stringify(part)).join(''))).toBe(true);
  const [, last] = contentsOf('key', object).extents;
  expect(last.after).toBe(9);
  expect(await unpackBlock({ ...last, gzip: object.subarray(last.start, last.end) })).toEqual(parts[1]);
});

test('no route of the API is taken for a page', () => {
  const paths = [...ROUTES.values()].map(({ path }) => path);
  expect(paths.filter((path) => !['api', 'cached-api'].includes(destinationOf(path)))).toEqual([]);
});

describe("the runner's queue", () => {
  function queueIn(folder = scratch(), limits = undefined) {
    const queue = new LogQueue({ folder, onDue() {}, limits });
    onTestFinished(() => queue.discard());
    return queue;
  }

  /** Checks each chunk as the cell and its readers would. */
  async function drain(queue: LogQueue) {
    const chunks = [];
    for (let chunk = await queue.next(); chunk; chunk = await queue.next()) {
      expect([chunk.sequence, await queue.next()]).toEqual([chunks.length, chunk]);
      expect(JSON.stringify(chunk).length).toBeLessThan(LIMITS.requestBytes);
      if ('entries' in chunk) chunks.push(chunk.entries);
      else
        for (const each of chunk.packed)
          chunks.push(await unpackBlock({ ...each, gzip: Buffer.from(each.gzip, 'base64') }));
      queue.acknowledge();
    }
    return numbered({ after: 0, entries: chunks.flat() });
  }

  /** Of 100 KB each, and they hardly compress. */
  const noise = (count: number) =>
    Array.from({ length: count }, () => randomBytes(75_000).toString('base64'));

  test('overlong lines are cut to fit and come out whole, whatever JSON makes of the text', async () => {
    const queue = queueIn();
    const texts = ['\x01'.repeat(500_000), `x${'🐝'.repeat(300_000)}`];
    for (const text of texts) queue.write(plain(text));
    const lines = await drain(queue);
    expect(lines.every(({ text }) => text.isWellFormed())).toBe(true);
    expect(rawText(lines) === `${texts.join('\n')}\n`).toBe(true);
  });

  test('a backlog goes to a file with no name, and its writer never has to wait for the cell', async () => {
    const folder = join(scratch(), 'work');
    const [queue, texts] = [queueIn(folder), noise(120)];
    for (const text of texts) {
      queue.write(plain(text));
      await queue.room();
    }
    expect(readdirSync(folder)).toEqual([]);
    expect((await drain(queue)).map(({ text }) => text).join() === texts.join()).toBe(true);
  });

  test('without a disk, the writer waits and nothing is lost', async () => {
    const blocked = join(scratch(), 'file');
    writeFileSync(blocked, '');
    const [queue, texts] = [queueIn(blocked), noise(120)];
    for (const text of texts) queue.write(plain(text));
    await queue.next();
    expect(queue.full).toBe(true);
    const [lines] = await Promise.all([drain(queue), queue.room()]);
    expect(lines.map(({ text }) => text).join() === texts.join()).toBe(true);
  });

  test.each([
    [{ logBytes: 1 << 20, logLines: 1e9 }, '1 MiB'],
    [{ logBytes: 1e9, logLines: 1000 }, '1000 lines'],
  ])(
    'past %o the log says so once, outside any group, and still shows how steps end',
    async (limits, words) => {
      const queue = queueIn(scratch(), limits);
      queue.write({ ...plain('Build'), kind: 'group' });
      for (let n = 0; n < 3000; n++) queue.write(plain('x'.repeat(1000)));
      for (let n = 0; n < 3000; n++) queue.write({ ...plain('e'.repeat(5000)), kind: 'error' });
      queue.write({ ...plain('failure'), kind: 'end' });
      const lines = await drain(queue);
      const kinds = lines.map(({ kind }) => kind).filter((kind, n, all) => n === 0 || kind !== all[n - 1]);
      expect(kinds).toEqual(['group', undefined, 'endgroup', 'warning', 'error', 'end']);
      expect(lines.filter(({ kind }) => kind === 'warning')).toMatchObject([
        { text: expect.stringContaining(words) },
      ]);
      expect(lines.length).toBeLessThan(1100);
    },
  );
});
