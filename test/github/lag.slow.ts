/** GitHub's API may be behind its webhooks. That loses no run and no schedule, and leaves nothing wrong cached. */
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { admitEvent } from '../../cells/ci/intake/events.ts';
import { storeDelivery } from '../../cells/ci/intake/github-deliveries.ts';
import { alone } from '../../cells/platform/runtime/turns.ts';
import { forgetRepository, readDefaultBranch } from '../../cells/sources/schedules/default-branches.ts';
import { handleTrigger } from '../../cells/sources/worker.ts';
import { workflow } from '../cells/fixtures.ts';
import { until } from '../support/until.ts';
import { type Connected, FOLDER, filesOf, idle, startConnected } from './fixtures.ts';

let world: Connected;
let github: Connected['github'];

beforeAll(async () => {
  world = await startConnected({ cells: { a: { settings: { cacheMs: 100 } } } });
  github = world.github;
});
afterAll(() => world.stop());

const LAGS = "GitHub's API does not show";
const nightly = (day: number) => filesOf({ nightly: idle({ schedule: [{ cron: `0 0 ${day} 2 *` }] }) });
const scanOf = (team) => readDefaultBranch(world.connect(), team.name, github.repository(team.repo).id);
const cronsOf = async (team) => (await scanOf(team))?.timers.map(({ cron }) => cron);

/** The event waits while the API lags, and then starts its runs. */
async function runsAfter(team, event: string, catchUp: () => void) {
  expect((await team.waiting(event)).reason).toContain(LAGS);
  catchUp();
  return team.runsOf(event);
}

describe.concurrent('a push', () => {
  test.for([
    ['anything of its commit', {}],
    ['its folder of workflows', { route: /contents/ }],
    ['the text of a workflow', { route: /blobs/ }],
    ['the commit before a new branch', { route: /commits/ }],
    ['its diff', { route: /compare|trees/ }],
    ['its repository', { hidden: true }],
  ])('waits while the API does not show %s', async ([, lag]) => {
    const team = await world.team({ README: '' });
    const catchUp = await github.lag(team.repo, lag);
    const files = filesOf({ ci: idle('push'), docs: idle({ push: { paths: ['docs/**'] } }) });
    const sha = await github.push(team.repo, { branch: 'topic', files });
    expect(await runsAfter(team, 'push', catchUp)).toMatchObject([{ sha, file: `${FOLDER}/ci.yml` }]);
  });

  test('that is the first of its repository waits through the 409s, and its schedule is found', async () => {
    const team = await world.team();
    const catchUp = await github.lag(team.repo);
    await github.push(team.repo, { files: { ...filesOf({ ci: idle('push') }), ...nightly(1) } });
    expect(await runsAfter(team, 'push', catchUp)).toHaveLength(1);
    expect(await cronsOf(team)).toEqual(['0 0 1 2 *']);
  });

  test('of a commit that has no workflows does not wait', async () => {
    const team = await world.team({ '.github/CODEOWNERS': '' });
    await github.push(team.repo);
    expect((await team.outcome('push')).reason).toBe('refs/heads/main has no workflow to run');
  });

  /** It is stored in the cell, and the trigger is not told: only the test, or a redelivery, tries it. */
  async function untried(team) {
    github.installations.get(team.installation).suspended = true;
    const sha = await github.push(team.repo, { branch: 'topic' });
    github.installations.get(team.installation).suspended = false;
    const [id, receivedAt, cell] = [randomUUID(), Date.now(), world.connect()];
    const payload = { ...team.latest('push').payload, after: sha, head_commit: { id: sha } };
    await storeDelivery(cell, team.name, { id, event: 'push', receivedAt, body: JSON.stringify(payload) });
    vi.spyOn(cell.queues, 'send').mockResolvedValue();
    const event = `gh_${id}`;
    await admitEvent(cell, team.name, {
      id: event,
      receivedAt,
      cause: { kind: 'delivery', delivery: id, event: 'push' },
    });
    return {
      sha,
      task: { kind: 'event', tenant: team.name, event },
      redeliver: () => github.deliver('push', payload, id),
    };
  }

  async function pushedBefore() {
    const team = await world.team(filesOf({ ci: idle('push') }));
    await github.push(team.repo, { branch: 'topic' });
    await Promise.all([team.outcome('push'), until(() => scanOf(team))]);
    return team;
  }

  test('fails after about four minutes, and Redeliver then starts its run, once', async () => {
    const team = await pushedBefore();
    const catchUp = await github.lag(team.repo);
    const { sha, task, redeliver } = await untried(team);
    expect((await world.hurry(task)).seconds).toEqual([1, 2, 4, 8, 16, 32, 64, 128]);
    expect((await team.waitForEvent(task.event)).reason).toBe(
      `failed: ${LAGS} commit ${sha}. Press Redeliver on GitHub to try again`,
    );

    catchUp();
    await Promise.all([redeliver(), redeliver()]);
    const { runs } = await until(
      () => team.waitForEvent(task.event),
      ({ runs }) => runs.length,
    );
    expect(await team.waitForRun(runs[0])).toMatchObject({ sha });
    await world.hurry(task);
    expect([(await team.waitForEvent(task.event)).runs, (await team.runs()).length]).toEqual([runs, 2]);
  });

  test('that has waited long for something else still waits for its commit', async () => {
    const team = await pushedBefore();
    await github.lag(team.repo);
    expect((await world.hurry({ ...(await untried(team)).task, polls: 50 })).seconds).toHaveLength(8);
  });

  // By itself, since it sets GitHub's clock.
  test('waits ever longer for a secondary rate limit, and fails at the twelfth', {
    concurrent: false,
  }, async () => {
    const team = await pushedBefore();
    const { task } = await untried(team);
    github.fault({ kind: 'secondary-limit', installation: team.installation, route: /contents/ });
    await world.hurry(task, { skipsTime: true });
    const times = github.requests
      .filter(
        (each) =>
          each.installation === team.installation && each.status === 403 && /contents/.test(each.route),
      )
      .map(({ at }) => at);
    const least = [1, 2, 4, 8, 16, 32, 60, 60, 60, 60, 60];
    expect(least.map((minutes, n) => Math.min(minutes, (times[n + 1] - times[n]) / 60_000))).toEqual(least);
    expect(times).toHaveLength(12);
    expect((await team.waitForEvent(task.event)).reason).toMatch(/^failed: .*rate limit.*Redeliver/);
  });
});

describe.concurrent('the scan for schedules', () => {
  test("reads a push's commit while the branch still shows an earlier one, as does the next event", async () => {
    const team = await world.team({ ...nightly(1), ...filesOf({ talk: idle('issue_comment') }) });
    await until(() => scanOf(team));
    await github.lag(team.repo, { route: /git\/ref/ });
    let sha = '';
    for (const day of [2, 3]) {
      sha = await github.push(team.repo, { files: nightly(day) });
      await team.outcome('push');
      expect(await cronsOf(team)).toEqual([`0 0 ${day} 2 *`]);
    }
    await github.announce(team.repo, 'ada', 'issue_comment', { action: 'created' });
    expect(await team.runsOf('issue_comment')).toMatchObject([{ sha }]);
    expect(await cronsOf(team)).toEqual(['0 0 3 2 *']);
  });

  test('is not set back by an earlier push that is delivered late, but is by a forced push', async () => {
    const team = await world.team(nightly(1));
    const earlier = await github.push(team.repo, { files: nightly(2) });
    const { payload } = team.latest('push');
    await github.push(team.repo, { files: nightly(3) });
    await team.outcome('push');
    await github.deliver('push', payload);
    await team.outcome('push');
    expect(await cronsOf(team)).toEqual(['0 0 3 2 *']);

    await github.lag(team.repo, { route: /git\/ref/ });
    await github.push(team.repo, { from: earlier });
    await team.outcome('push');
    expect(await cronsOf(team)).toEqual(['0 0 2 2 *']);
  });

  test('looks once more for a repository that the API does not show', async () => {
    const team = await world.team(nightly(1));
    await until(() => scanOf(team));
    const cell = world.connect();
    const send = vi.spyOn(cell.queues, 'send').mockResolvedValue();
    const catchUp = await github.lag(team.repo, { hidden: true });
    const task = {
      kind: 'survey',
      tenant: team.name,
      installation: team.installation,
      repository: team.repo,
    };
    await handleTrigger(cell, task, alone);
    const [[, [{ message, delaySeconds }]]] = send.mock.calls;
    await handleTrigger(cell, message, alone);
    expect([delaySeconds, send.mock.calls.length]).toEqual([300, 1]);

    catchUp();
    await forgetRepository(cell, team.name, github.repository(team.repo).id);
    await handleTrigger(cell, message, alone);
    expect(await cronsOf(team)).toEqual(['0 0 1 2 *']);
  });
});

describe.concurrent('an event waits for the API to show', () => {
  test('its pull request', async () => {
    const team = await world.team(filesOf({ pr: idle('pull_request') }));
    await github.push(team.repo, { branch: 'topic' });
    const catchUp = await github.lag(team.repo);
    const pull = await github.openPullRequest(team.repo, { branch: 'topic' });
    expect(await runsAfter(team, 'pull_request', catchUp)).toMatchObject([{ sha: pull.mergeCommit }]);
  });

  test("its pull request's new head, whose files the filters need", async () => {
    const paths = { paths: ['docs/**'] };
    const team = await world.team(filesOf({ pr: idle({ pull_request: paths, pull_request_target: paths }) }));
    await github.push(team.repo, { branch: 'topic', files: { code: '' } });
    const pull = await github.openPullRequest(team.repo, { branch: 'topic' });
    await Promise.all([team.outcome('pull_request'), team.outcome('pull_request_target')]);
    const catchUp = await github.lag(team.repo);
    await github.push(team.repo, { branch: 'topic', files: { 'docs/a': '' } });
    await team.waiting('pull_request_target');
    expect(await runsAfter(team, 'pull_request', catchUp)).toMatchObject([{ sha: pull.mergeCommit }]);
    expect(await team.runsOf('pull_request_target')).toHaveLength(1);
  });

  test("the message of its pull request's head, which may skip it", async () => {
    const team = await world.team(filesOf({ pr: idle('pull_request') }));
    const catchUp = await github.lag(team.repo, { route: /\/commits\/\{ref\}$/ });
    await github.push(team.repo, { branch: 'topic', message: '[skip ci]' });
    await github.openPullRequest(team.repo, { branch: 'topic' });
    expect(await runsAfter(team, 'pull_request', catchUp)).toEqual([]);
  });

  test.for([
    ['release', { action: 'published', release: { tag_name: 'v1', draft: false } }],
    ['create', { ref: 'v1', ref_type: 'tag' }],
  ])('the tag of its %s', async ([event, about]) => {
    const team = await world.team(filesOf({ any: idle(event) }));
    const catchUp = await github.lag(team.repo);
    const sha = await github.push(team.repo, { tag: 'v1' });
    await github.announce(team.repo, 'ada', event, about);
    expect(await runsAfter(team, event, catchUp)).toMatchObject([{ sha, ref: 'refs/tags/v1' }]);
  });

  test.for([
    ['tag', {}, 'which was not found'],
    ['file', { route: /contents/ }, LAGS],
  ])('the %s of a workflow that it calls', async ([, lag, reason]) => {
    const team = await world.team();
    const shared = `${team.name}/shared`;
    await github.createRepository(shared);
    const catchUp = await github.lag(shared, lag);
    await github.push(shared, { tag: 'v1', files: filesOf({ inner: idle('workflow_call') }) });
    await github.push(team.repo, {
      files: filesOf({ ci: workflow({ call: { uses: `${shared}/${FOLDER}/inner.yml@v1` } }) }),
    });
    expect((await team.waiting('push')).reason).toContain(reason);
    catchUp();
    expect(await team.runsOf('push')).toHaveLength(1);
  });
});
