/** What else starts a run: other events, other runs, schedules, dispatches and buttons. */
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { getDefinition } from '../../cells/ci/runs/definition.ts';
import { alone } from '../../cells/platform/runtime/turns.ts';
import {
  forgetRepository,
  readDefaultBranch,
  sweepRepository,
  writeDefaultBranch,
} from '../../cells/sources/schedules/default-branches.ts';
import { prepareWorkflowRun } from '../../cells/sources/triggers/internal-events.ts';
import { submitEvent } from '../../protocol/ci/events.ts';
import { dispatchWorkflow, listDispatchable } from '../../protocol/ci/github.ts';
import { finish, workflow } from '../cells/fixtures.ts';
import { submission, until } from '../support/stack.ts';
import { type Connected, FOLDER, filesOf, idle, startConnected } from './fixtures.ts';

let world: Connected;
let github: Connected['github'];

beforeAll(async () => {
  world = await startConnected({ cells: { a: { settings: { cacheMs: 100, leaseMs: 120_000 } } } });
  github = world.github;
});
afterAll(() => world.stop());

describe.concurrent('other events', () => {
  test('a merge group, a release and a comment each run at their commit', async () => {
    const team = await world.team(filesOf({ any: idle(['merge_group', 'release', 'issue_comment']) }));
    const head_ref = 'refs/heads/gh-readonly-queue/main/pr-1';
    const head_sha = await github.push(team.repo, { branch: head_ref.slice(11) });
    const tagged = await github.push(team.repo, { tag: 'v1' });
    const tell = async (event: string, about: object) => {
      await github.announce(team.repo, 'ada', event, about);
      return team.runsOf(event);
    };
    const merge_group = { head_ref, head_sha, base_ref: 'refs/heads/main' };
    expect(await tell('merge_group', { action: 'checks_requested', merge_group })).toMatchObject([
      { sha: head_sha, ref: head_ref },
    ]);
    expect(await tell('merge_group', { action: 'destroyed', merge_group })).toEqual([]);
    expect(
      await tell('release', { action: 'published', release: { tag_name: 'v1', draft: false } }),
    ).toMatchObject([{ sha: tagged, ref: 'refs/tags/v1' }]);
    expect(await tell('issue_comment', { action: 'created' })).toMatchObject([
      { sha: team.sha, actor: 'ada' },
    ]);

    const calls = () =>
      github.requests.filter(
        (each) =>
          each.installation === team.installation && /^GET/.test(each.route) && !/check/.test(each.route),
      );
    const before = calls().length;
    expect(await tell('watch', { action: 'started' })).toEqual([]);
    expect(calls()).toHaveLength(before);
  });

  test('a release that becomes a draft again runs for that, but not for what happens to the draft', async () => {
    const team = await world.team(filesOf({ any: idle('release') }));
    await github.push(team.repo, { tag: 'v1' });
    const started = [];
    for (const action of ['unpublished', 'created', 'edited', 'deleted']) {
      await github.announce(team.repo, 'ada', 'release', {
        action,
        release: { tag_name: 'v1', draft: true },
      });
      started.push((await team.outcome('release')).runs.length);
    }
    expect(started).toEqual([1, 0, 0, 0]);
  });

  test('a deployment runs at its commit, also if that was named by a short id or a branch that is gone', async () => {
    const team = await world.team(filesOf({ any: idle('deployment') }));
    const { sha } = team;
    const refs = ['main', sha, sha.slice(0, 7), 'deleted'].map(async (ref) => {
      const { guid } = await github.announce(team.repo, 'ada', 'deployment', { deployment: { ref, sha } });
      const run = await team.view((await team.outcome('deployment', guid)).runs[0]);
      expect(run.sha).toBe(sha);
      return run.ref;
    });
    expect(await Promise.all(refs)).toEqual(['refs/heads/main', ...Array(3).fill(`refs/commits/${sha}`)]);
  });

  test('workflow_run follows a run, at most three times in a row', async () => {
    const after = idle(
      { workflow_run: { workflows: ['ci', 'after'], types: ['completed'] } },
      { name: 'after' },
    );
    const team = await world.team();
    await github.push(team.repo, { files: filesOf({ ci: idle('push', { name: 'ci' }), after }) });
    const runs = await until(
      team.runs,
      (runs) => runs.filter(({ state }) => state === 'completed').length >= 4,
    );
    expect(runs.map(({ workflow, event }) => `${workflow} ${event}`)).toEqual([
      ...Array(3).fill('after workflow_run'),
      'ci push',
    ]);
    const { forge, github: context } = await getDefinition(world.connect(), team.name, runs[0].id);
    expect([forge.chain, context.event]).toMatchObject([
      3,
      { action: 'completed', workflow_run: { name: 'after' } },
    ]);
    const ended = (run: string) =>
      prepareWorkflowRun(
        { cell: world.connect(), tenant: team.name, compute: alone },
        { kind: 'run-changed', tenant: team.name, run, action: 'completed' },
      );
    expect([await ended(runs[1].id), await ended(runs[0].id)]).toMatchObject([
      { event: 'workflow_run' },
      undefined,
    ]);
  });

  test('workflow_dispatch lists its inputs, refuses wrong ones, and starts once', async () => {
    const inputs = {
      target: { type: 'choice', options: ['a', 'b'], required: true, description: 'Where' },
      dry: { type: 'boolean', default: true },
    };
    const team = await world.team(
      filesOf({ deploy: idle({ workflow_dispatch: { inputs } }), ci: idle('push') }),
    );
    const other = await world.team();
    const repository = team.repo;
    expect(await team.client.call(listDispatchable, { repository })).toMatchObject({
      sha: team.sha,
      workflows: [
        { inputs: [{ name: 'target', description: 'Where', options: ['a', 'b'] }, { default: 'true' }] },
      ],
    });

    const request = { id: 'dispatch-1', repository, workflow: 'deploy.yml', inputs: { target: 'b' } };
    const refusal = (change: object, { client } = team) =>
      client.call(dispatchWorkflow, { ...request, ...change }).catch(String);
    expect(await refusal({ inputs: { target: 'c' } })).toContain('must be one of a, b');
    expect(await refusal({ workflow: 'deplyo.yml' })).toContain('Did you mean "deploy.yml"?');
    expect(await refusal({ workflow: 'ship' })).toMatch(/It has .*deploy\.yml/);
    expect(await refusal({ workflow: 'ci.yml' })).toContain('has no "on: workflow_dispatch"');
    expect(await refusal({ ref: 'nowhere' })).toContain('there is no branch or tag "nowhere"');
    expect(await refusal({}, other)).toContain(
      `is in no installation that is linked to tenant "${other.name}"`,
    );

    await Promise.all([1, 2].map(() => team.client.call(dispatchWorkflow, request)));
    const { runs } = await team.waitForEvent(request.id);
    expect((await getDefinition(world.connect(), team.name, runs[0])).inputs).toEqual({
      target: 'b',
      dry: true,
    });
    expect(await until(team.runs, ({ length }) => length)).toHaveLength(1);
  });

  test('a schedule fires once for a tick, however many sweep it', async () => {
    const cron = `0 ${(new Date().getUTCHours() + 12) % 24} * * *`;
    const team = await world.team(filesOf({ nightly: idle({ schedule: [{ cron }] }) }));
    const { id: repositoryId } = github.repository(team.repo);
    const cell = world.connect();
    // Linking has found it.
    const found = await until(() => readDefaultBranch(cell, team.name, repositoryId));
    expect(found.timers).toMatchObject([{ cron, file: `${FOLDER}/nightly.yml` }]);

    const yesterday = world.connect(() => Date.now() - 24 * 3600_000);
    const rewind = async () => {
      await forgetRepository(cell, team.name, repositoryId);
      await writeDefaultBranch(yesterday, team.name, { ...found, schedules: found.timers });
    };
    await rewind();
    const [run] = await until(team.runs, ({ length }) => length);
    expect(run).toMatchObject({ event: 'schedule', sha: team.sha });
    expect((await getDefinition(cell, team.name, run.id)).github.event).toMatchObject({ schedule: cron });

    await rewind();
    await Promise.all([1, 2, 3].map(() => sweepRepository(cell, team.name, String(repositoryId))));
    expect((await readDefaultBranch(cell, team.name, repositoryId)).timers).toEqual(found.timers);
    const events = await cell.buckets.runs.list(`tenants/${team.name}/events/`);
    expect(events).toHaveLength(1);

    await github.push(team.repo, { files: { [`${FOLDER}/nightly.yml`]: null } });
    await team.outcome('push');
    expect((await readDefaultBranch(cell, team.name, repositoryId)).timers).toEqual([]);
  });

  test('a public repository that has left the installation runs no more schedules', async () => {
    const team = await world.team(filesOf({ nightly: idle({ schedule: [{ cron: '0 0 29 2 *' }] }) }), {
      private: false,
    });
    const scanned = () => readDefaultBranch(world.connect(), team.name, github.repository(team.repo).id);
    await until(scanned);
    github.installations.get(team.installation).repositories = [];
    const change = { repositories_added: [], repositories_removed: [{ full_name: team.repo }] };
    await github.deliver('installation_repositories', {
      action: 'removed',
      installation: { id: team.installation },
      ...change,
    });
    expect(await until(scanned, (found) => !found)).toBeUndefined();
  });

  test("a check's Re-run repeats what failed, and a suite's repeats all, once for each press", async () => {
    const team = await world.team(undefined, { collaborators: { maintainer: 'write' } });
    const pool = await world.addPool(team.name, { cell: 'a', tenant: team.name });
    const sha = await github.push(team.repo, { files: filesOf({ ci: workflow({ good: {}, bad: {} }) }) });
    const askers = [];
    const work = async (jobs: number, failing = '') => {
      const names = [];
      while (names.length < jobs) {
        const job = await pool.claim();
        names.push(job.name);
        askers.push(job.frame.contexts.github.triggering_actor);
        await finish(job, job.name === failing ? 'failure' : 'success');
      }
      return names.sort();
    };
    await work(2, 'bad');
    const [{ id }] = await team.runsOf('push');
    await team.waitForRun(id);
    const check = await until(() =>
      github.checks.find((each) => each.head_sha === sha && each.conclusion === 'failure'),
    );

    const pressed = await github.press(check, 'maintainer');
    expect(await work(1)).toEqual(['bad']);
    await team.waitForRun(`${id}.2`);
    await github.deliver('check_run', pressed.payload, pressed.guid);

    const check_suite = { id: pressed.payload.check_run.check_suite.id, head_sha: sha };
    await github.announce(team.repo, team.name, 'check_suite', { action: 'rerequested', check_suite });
    expect(await work(2)).toEqual(['bad', 'good']);
    await team.waitForRun(`${id}.3`);
    expect(await team.runs()).toHaveLength(3);
    expect(askers.slice(2)).toEqual(['maintainer', team.name, team.name]);
  });

  test("a submission cannot pass for GitHub's", async () => {
    const team = await world.team();
    const link = { installation: team.installation, repositoryId: 1, headSha: 'a'.repeat(40) };
    for (const claim of [{ id: 'gh_12345678' }, { fromForge: { link } }, { forge: link }])
      await expect(team.client.call(submitEvent, submission(idle('push'), claim))).rejects.toMatchObject({
        code: 'invalid',
      });
    const run = await team.start(idle('push'), {
      repository: team.repo,
      payload: { installation: { id: team.installation } },
    });
    expect((await getDefinition(world.connect(), team.name, run)).forge).toBeUndefined();
  });
});
