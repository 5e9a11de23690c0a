/** What is left of the log of a runner that is lost. */
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { create, NO_WORK, paceOf, review, start, withLog } from '../../cells/ci/jobs/lifecycle.ts';
import { Settings } from '../../cells/platform/config/config.ts';
import { listLogSteps, readLog } from '../../protocol/ci/logs.ts';
import { handBackJob } from '../../protocol/ci/machines.ts';
import { followLog } from '../../protocol/client/follow-log.ts';
import { LogJournal } from '../../runner/lease/log-journal.ts';
import { LogQueue } from '../../runner/lease/log-queue.ts';
import { finish, team, workflow } from '../cells/fixtures.ts';
import { scratch } from '../support/scratch.ts';
import { startTestStack, type TestStack, until } from '../support/stack.ts';
import { objectsOf, textsOf, writerOf } from './fixtures.ts';

const LOST = expect.stringMatching(/^The runner was lost/);

describe("at AWS's default pace", () => {
  const at = { now: 0, settings: Settings.parse({}) };
  const queued = create({ ...NO_WORK, tenant: 'acme', id: 'j', timeoutMs: 1e9, repeatable: true }, at);
  const running = start(queued, { pool: 'p', shard: 0, runner: 'r', claim: 'c' }, at);

  test.for([0, 150_000])('output is held for one heartbeat at most, after %i chunks', (chunks) => {
    const { flushMs, heartbeatMs } = paceOf(withLog(running, { chunks, lines: chunks, bytes: chunks }), at);
    expect(flushMs).toBe(heartbeatMs);
  });

  test('a lapse adds one line to the log, and only once', () => {
    const later = { ...at, now: 600_000, routes: [], graceUntil: 0 };
    const lapsed = review(withLog(running, { chunks: 1, lines: 7, bytes: 70 }), later);
    expect(lapsed.attempts).toMatchObject([{ lost: true, chunks: 1, lines: 8 }]);
    expect(review(lapsed, { ...later, now: 1_200_000 }).attempts).toEqual(lapsed.attempts);
  });
});

describe('the journal', () => {
  function journalled() {
    const folder = scratch();
    const journal = new LogJournal(folder, { url: 'http://127.0.0.1:1', token: 'lease-token' });
    const queue = new LogQueue({ folder, journal, onDue() {} });
    onTestFinished(() => queue.discard());
    const own = () => join(folder, readdirSync(folder)[0]);
    const textsIn = (name) => readFileSync(join(own(), name), 'utf8').trimEnd().split('\n');
    return {
      folder,
      queue,
      own,
      say: (text) => queue.write({ step: 0, at: 0, text }),
      onDisk: () =>
        Object.fromEntries(
          readdirSync(own()).map((name) => [name, textsIn(name).map((line) => JSON.parse(line).text)]),
        ),
    };
  }

  test('holds each chunk under its number, from its first line until the cell has it', async () => {
    const { folder, queue, say, onDisk } = journalled();
    say('one');
    say('two');
    await queue.next();
    say('three');
    expect(onDisk()).toEqual({ 0: ['one', 'two'], 1: ['three'] });
    queue.acknowledge();
    expect(onDisk()).toEqual({ 1: ['three'] });

    for (let n = 0; n < 25; n++) say('x'.repeat(100_000));
    expect(Object.keys(onDisk())).toEqual(['1', '2', '3']);
    while (queue.backlog) {
      await queue.next();
      queue.acknowledge();
    }
    expect(Object.keys(onDisk())).toEqual(['3']);
    expect(await queue.next()).toMatchObject({ sequence: 3, entries: onDisk()[3].map((text) => ({ text })) });
    queue.discard();
    expect(readdirSync(folder)).toEqual([]);
  });

  test('that cannot be written costs the log nothing, and takes up again with the next chunk', async () => {
    const { queue, own, say, onDisk } = journalled();
    say('one');
    await queue.next();
    queue.acknowledge();
    const path = own();
    rmSync(path, { recursive: true });
    writeFileSync(path, 'in the way');
    say('two');
    rmSync(path);
    say('three');
    expect(existsSync(path)).toBe(false);
    expect(await queue.next()).toMatchObject({ entries: [{ text: 'two' }, { text: 'three' }] });
    say('four');
    expect(onDisk()).toEqual({ 2: ['four'] });
  });
});

describe('in a cell', () => {
  let stack: TestStack;
  beforeAll(async () => {
    stack = await startTestStack();
  });
  afterAll(() => stack.stop());

  test.concurrent.for([0, 1, 3])(
    'a lost attempt of %i chunks ends with a line that says so, for every reader',
    async (chunks) => {
      const { pool, client, start, log } = await team(stack);
      await start(workflow({ build: {} }));
      const first = await pool.claim();
      const { job } = first;
      const { send } = writerOf(first);
      const names = ['Set up job', 'Build', 'Test'].slice(0, chunks);
      for (const [step, text] of names.entries()) await send([{ step, at: 1, kind: 'begin', text }]);
      await first.lease.call(handBackJob, {});
      await finish(await pool.claim());

      expect(await textsOf(followLog(client, job, { attempt: 1, follow: false }))).toEqual([...names, LOST]);
      if (chunks > 1) await until(async () => (await objectsOf(stack, job)).join() === '1/whole.gz');
      expect((await log(job, 1)).split('\n')).toEqual([...names, LOST]);
      expect(await client.call(readLog, { job, attempt: 1, from: chunks })).toMatchObject({
        entries: [{ step: Math.max(0, chunks - 1), kind: 'error', text: LOST }],
        next: chunks + 1,
        complete: true,
      });
      expect((await client.call(readLog, { job, attempt: 1, from: chunks + 1 })).entries).toEqual([]);
      const { steps } = await client.call(listLogSteps, { job, attempt: 1 });
      expect(steps.at(-1)?.until).toBe(chunks ? chunks + 1 : undefined);
      expect(await log(job, 2)).toBe('');
    },
  );
});
