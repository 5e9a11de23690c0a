/** Nothing but its job passes one of Waggle's own checks. The test holds each job itself, as its runner would. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { relayEnding } from '../../cells/ci/checks/ended.ts';
import { cancelRunsOf } from '../../cells/ci/orchestrator/abandon.ts';
import { hostedWithId } from '../../cells/repositories/hosted/catalog.ts';
import { raiseEvent } from '../../cells/sources/hosted/raise.ts';
import { postStatus, sweepStatus } from '../../cells/sources/hosted/statuses.ts';
import { reviewRun } from '../../protocol/ci/github.ts';
import { rerun } from '../../protocol/ci/runs.ts';
import { protect } from '../../protocol/git/protection-routes.ts';
import { WAGGLE } from '../../protocol/git/refs.ts';
import { finish, workflow } from '../cells/fixtures.ts';
import { filesOf, idle } from '../github/fixtures.ts';
import { until } from '../support/until.ts';
import { startWorld, type World } from './fixtures.ts';
import { pullProject } from './pull-fixtures.ts';

let world: World;
beforeAll(async () => {
  world = await startWorld();
});
afterAll(() => world.stop());

const NAME = 'ci.yml / test';

async function protectedProject(ci: string) {
  const app = await pullProject(world, filesOf({ ci }));
  await world.tenant.client.call(protect, {
    owner: 'acme',
    repo: app.name,
    pattern: 'refs/heads/main',
    checks: [NAME],
  });
  const state = async (number = 1) =>
    (await app.api('GET', `/pulls/${number}/waggle/requirements`)).checks[0].state;
  return {
    ...app,
    state,
    becomes: (wanted, number = 1) =>
      until(
        () => state(number),
        (now) => now === wanted,
      ),
  };
}

async function end(conclusion) {
  const job = await world.pool.claim();
  await finish(job, conclusion);
  await world.tenant.waitForRun(job.run);
  return job.run;
}

test('no upload, dispatch, posted check, skip, like-named file or other pull request hides its failure', async () => {
  const on = { pull_request: { types: ['opened', 'synchronize', 'labeled'] }, workflow_dispatch: null };
  const app = await protectedProject(workflow({ test: { if: "github.event.action != 'labeled'" } }, { on }));
  const pull = await app.open(
    'feature',
    filesOf({ ' ci': workflow({ test: { if: false } }, { on: 'pull_request' }) }),
  );
  const { sha } = pull.head;
  await end('failure');

  const upload = {
    repository: app.full_name,
    event: 'pull_request',
    sha,
    ref: 'refs/pull/1/merge',
    payload: { pull_request: pull },
  };
  await world.tenant.start(workflow({ test: {} }, { on }), upload);
  await end('success');
  await app.api('POST', '/actions/workflows/ci.yml/dispatches', { ref: 'feature' });
  await end('success');
  await app.api('POST', `/statuses/${sha}`, { context: NAME, state: 'success' });
  await app.api('POST', '/check-runs', { name: NAME, head_sha: sha, conclusion: 'success' });
  await app.api('POST', '/issues/1/labels', { labels: ['again'] });
  await app.ended({ file: '.github/workflows/ci.yml', number: 4 });
  // The same head passes against a base whose workflow tests nothing.
  await app.branch('lenient', filesOf({ ci: workflow({ test: { if: false } }, { on: 'pull_request' }) }));
  await app.api('POST', '/pulls', { title: 'Elsewhere', head: 'feature', base: 'lenient' });
  await app.ended({ pull: 2 });
  expect(await app.state()).toBe('failed');

  // Nor does that pass follow it to another base, where it is tested anew.
  await app.api('PATCH', '/pulls/1', { state: 'closed' });
  await app.api('PATCH', '/pulls/2', { base: 'main' });
  expect(await app.state(2)).not.toBe('passed');
  await end('success');
  expect(await app.state(2)).toBe('passed');
});

test("a pass does not count while a re-run is on its way to the job, and auto-merge then starts the base's workflows", async () => {
  const app = await protectedProject(
    workflow({ build: {}, test: { needs: 'build' } }, { on: 'pull_request', permissions: 'write-all' }),
  );
  const { head } = await app.open('feature', filesOf({ deploy: idle({ push: { branches: ['main'] } }) }));
  await finish(await world.pool.claim());
  const run = await end('success');
  expect(await app.state()).toBe('passed');

  const sent = [];
  const listening = {
    ...world.connect(),
    queues: { send: async (queue, [{ message }]) => sent.push([queue, message]) },
  };
  for (const action of ['in_progress', 'completed'])
    await relayEnding(listening, [{ kind: 'run-changed', tenant: 'acme', run, action }]);
  expect(sent).toEqual([
    ['pulls', { kind: 'check-ended', tenant: 'acme', repositoryId: app.id, sha: head.sha }],
  ]);

  await world.tenant.client.call(rerun, { run });
  expect(await app.state()).toBe('pending');
  const second = await end('failure');
  // The job was skipped, since what it needs has failed.
  expect(await app.state()).toBe('failed');

  await world.tenant.client.call(rerun, { run: second, failedOnly: true });
  const build = await world.pool.claim();
  const asked = await app.api(
    'PUT',
    '/pulls/1/waggle/merge',
    { sha: head.sha, auto: true },
    build.actionsToken,
  );
  expect(asked.outcome).toBe('waiting');
  await finish(build);
  await end('success');
  // Although a job asked for the merge.
  await app.ended({ event: 'push', ref: 'refs/heads/main' });
});

test("a draft's skip does not count once it is ready, and a broken workflow fails its checks", async () => {
  const on = { pull_request: { types: ['opened', 'synchronize', 'ready_for_review'] } };
  const app = await protectedProject(workflow({ test: { if: '!github.event.pull_request.draft' } }, { on }));
  await app.open('feature', {}, { draft: true });
  await app.becomes('passed');
  await app.api('PATCH', '/pulls/1', { draft: false });
  expect(await app.state()).not.toBe('passed');
  await end('success');
  expect(await app.state()).toBe('passed');

  await app.push(filesOf({ ci: 'on: [' }));
  await app.becomes('failed');
});

test("a newcomer's workflow passes nothing before it is approved", async () => {
  const app = await protectedProject(workflow({ test: {} }, { on: 'pull_request' }));
  await app.propose(
    await app.someone('read'),
    filesOf({ ci: workflow({ test: { if: false } }, { on: 'pull_request' }) }),
  );
  const { id } = await app.started({ needsApproval: true });
  expect(await app.state()).toBe('pending');
  await world.tenant.client.call(reviewRun, { run: id, approve: true });
  await app.becomes('passed');
});

test("a merge group's runs are cancelled, also those that start afterwards", async () => {
  const app = await world.project(
    filesOf({ ci: workflow({ test: { 'runs-on': 'nowhere' } }, { on: 'merge_group' }) }),
  );
  const [cell, { sha }] = [world.connect(), app];
  const repository = await hostedWithId(cell, 'acme', app.id);
  const [early, late] = ['pr-1-a', 'pr-2-a'].map((name) => `refs/heads/gh-readonly-queue/main/${name}`);
  const request = (ref) => {
    const payload = { action: 'checks_requested', merge_group: { head_ref: ref, head_sha: sha } };
    return raiseEvent(cell, repository, { id: ref, event: 'merge_group', sender: WAGGLE, payload });
  };
  await request(early);
  await until(async () => (await app.runs())[0]?.state === 'running');
  for (const ref of [early, late])
    await cancelRunsOf(cell, repository, { ref, sha }, 'its entry left the queue');
  await request(late);
  for (const ref of [early, late])
    expect(await app.ended({ ref })).toMatchObject({
      conclusion: 'cancelled',
      reason: 'its entry left the queue',
    });
});

test("a posted status's event outlives a crash, and is raised once", async () => {
  const app = await world.project(filesOf({ ci: idle('status') }));
  const cell = world.connect();
  const repository = await hostedWithId(cell, 'acme', app.id);
  const crashing = { ...cell, buckets: { runs: { create: () => Promise.reject(new Error('crashed')) } } };
  const fields = { context: 'lint', state: 'success', creator: WAGGLE };
  await expect(postStatus(crashing, repository, app.sha, fields, ({ id }) => ({ id }))).rejects.toThrow(
    'crashed',
  );

  const [{ id }] = await (
    await fetch(`${app.url}/statuses/${app.sha}`, {
      headers: { authorization: `Bearer ${world.tenant.token}` },
    })
  ).json();
  for (const days of [1, 2])
    await sweepStatus(
      world.connect(() => Date.now() + days * 86_400_000),
      repository,
      `${app.sha}#${id}`,
    );
  expect((await app.ended({ event: 'status' })).github.event.id).toBe(id);
  expect(await app.runs()).toHaveLength(1);
});
