import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runAgent } from '../../runner/agent.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/until.ts';
import { hostIn, isAlive, repository } from './harness.ts';
import { HANG_UP, refusal, scriptedCell } from './scripted-cell.ts';

const QUICK = { leaseMs: 60_000, heartbeatMs: 20, flushMs: 5 };
const SUCCESS = { outcome: { conclusion: 'success' } };
const HANG = [{ run: 'echo "pid $$"; exec sleep 600' }, { if: 'always()', run: 'echo tidied-$((1))' }];
const say = (log, text) => log.write({ step: 0, at: 0, text });
const pidIn = (cell) => /^pid (\d+)$/m.exec(cell.log())?.[1];

function startAgent({ url }, options = {}) {
  const [stop, drain] = [new AbortController(), new AbortController()];
  const events = [];
  const host = hostIn(scratch(), options);
  const done = runAgent({
    once: true,
    ...options,
    ...host,
    url,
    token: 'runner-token',
    signal: stop.signal,
    drain: drain.signal,
    onEvent: (event) => events.push(event),
  });
  const ends = () => events.filter(({ type }) => type === 'completed' || type === 'abandoned');
  return { done, stop, drain, events, ends, home: host.env.HOME };
}

test('a short job costs a poll, a claim and a completion, and the signature is reused', async () => {
  const cell = await scriptedCell([{}, {}]);
  const execute = async ({ log, assignment }) => {
    say(log, `token ${assignment.leaseToken}`);
    return SUCCESS;
  };
  const agent = startAgent(cell, { once: false, execute });
  await until(() => cell.of('queue').length === 3);
  agent.drain.abort();
  await agent.done;

  expect(cell.calls.map(({ name }) => name).join(' ')).toBe(
    'poll queue claim complete queue claim complete queue',
  );
  expect(cell.of('complete')[1]).toMatchObject({
    headers: { authorization: 'Bearer lease-token-1' },
    body: { ...SUCCESS, chunk: { sequence: 0, entries: [{ text: 'token undefined' }] } },
  });
  expect(cell.of('queue')[0].headers['x-signature']).toBe('signed');
  expect(cell.of('queue')[0].headers.authorization).toBeUndefined();
});

test('an empty answer to a poll is no offer, and no fault', async () => {
  const cell = await scriptedCell([{}], { queue: ({ nth }) => (nth === 1 ? Buffer.alloc(0) : undefined) });
  await startAgent(cell, { execute: async () => SUCCESS }).done;
  expect(cell.calls.map(({ name }) => name).join(' ')).toBe('poll queue queue claim complete');
});

test('a refused token ends the agent with a clear error', async () => {
  const cell = await scriptedCell([], { poll: () => refusal('unauthenticated') });
  await expect(startAgent(cell).done).rejects.toThrow(`${cell.url} refused the runner's token`);
});

test('every call is repeated through a fault, a claim with the same id and a chunk unchanged', async () => {
  const first =
    (fault) =>
    ({ nth }) =>
      nth === 1 ? fault : undefined;
  const cell = await scriptedCell([{ pace: QUICK }], {
    poll: first(HANG_UP),
    queue: first(refusal('forbidden')),
    claim: ({ nth }) => [{ claimed: false, reason: 'taken' }, HANG_UP][nth - 1],
    heartbeat: first(refusal('unavailable')),
    complete: first(HANG_UP),
  });
  const execute = async ({ log }) => {
    say(log, 'one');
    await until(() => cell.of('heartbeat').length > 0);
    say(log, 'two');
    return SUCCESS;
  };
  await startAgent(cell, { execute }).done;

  expect(cell.of('poll')).toHaveLength(3);
  const [refused, lost, repeated] = cell.of('claim').map(({ body }) => body.claimId);
  expect(repeated).toBe(lost);
  expect(refused).not.toBe(lost);
  expect(cell.of('heartbeat')[1].body).toEqual(cell.of('heartbeat')[0].body);
  expect(cell.of('complete')[1].body).toEqual(cell.of('complete')[0].body);
  expect(cell.log()).toBe('one\ntwo');
});

test('a revoked job is killed after one refusal, and the agent takes new work', async () => {
  const cell = await scriptedCell([{ steps: HANG, pace: QUICK }, {}], {
    heartbeat: () => (pidIn(cell) ? refusal('revoked') : undefined),
  });
  const agent = startAgent(cell, { once: false });
  await until(() => agent.ends().length === 2);
  agent.stop.abort();
  await agent.done;

  expect(agent.ends()).toMatchObject([{ type: 'abandoned', reason: 'it is revoked' }, { type: 'completed' }]);
  expect(isAlive(pidIn(cell))).toBe(false);
  expect(cell.of('heartbeat').filter(({ body }) => /"pid \d/.test(JSON.stringify(body)))).toHaveLength(1);
  expect(cell.of('complete')).toMatchObject([{ headers: { authorization: 'Bearer lease-token-1' } }]);
});

test.for([
  ['the cell', 'a newer run took its place'],
  ['a signal', 'the runner was stopped'],
])('a job cancelled by %s tidies up and reports', async ([cause, reason]) => {
  const cell = await scriptedCell([{ steps: HANG, pace: QUICK }], {
    heartbeat: () => (cause === 'the cell' && pidIn(cell) ? { pace: QUICK, cancel: reason } : undefined),
  });
  const agent = startAgent(cell);
  await until(() => pidIn(cell));
  if (cause === 'a signal') agent.stop.abort();
  await agent.done;
  expect(cell.of('complete')[0].body.outcome).toEqual({ conclusion: 'cancelled', reason });
  expect(cell.log()).toContain('tidied-1');
});

test('a draining agent finishes its job and takes no other', async () => {
  const cell = await scriptedCell([{}, {}]);
  const execute = async ({ cancel }) => {
    agent.drain.abort();
    return { outcome: { conclusion: cancel.aborted ? 'cancelled' : 'success' } };
  };
  const agent = startAgent(cell, { once: false, execute });
  await agent.done;
  expect(agent.ends()).toMatchObject([SUCCESS]);
});

test('a job works on through an outage longer than its lease, and reports afterwards', async () => {
  let down = true;
  const outage = () => (down ? HANG_UP : undefined);
  const cell = await scriptedCell([{ pace: { ...QUICK, leaseMs: 1 } }], {
    heartbeat: outage,
    complete: outage,
  });
  const execute = async ({ kill }) => {
    await until(() => cell.of('heartbeat').length > 3);
    down = false;
    return { outcome: { conclusion: kill.aborted ? 'failure' : 'success' } };
  };
  const agent = startAgent(cell, { execute });
  await agent.done;
  expect(agent.ends()).toMatchObject([SUCCESS]);
});

test('an exclusive job that cannot renew is killed, and reports nothing', async () => {
  let shortened = false;
  const cell = await scriptedCell([{ steps: HANG, pace: QUICK, exclusive: true }], {
    heartbeat() {
      if (shortened) return new Promise(() => {});
      shortened = Boolean(pidIn(cell));
      return { pace: shortened ? { ...QUICK, leaseMs: 200 } : QUICK };
    },
  });
  const agent = startAgent(cell);
  await agent.done;
  expect(agent.ends()).toMatchObject([
    { type: 'abandoned', reason: expect.stringContaining('concurrency group') },
  ]);
  expect(isAlive(pidIn(cell))).toBe(false);
  expect(cell.of('complete')).toEqual([]);
});

test('a step that outruns the cell goes on, and none of its output is lost', async () => {
  const opened = Promise.withResolvers();
  const steps = [{ run: 'yes $(printf %0999d 0) | head -n 20000; touch "$TEST_FOLDER/finished"' }];
  const cell = await scriptedCell([{ steps }], { heartbeat: () => opened.promise });
  const agent = startAgent(cell);
  await until(() => existsSync(join(agent.home, 'finished')));
  opened.resolve();
  await agent.done;
  expect(cell.log().match(/^0{999}$/gm)).toHaveLength(20_000);
});

test.for([
  [
    'an executor that throws',
    () => Promise.reject(new Error('disk full')),
    'the runner broke down: disk full',
  ],
  ['a result that is refused', async () => SUCCESS, "the cell refused the job's result: it is too-large"],
])('%s still ends the job', async ([, execute, reason]) => {
  const cell = await scriptedCell([{}], {
    complete: ({ body }) => (body.outcome.conclusion === 'success' ? refusal('too-large') : undefined),
  });
  const agent = startAgent(cell, { execute });
  await agent.done;
  expect(agent.ends()).toMatchObject([{ outcome: { conclusion: 'failure', reason } }]);
});

test("a snapshot's parts are joined in order, with fresh URLs after one fails", async () => {
  const snapshot = repository(scratch(), { file: 'from-the-snapshot' }).snapshot();
  const cell = await scriptedCell(
    [{ snapshot, steps: [{ uses: 'actions/checkout@v5' }, { run: 'cat file' }] }],
    {
      snapshot: () => ({ downloadUrls: [`${cell.url}/head`, `${cell.url}/tail`] }),
      head: () => snapshot.pack.subarray(0, 50),
      tail: ({ nth }) => (nth === 1 ? refusal('forbidden') : snapshot.pack.subarray(50)),
    },
  );
  await startAgent(cell).done;
  expect(cell.log()).toContain('from-the-snapshot');
  expect(cell.of('snapshot')).toHaveLength(2);
});

test('HTTPS_PROXY is used for a cell elsewhere, and not for one on loopback', async () => {
  const tunnels = [];
  const proxy = createServer().on('connect', (request, socket) => {
    tunnels.push(request.url);
    socket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const address = `http://127.0.0.1:${proxy.address().port}`;
  const env = { HTTPS_PROXY: address, HTTP_PROXY: address };

  await startAgent(await scriptedCell([{}]), { env, execute: async () => SUCCESS }).done;
  expect(tunnels).toEqual([]);

  // An address that the runner does not exempt, but that stays on this machine should the proxy be bypassed.
  const agent = startAgent({ url: `https://127.0.0.2:${proxy.address().port}` }, { env });
  await until(() => agent.events.some(({ type }) => type === 'retrying'));
  agent.stop.abort();
  await agent.done;
  expect(tunnels[0]).toBe(`127.0.0.2:${proxy.address().port}`);
});

test('heartbeats carry no log before it is due, since each chunk is a write to S3', async () => {
  const cell = await scriptedCell([{ pace: { ...QUICK, flushMs: 600_000 } }]);
  const execute = async ({ log }) => {
    say(log, 'held back');
    await until(() => cell.of('heartbeat').length >= 3);
    return SUCCESS;
  };
  await startAgent(cell, { execute }).done;

  expect(cell.of('heartbeat').filter(({ body }) => body.chunk)).toEqual([]);
  expect(cell.log()).toContain('held back');
});
