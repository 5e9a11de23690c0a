/** Logs through the real runner, the command line, a lost runner and a move. */
import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { handBackJob } from '../../protocol/ci/machines.ts';
import { followLog } from '../../protocol/client/follow-log.ts';
import { finish, team, workflow } from '../cells/fixtures.ts';
import { sandbox } from '../cli/sandbox.ts';
import { belongings, startTestDeployment } from '../router/fixtures.ts';
import { startTestStack, until } from '../support/stack.ts';
import { objectsOf, textsOf, writerOf } from './fixtures.ts';

test('a line of 10 MB, invalid UTF-8 and a progress bar reach the command line', async () => {
  await using stack = await startTestStack({ settings: { leaseMs: 120_000 } });
  const { token, pool, start, waitForRun } = await team(stack);
  const box = sandbox();
  const launch = { env: { WAGGLE_URL: stack.url, WAGGLE_TOKEN: token, WAGGLE_RUNNER_TOKEN: pool.token } };
  const waggle = async (args: string) => (await box.waggle(args.split(' '), launch)).stdout;
  const steps = [
    { name: 'Long', run: "head -c 10000000 /dev/zero | tr '\\0' x; echo; echo after" },
    { name: 'Behind', background: true, run: 'until [ -e go ]; do sleep 0.01; done; echo meanwhile; rm go' },
    {
      name: 'Odd',
      run: "touch go; while [ -e go ]; do sleep 0.01; done; printf 'bad \\377\\376 bytes\\n1%%\\r2%%\\r\\ndone\\033]0;title\\a\\n'; exit 3",
    },
  ];
  const run = await start(workflow({ a: { steps } }));
  const [{ id: job }] = (await waitForRun(run, ({ jobs }) => jobs[0]?.state === 'queued')).jobs;
  const [ofJob, ofRun] = await Promise.all([
    waggle(`logs -f ${job} --json`),
    waggle(`logs -f ${run} --json`),
    waggle('runner --once'),
  ]);

  const lines = ofJob
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(lines.every(({ number }, n) => number === n + 1)).toBe(true);
  expect(lines.at(-1)).toMatchObject({ job, attempt: 1, kind: 'end' });
  expect(ofRun === ofJob).toBe(true);

  const [raw, failed, retention] = await Promise.all([
    waggle(`logs ${job} --raw`),
    waggle(`logs ${run} --failed`),
    waggle('log-retention 7'),
  ]);
  expect(raw.includes(`\n${'x'.repeat(10_000_000)}\nafter\n`)).toBe(true);
  expect(raw).toContain('\nbad \uFFFD\uFFFD bytes\n1%\n2%\ndone\u001b]0;title');
  expect(failed).toMatch(new RegExp(`^a ${job}\n▸ Odd\n.*\n {2}done\n.*step ended: failure\n$`, 's'));
  expect(raw).toContain('\n[Behind] meanwhile\n');
  expect(failed).not.toContain('meanwhile');
  expect(retention).toBe('Logs are kept for 7 days\n');
  expect(await box.waggle(['logs', 'nonsense'], launch)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('not the id'),
  });
});

test("a lost runner's log is compacted and stays readable, and a follower goes on to the next attempt", async () => {
  await using stack = await startTestStack({ settings: { leaseMs: 6000 } });
  const { client, pool, start, log } = await team(stack);
  await start(workflow({ a: {} }));
  const lost = await pool.claim();
  const { say } = writerOf(lost);
  await say('last');
  await say('words');
  const follower = followLog(client, lost.job);
  const { value: first } = await follower.next();
  const rest = Array.fromAsync(follower);

  const next = await pool.claim();
  await writerOf(next).say('again');
  await finish(next);
  const seen = [first, ...(await rest)].flatMap(({ attempt, lines }) =>
    lines.map(({ number, text }) => `${attempt}:${number} ${text}`),
  );
  expect(seen).toEqual([
    '1:1 last',
    '1:2 words',
    expect.stringMatching(/^1:3 The runner was lost/),
    '2:1 again',
  ]);
  await until(async () => (await objectsOf(stack, lost.job)).join() === '1/whole.gz,2/0.gz');
  expect([await log(lost.job, 1), await log(lost.job)]).toEqual([
    expect.stringMatching(/^last\nwords\nThe runner was lost/),
    'again',
  ]);
});

test("a follower that was held up while its job's runner was lost still gets the next attempt", async () => {
  await using stack = await startTestStack({ settings: { leaseMs: 600_000, streams: { lastsMs: 1 } } });
  const { client, pool, start } = await team(stack);
  await start(workflow({ a: {} }));
  const lost = await pool.claim();
  const streaming = Promise.withResolvers();
  const follower = followLog(client, lost.job, { onState: streaming.resolve });
  const first = follower.next();
  expect(await streaming.promise).toBe('streaming');
  await writerOf(lost).say('last words');
  await first;

  // As behind a pager, nobody takes the follower's lines meanwhile.
  await lost.lease.call(handBackJob, {});
  const next = await pool.claim();
  await writerOf(next).say('again');
  await finish(next);
  expect(await textsOf(follower)).toEqual([expect.stringMatching(/^The runner was lost/), 'again']);
});

test('logs follow a move: a large compacted one, and one that ends meanwhile', async () => {
  await using waggle = await startTestDeployment();
  const { client, start, flow, a } = await waggle.team('acme');
  await start(flow({ large: {}, late: {} }));
  const [large, late] = [await a.claim(), await a.claim()];
  const [noisy, quiet] = [writerOf(large), writerOf(late)];
  for (let n = 0; n < 16; n++)
    await noisy.send([{ step: 0, at: 1, text: randomBytes(760_000).toString('base64') }], true);
  await finish(large);
  await until(async () => (await objectsOf(waggle.cell('a'), large.job)).join() === '1/whole.gz');

  await quiet.say('before');
  const follower = followLog(client, late.job);
  await follower.next();
  await waggle.switchTo('acme', 'b');
  await quiet.say('during');
  await finish(late);
  await waggle.moveEnded('acme');
  await until(async () => (await belongings(waggle.cell('a'), 'acme')).length === 0);

  expect(await textsOf(follower)).toEqual(['during']);
  expect((await textsOf(followLog(client, large.job))).join() === noisy.said.join()).toBe(true);
  await until(async () => (await objectsOf(waggle.cell('b'), late.job)).join() === '1/whole.gz');
  expect(await textsOf(followLog(client, late.job))).toEqual(['before', 'during']);
});
