import { describe, expect, test } from 'vitest';
import { numericRunId } from '../../cells/ci/intake/start-runs.ts';
import { review, withheld } from '../../cells/ci/orchestrator/approval.ts';
import { nextAttempt } from '../../cells/ci/orchestrator/rerun.ts';
import { Draft } from '../../cells/ci/runs/draft.ts';
import { nextDeadline, progress } from '../../cells/ci/runs/progress.ts';
import { rootNode } from '../../cells/ci/runs/run.ts';
import { afterFiring, firstDue, rescheduled } from '../../cells/sources/schedules/ticks.ts';
import { grantsFor } from '../../forge/github/grants.ts';
import { originOf } from '../../forge/origin.ts';
import { subjectOf, untrustedUsers, workflowPayload } from '../../forge/payloads.ts';
import { appPermissions } from '../../protocol/ci/github.ts';
import { tickAfter } from '../../workflow/parse/cron.ts';
import { parseWorkflow } from '../../workflow/parse/parse.ts';
import { jobPermissions } from '../../workflow/plan/permissions.ts';
import { matchTrigger } from '../../workflow/plan/trigger.ts';
import { workflow } from '../cells/fixtures.ts';

const DAY = 24 * 3600_000;
const at = Date.parse;

describe('a schedule', () => {
  test.each([
    ['30 5 * * 1-5', undefined, '2027-01-01T05:30Z', '2027-01-04T05:30Z'],
    ['20/15 * * * *', undefined, '2027-01-01T00:21Z', '2027-01-01T00:35Z'],
    ['0 0 * JAN-MAR SUN', undefined, '2027-01-01T00:00Z', '2027-01-03T00:00Z'],
    // As in POSIX, either kind of day will do.
    ['0 0 15 * 0', undefined, '2027-01-11T00:00Z', '2027-01-15T00:00Z'],
    ['0 9 * * *', 'America/New_York', '2027-03-13T15:00Z', '2027-03-14T13:00Z'],
  ])('%s in %s after %s is next due at %s', (cron, timezone, after, next) => {
    expect(tickAfter({ cron, timezone }, at(after))).toBe(at(next));
  });

  test('that can never be due is dropped, and holds up no other', () => {
    const crons = ['0 0 30 2 *', '0 0 * * *', '0 0 * * *'];
    const timers = rescheduled(
      [],
      crons.map((cron) => ({ file: 'a', cron })),
      0,
    );
    expect(timers).toEqual([{ file: 'a', cron: '0 0 * * *', nextAt: DAY }]);
  });

  test('keeps a tick that is due through a push', () => {
    const timer = { file: 'a', cron: '0 0 * * *', nextAt: DAY };
    expect(rescheduled([timer], [{ file: 'a', cron: timer.cron }], DAY + 1)).toEqual([timer]);
  });

  test('fires at most every five minutes, and does not make up for an outage', () => {
    const next = (cron: string, now: number) => afterFiring({ file: 'a', cron, nextAt: 0 }, now)[0].nextAt;
    expect([next('* * * * *', 1000), next('*/5 * * * *', 1000)]).toEqual([300_000, 300_000]);
    expect(next('0 0 * * *', 3.5 * DAY)).toBe(4 * DAY);
  });

  test('is one of at most 100 in its file, and of 25 that a sweep fires, the longest due first', () => {
    const schedule = Array(101).fill({ cron: '0 0 * * *' });
    expect(() => parseWorkflow('a.yml', workflow({ a: {} }, { on: { schedule } }))).toThrow('100 schedules');
    const timers = Array.from({ length: 100 }, (_, n) => ({ file: `${n}`, cron: '', nextAt: 99 - n }));
    expect(firstDue(timers, 50).map(({ nextAt }) => nextAt)).toEqual([...Array(25).keys()]);
    expect(firstDue(timers, 1)).toHaveLength(2);
  });

  test.each([
    [{ cron: '0 0 * * *', timezone: 'Mars/Olympus' }, 'not the name of a time zone'],
    [{ cron: '1/2-3 * * * *' }, 'not a cron expression'],
  ])('of %j is an error of its file', (schedule, message) => {
    expect(() => parseWorkflow('a.yml', workflow({ a: {} }, { on: { schedule: [schedule] } }))).toThrow(
      message,
    );
  });
});

describe("an event's workflows", () => {
  test("differ in `github.run_id`, by which a hook's receiver tells their runs apart", () => {
    const workflows = Array.from({ length: 300 }, (_, n) => `${n}.yml`);
    const ids = workflows.map((file) =>
      numericRunId({ id: 'gh_1', receivedAt: at('2027-01-01'), workflows }, file),
    );
    expect(new Set(ids).size).toBe(300);
  });

  test('share one budget for matching', () => {
    const filtered = parseWorkflow('a.yml', workflow({ a: {} }, { on: { push: { paths: ['src/file'] } } }));
    const event = { event: 'push', payload: {}, ref: 'refs/heads/a', changedFiles: ['src/file'] };
    const budget = { steps: 12 };
    expect(matchTrigger(filtered, event, budget)).toEqual({ matched: true });
    expect(() => matchTrigger(filtered, event, budget)).toThrow('take too long');
  });
});

describe('a run that waits for a maintainer', () => {
  const waiting = {
    ...{ id: 'a'.repeat(16), createdAt: 0, firstCreatedAt: 0, debts: [], nextDebt: 1, nextNode: 1 },
    nodes: [withheld(rootNode([{ id: 'g', name: 'g', cancelInProgress: true }]), 0)],
  };
  const draftAt = (now: number) => new Draft(waiting, { by: '', now, followUpMs: 1 });

  test('joins no group and plans no job, until it expires after 30 days', () => {
    const [early, late] = [draftAt(30 * DAY - 1), draftAt(30 * DAY)];
    expect([progress(early), early.result(), nextDeadline(waiting)]).toEqual([[], waiting, 30 * DAY]);
    expect(() => review(late, true)).toThrow('not waiting');
    progress(late);
    expect(late.root).toMatchObject({ conclusion: 'failure', reason: 'nobody approved it in 30 days' });
  });

  test('asks again in a re-run, unless it was approved', () => {
    const rerunAfter = (approve: boolean) => {
      const draft = draftAt(1);
      review(draft, approve);
      draft.end({ node: 0, leg: 0 }, 'failure');
      return nextAttempt(draft.run, false, 2).nodes[0].legs[0].state;
    };
    expect([rerunAfter(true), rerunAfter(false)]).toEqual(['held', 'approval']);
  });

  test.each([
    ['FIRST_TIME_CONTRIBUTOR', 'maintainer', ['author', 'maintainer']],
    [undefined, 'author', ['author']],
    ['CONTRIBUTOR', 'author', []],
    ['CONTRIBUTOR', 'friend', ['friend']],
  ])(
    'is one whose author is %s and sender %s, if any of %j may not write',
    (author_association, sender, who) => {
      expect(untrustedUsers({ user: { login: 'author' }, author_association }, sender)).toEqual(who);
    },
  );
});

describe('a payload', () => {
  const [a, b] = ['a'.repeat(40), 'b'.repeat(40)];
  const push = { ref: 'refs/tags/v1', before: a, after: a, created: true, deleted: false, commits: [] };

  test('names the commit of an annotated tag, and none for a deleted ref', () => {
    expect(subjectOf('push', { ...push, head_commit: { id: b } })).toMatchObject({ sha: b });
    expect(subjectOf('push', { ...push, deleted: true, head_commit: null })).toMatchObject({ kind: 'none' });
  });

  test('from Dependabot keeps its secrets only where the base repository says what runs', () => {
    const restricted = (event: string) =>
      originOf('a/b', event, { sender: { login: 'dependabot[bot]' } }).restricted;
    expect(['push', 'pull_request', 'pull_request_target'].map(restricted)).toEqual([true, true, false]);
  });

  test('of a merged pull request names the branch that it went into', () => {
    const pull_request = {
      number: 1,
      head: { sha: a },
      base: { ref: 'main' },
      merged: true,
      merge_commit_sha: b,
    };
    expect(subjectOf('pull_request', { pull_request })).toMatchObject({
      kind: 'commit',
      ref: 'refs/heads/main',
      sha: b,
    });
  });

  test('reaches workflows without the lists of files, and with the last commits only if it is still huge', () => {
    const commit = { id: a, message: 'x'.repeat(1000), added: ['file'] };
    const seen = (length: number) =>
      workflowPayload('push', { ...push, head_commit: commit, commits: Array(length).fill(commit) });
    expect(JSON.stringify(seen(30))).not.toContain('added');
    expect([seen(30).commits.length, seen(2000).commits.length]).toEqual([30, 20]);
  });
});

test("the App's manifest has all that a job can ask for, less what its GitHub does not offer", () => {
  const parsed = parseWorkflow('a.yml', workflow({ a: { permissions: 'write-all' } }));
  const asked = grantsFor(jobPermissions([{ workflow: parsed, job: parsed.jobs[0] }]));
  const lacking = (url: string) =>
    Object.keys(asked).filter((name) => appPermissions(url)[name] !== asked[name]);
  expect(lacking('https://github.com')).toEqual(['attestations']);
  expect(lacking('https://git.example.com')).toEqual(['artifact_metadata', 'attestations', 'code_quality']);
});
