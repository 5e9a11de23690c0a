import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { post } from '../../cells/ci/checks/post.ts';
import { afterFailure } from '../../cells/ci/checks/retry.ts';
import { brokenCheck, jobCheck, runCheck } from '../../cells/ci/checks/wording.ts';
import { ForgeRefused, ForgeUnavailable, RateLimited, SecondaryLimit } from '../../forge/errors.ts';
import { gitHub } from '../../forge/github/github.ts';
import { type GitHub, startGitHub } from '../github/stand-in/github.ts';

const RUN = {
  id: '0123456789abcdef',
  number: 7,
  workflow: 'CI',
  file: '.github/workflows/ci.yml',
  event: 'push',
  ref: 'refs/heads/main',
  nodes: [{}],
};
const ended = ({ run = {}, job = {}, report = {} } = {}) =>
  jobCheck(
    { ...RUN, ...run },
    { name: 'build', state: 'completed', conclusion: 'failure', ...job },
    { summary: '', annotations: [], ...report },
  );

test('a name tells events apart, except those that one required check must serve', () => {
  const runs = [
    {},
    { ref: 'refs/tags/v1' },
    ...['pull_request', 'merge_group', 'pull_request_target'].map((event) => ({ event })),
  ];
  expect(runs.map((run) => ended({ run }).name)).toEqual([
    'ci.yml / build (push)',
    'ci.yml / build (tag)',
    'ci.yml / build',
    'ci.yml / build',
    'ci.yml / build (pull_request_target)',
  ]);
});

test('what users have named stays text', () => {
  const hostile = '`` <img src=x> @all\n\n# [a](b) $(id) `';
  const span = '``` `` <img src=x> @all # [a](b) $(id) ` ```';
  const run = { workflow: hostile, ref: hostile, title: hostile };
  const { summary, name } = ended({ run, job: { name: hostile, reason: hostile } });
  expect(summary).toBe(`Run 7 of ${span} for ${span}: ${span}.\n\nFailed: ${span}`);
  expect(name).not.toContain('\n');
  const problems = [{ file: 'f', line: 1, column: 2, message: hostile }];
  expect(brokenCheck({ file: hostile, problems }).summary).toBe(
    `${span} cannot be run.\n\n- ${span.replace(' ', ' f:1:2: ')}`,
  );
});

test('a run has a check of its own only for what no job can say', () => {
  expect(runCheck(RUN, { state: 'group' })).toBeUndefined();
  expect(runCheck(RUN, { state: 'active' })).toMatchObject({ routine: true });
  expect(runCheck({ ...RUN, nodes: [{}, {}] }, { state: 'done' })).toMatchObject({ routine: true });
  const superseded = runCheck(RUN, {
    state: 'done',
    conclusion: 'cancelled',
    reason: 'something newer came',
  });
  expect(superseded).toMatchObject({ conclusion: 'cancelled', title: 'Cancelled: something newer came' });
  expect(superseded.routine).toBeUndefined();
});

test('a check is tried ever more seldom for a week, a primary rate limit does not count against it, and the twelfth secondary one ends it', () => {
  const waits = (error) => {
    const minutes = [];
    for (let [posting, now] = [afterFailure({}, error, 0, 30_000), 0]; posting.turn; ) {
      minutes.push((posting.turn.until - now) / 60_000);
      now = posting.turn.until;
      posting = afterFailure(posting, error, now, 30_000);
    }
    return minutes;
  };
  const outage = waits(new ForgeUnavailable());
  expect(outage.slice(0, 6)).toEqual([0.5, 1, 2, 4, 5, 5]);
  expect(Math.floor(outage.reduce((a, b) => a + b) / 60)).toBe(7 * 24);
  expect(waits(new ForgeRefused(403, '')).at(-1)).toBe(60);
  expect(waits(new SecondaryLimit(0, 60_000))).toHaveLength(11);
  expect(afterFailure({}, new RateLimited(9), 0, 1)).toEqual({
    unsure: true,
    turn: { state: 'waiting', until: 9 },
  });
});

describe('posting', () => {
  let github: GitHub;
  let [repository, sha] = [undefined, ''];
  beforeAll(async () => {
    github = await startGitHub();
    repository = gitHub({ ...github.credentials, now: Date.now })
      .forge(github.install('acme'))
      .checks('acme/app');
    await github.createRepository('acme/app');
    sha = await github.push('acme/app');
  });
  afterAll(() => github.close());

  const send = (externalId, check, known = {}, to = repository) =>
    post(to, sha, { ...check, externalId }, known);
  const posted = (externalId) => github.checks.filter((check) => check.external_id === externalId);

  test('whatever a job reports is made to fit', async () => {
    const annotations = [
      { level: 'error', message: ' ', title: 'é'.repeat(4000), file: '', line: 0, column: 0 },
      { level: 'notice', message: 'backwards', line: 9, endLine: 2, column: 5, endColumn: 1 },
      { level: 'notice', message: 'columns on two lines', line: 1, endLine: 2, column: 5 },
    ];
    await send('fit', ended({ report: { summary: '🐝'.repeat(20_000), annotations } }));
    const [{ output, annotations: taken }] = posted('fit');
    expect(taken).toHaveLength(3);
    expect(output.text).toBe(`${'🐝'.repeat(16_383)}…`);
  });

  test('annotations go 50 a call, and a second try sends only those that are missing', async () => {
    const messages = Array.from({ length: 120 }, (_, n) => `number ${n}`);
    const check = ended({
      report: { annotations: messages.map((message) => ({ level: 'error', message })) },
    });
    github.fault({ kind: 'lost-reply', route: /PATCH/, times: 1 });
    await expect(send('long', check)).rejects.toThrow(ForgeUnavailable);
    await send('long', check, { unsure: true });
    expect(posted('long').map(({ annotations }) => annotations.map(({ message }) => message))).toEqual([
      messages,
    ]);
  });

  test('a check that turns out to be ahead is left there', async () => {
    await send('ahead', ended({ job: { state: 'running' } }));
    await send('ahead', ended({ job: { state: 'queued' } }), { unsure: true });
    expect(posted('ahead')).toMatchObject([{ history: ['in_progress'] }]);
  });

  test('the result is shown even if GitHub refuses what the job wrote', async () => {
    const picky = {
      createCheck: (sha, check) =>
        check.text ? Promise.reject(new ForgeRefused(422, 'no')) : repository.createCheck(sha, check),
    };
    await send('bare', ended({ report: { summary: 'unwelcome' } }), {}, picky);
    expect(posted('bare')).toMatchObject([
      { conclusion: 'failure', output: { summary: expect.stringContaining('refused') } },
    ]);
  });
});
