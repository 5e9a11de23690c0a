/** A run is at the commit that it claims, and what a commit can make the trigger read is bounded. */
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { dispatchWorkflow } from '../../protocol/ci/github.ts';
import { workflow } from '../cells/fixtures.ts';
import { until } from '../support/until.ts';
import { type Connected, FOLDER, filesOf, idle, startConnected } from './fixtures.ts';
import { git } from './stand-in/git.ts';

let world: Connected;
let github: Connected['github'];

beforeAll(async () => {
  world = await startConnected();
  github = world.github;
});
afterAll(() => world.stop());

describe.concurrent('a pull request', () => {
  async function opened(on: unknown) {
    const team = await world.team(filesOf({ pr: idle(on) }));
    await github.push(team.repo, { branch: 'topic' });
    const pull = await github.openPullRequest(team.repo, { branch: 'topic' });
    await team.outcome('pull_request');
    return { team, pull, payload: team.latest('pull_request').payload };
  }

  test("that is closed straight after a push does not run the earlier head's merge in the new one's name", async () => {
    const { team, pull } = await opened('pull_request');
    const earlier = pull.mergeCommit;
    const head = await github.push(team.repo, { branch: 'topic' });
    const { payload } = team.latest('pull_request');
    expect(payload.pull_request).toMatchObject({ head: { sha: head }, merge_commit_sha: earlier });

    Object.assign(pull, { state: 'closed', mergeable: null, mergeCommit: earlier });
    await github.deliver('pull_request', payload);
    expect(await team.runsOf('pull_request')).toMatchObject([{ sha: head }]);
  });

  test('that is labelled just before a push runs for the label, at the merge that was labelled', async () => {
    const { team, pull, payload } = await opened({ pull_request: { types: ['labeled'] } });
    const pull_request = { ...payload.pull_request, merge_commit_sha: pull.mergeCommit };
    await github.push(team.repo, { branch: 'topic' });
    await github.deliver('pull_request', { ...payload, action: 'labeled', pull_request });
    expect(await team.runsOf('pull_request')).toMatchObject([{ sha: pull_request.merge_commit_sha }]);
  });

  /** GitHub's word of its opening comes only after a second push. Its workflow is on the base branch alone. */
  async function overtaken(on: unknown, { fromFork = false } = {}) {
    const team = await world.team(undefined, { private: false });
    const from = fromFork ? `friend/${team.name}` : team.repo;
    await github.push(team.repo);
    if (fromFork) await github.createRepository(from, { parent: team.repo, private: false });
    await github.push(from, { branch: 'topic' });
    const pull = await github.openPullRequest(team.repo, {
      from,
      branch: 'topic',
      association: 'CONTRIBUTOR',
    });
    await team.outcome('pull_request');
    const { payload } = team.latest('pull_request');
    await github.push(team.repo, { files: filesOf({ pr: idle(on) }) });
    const head = await github.push(from, { branch: 'topic' });
    await github.deliver('pull_request', payload);
    return { team, pull, head };
  }

  test('whose first head GitHub never merged runs for its opening, at the head that it has now', async () => {
    const { team, pull, head } = await overtaken({ pull_request: { types: ['opened'] } });
    const runs = await team.runsOf('pull_request');
    expect(runs).toMatchObject([{ sha: pull.mergeCommit }]);
    const check = await until(() => github.checks.find((each) => each.external_id.startsWith(runs[0].id)));
    expect(check.head_sha).toBe(head);
  });

  test('from a fork then needs an approval, since the event does not say who pushed that head', async () => {
    const { team } = await overtaken({ pull_request: { types: ['opened'] } }, { fromFork: true });
    expect(await team.runsOf('pull_request')).toMatchObject([{ needsApproval: true }]);
  });

  test('that is labelled at a head that GitHub never merged runs at that head, and at no later one', async () => {
    const { team, payload } = await opened({ pull_request: { types: ['labeled', 'synchronize'] } });
    await github.push(team.repo, { branch: 'topic' });
    const [label, push] = await Promise.all(
      ['labeled', 'synchronize'].map(async (action) =>
        team.outcome('pull_request', (await github.deliver('pull_request', { ...payload, action })).guid),
      ),
    );
    expect(await Promise.all(label.runs.map(team.view))).toMatchObject([
      { sha: payload.pull_request.head.sha },
    ]);
    // The later push has a run of its own.
    expect(push).toMatchObject({ runs: [], reason: expect.stringContaining('is at another commit') });
  });
});

describe.concurrent('a ref', () => {
  test("is a branch or a tag, and not git's name for some other commit", async () => {
    const team = await world.team(filesOf({ deploy: idle('workflow_dispatch') }));
    const stray = await github.push(team.repo, { branch: 'unreviewed' });
    const tagged = await github.push(team.repo, { branch: 'release/1' });
    await git(github.repository(team.repo).dir, 'tag', '-a', '-m', 'Annotated', 'v1', tagged);
    const dispatch = (ref: string) =>
      team.client.call(dispatchWorkflow, {
        id: 'dispatch-1',
        repository: team.repo,
        workflow: 'deploy.yml',
        ref,
      });

    // Either would pass an environment's rule for `release/*`.
    for (const ref of ['release/1~1', `release/1-0-g${stray.slice(0, 12)}`])
      await expect(dispatch(ref)).rejects.toThrow('there is no branch or tag');
    const { runs } = await team.waitForEvent((await dispatch('v1')).id);
    expect(await team.view(runs[0])).toMatchObject({ ref: 'refs/tags/v1', sha: tagged });
  });

  test('of a called workflow is one of those, or a whole commit id', async () => {
    const team = await world.team();
    const shared = `${team.name}/shared`;
    await github.createRepository(shared);
    const sha = await github.push(shared, { files: filesOf({ inner: idle('workflow_call') }) });
    const caller = (ref: string) => workflow({ call: { uses: `${shared}/${FOLDER}/inner.yml@${ref}` } });
    const files = filesOf({
      branch: caller('main'),
      id: caller(sha),
      posing: caller(`v1-0-g${sha.slice(0, 12)}`),
    });
    await github.push(team.repo, { files });
    const { runs, passedOver } = await team.outcome('push');
    expect([runs.length, passedOver]).toMatchObject([2, [{ file: `${FOLDER}/posing.yml`, broken: true }]]);
  });
});

test("a commit cannot spend the installation's rate limit on the workflows that it calls", async () => {
  const team = await world.team();
  const caller = (n: number) =>
    workflow(
      Object.fromEntries(
        Array.from({ length: 50 }, (_, m) => [`j${m}`, { uses: `nobody/r${n}-${m}/${FOLDER}/a.yml@v1` }]),
      ),
    );
  await github.push(team.repo, {
    files: filesOf({ a: caller(1), b: caller(2), c: caller(3), d: caller(4) }),
  });
  expect((await team.outcome('push')).reason).toContain('call more than 100 workflows of other repositories');
  expect(github.requests.filter((each) => each.installation === team.installation).length).toBeLessThan(150);
});

test('path filters that cost too much to match pass', async () => {
  const costly = idle({ push: { paths: Array(50).fill(`**${'[a-z]?'.repeat(160)}Z`) } });
  const team = await world.team(filesOf({ a: costly, b: costly, c: costly }));
  const files = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`${'a'.repeat(200)}${n}`, '']));
  await github.push(team.repo, { files });
  expect((await team.outcome('push')).runs).toHaveLength(3);
});
