/** A number from a workflow or a request, however large, either works or is refused with its cause. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Settings } from '../../cells/platform/config/config.ts';
import { submitEvent } from '../../protocol/ci/events.ts';
import { heartbeat } from '../../protocol/ci/runner.ts';
import { finish, team } from '../cells/fixtures.ts';
import { startTestStack, submission, type TestStack } from '../support/stack.ts';

let stack: TestStack;
let tenant: Awaited<ReturnType<typeof team>>;
beforeAll(async () => {
  stack = await startTestStack();
  tenant = await team(stack);
});
afterAll(() => stack.stop());

const jobWith = (keys: string) =>
  `on: push\njobs:\n  build: { runs-on: ubuntu-latest, steps: [{ run: 'true' }], ${keys} }`;

test.for(['1e308', '99999999', `"\${{ fromJSON('1e308') }}"`])(
  'a time-out of %s counts as 24 days, which a record and a timer can hold',
  async (minutes) => {
    const strategy = `strategy: { max-parallel: ${minutes}, matrix: { n: [1] } }`;
    const run = await tenant.start(jobWith(`timeout-minutes: ${minutes}, ${strategy}`));
    const job = await tenant.pool.claim();
    expect(job.timeoutMinutes).toBe(24 * 24 * 60);
    await finish(job);
    expect(await tenant.waitForRun(run)).toMatchObject({ conclusion: 'success' });
  },
);

test.for([
  ['timeout-minutes: -1', /cannot be negative/],
  ['timeout-minutes: .inf', /expected a number, got Infinity/],
  [`timeout-minutes: "\${{ fromJSON('NaN') }}"`, /expected a number, got NaN/],
  ['strategy: { max-parallel: .nan, matrix: { n: [1] } }', /"max-parallel": expected a number, got NaN/],
  ['strategy: { matrix: { n: [{ deep: -.inf }] } }', /cannot be an infinite number or NaN/],
])('%s is refused', async ([keys, reason]) => {
  const { jobs, conclusion } = await tenant.run(jobWith(keys));
  expect([conclusion, jobs[0].reason]).toEqual(['failure', expect.stringMatching(reason)]);
});

test('a line of a log cannot be from a time that no date has', async () => {
  await tenant.start(jobWith('name: late'));
  const job = await tenant.pool.claim();
  const chunk = { sequence: 0, entries: [{ step: 0, at: 1e308, text: 'late' }] };
  await expect(job.lease.call(heartbeat, { chunk })).rejects.toMatchObject({ code: 'invalid' });
  await finish(job);
});

test.for([
  [{ leaseMs: 2 ** 31 }, '24 days'],
  [{ hooks: { timeoutMs: 2 ** 31 } }, '24 days'],
  [{ queueTimeoutMs: 1e308 }, '100 years'],
  [{ hooks: { shelfMs: { push: 1e308 } } }, '100 years'],
])('the setting %j is refused', ([settings, most]) => {
  expect(() => Settings.parse(settings)).toThrow(`it may be ${most} at most`);
});

async function refusalOf(body: string) {
  const headers = { authorization: `Bearer ${tenant.token}`, 'content-type': 'application/json' };
  return (await (await fetch(stack.url + submitEvent.path, { method: 'POST', headers, body })).json()).error;
}

test('a payload with a number that JSON cannot give back is refused', async () => {
  const body = JSON.stringify(submission(jobWith('name: a'), { payload: { size: 'SIZE' } }));
  expect(await refusalOf(body.replace('"SIZE"', '1e999'))).toEqual({
    code: 'invalid',
    message: 'the body has a number that is too large to keep',
  });
});

test('a body that is not JSON is not quoted, since it may be a secret', async () => {
  expect(await refusalOf('{"value": hunter2}')).toEqual({ code: 'invalid', message: 'the body is not JSON' });
  expect((await refusalOf('{"value": "hunter2",}')).message).toBe(
    'the body is not JSON, from line 1 column 21 on',
  );
});
