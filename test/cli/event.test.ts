import { expect, test } from 'vitest';
import { describeEvent } from '../../cli/event/event.ts';
import { payloadFor } from '../../cli/event/payload.ts';
import { openRepository } from '../../cli/repository/repository.ts';
import { commitWorkingTree } from '../../cli/snapshot/working-tree.ts';
import { parseWorkflow } from '../../workflow/parse/parse.ts';
import { matchTrigger } from '../../workflow/plan/trigger.ts';
import { workflow } from '../cells/fixtures.ts';
import { CI, sandbox } from './sandbox.ts';

async function eventOf(box, event, request = {}) {
  const repository = await openRepository(box.repo);
  await using commit = await commitWorkingTree(repository);
  return await describeEvent({ event, given: {}, ...request }, repository, commit);
}

/** `topic` has two commits that `main` lacks, and `main` has since moved on. */
function withTopic() {
  const box = sandbox({ 'README.md': 'one\n' });
  const fork = box.git('rev-parse HEAD');
  box.git('branch topic');
  const main = box.commit({ 'docs/a': '' });
  box.git('switch topic');
  const api = box.commit({ 'api/a': 'one\ntwo\n' });
  const web = box.commit({ 'web/a': '', 'README.md': 'two\n' });
  return { box, fork, main, api, web };
}

test('a push brings all that its remote lacks, and a new branch all that the default branch lacks', async () => {
  const { box, fork, api, web } = withTopic();
  const whole = ['README.md', 'api/a', 'web/a'];
  expect(await eventOf(box, 'push')).toMatchObject({
    changedFiles: whole,
    payload: { before: '0'.repeat(40), created: true, commits: [{ id: api }, { id: web }] },
  });

  box.git(`update-ref refs/remotes/origin/topic ${api}`);
  expect(await eventOf(box, 'push')).toMatchObject({
    changedFiles: ['README.md', 'web/a'],
    payload: {
      before: api,
      created: false,
      compare: `https://github.com/local/my-repo/compare/${api.slice(0, 12)}...${web.slice(0, 12)}`,
      head_commit: {
        id: web,
        tree_id: box.git('rev-parse HEAD^{tree}'),
        author: { email: 'ada@example.com' },
      },
    },
  });
  expect(await eventOf(box, 'push', { base: 'main' })).toMatchObject({
    changedFiles: whole,
    payload: { before: fork },
  });

  box.git(`update-ref refs/remotes/origin/topic ${web}`);
  expect((await eventOf(box, 'push')).changedFiles).toEqual(whole);
  expect((await eventOf(box, 'push', { base: 'HEAD' })).changedFiles).toEqual([]);
  await expect(eventOf(box, 'push', { base: 'mian' })).rejects.toThrow('no branch, tag or commit "mian"');
});

test("a pull request has git's counts, and --base names its base", async () => {
  const { box, main, api, web } = withTopic();
  expect((await eventOf(box, 'pull_request', { given: { number: 7 } })).payload.pull_request).toMatchObject({
    ...{ commits: 2, additions: 3, deletions: 1, changed_files: 3 },
    html_url: 'https://github.com/local/my-repo/pull/7',
    head: { ref: 'topic', sha: web },
    base: { ref: 'main', sha: main },
  });
  box.git(`update-ref refs/remotes/origin/release/1 ${api}`);
  expect(
    (await eventOf(box, 'pull_request', { base: 'origin/release/1' })).payload.pull_request,
  ).toMatchObject({
    commits: 1,
    base: { ref: 'release/1', sha: api },
  });
});

test.for([
  ['repository_dispatch', { types: ['deploy'] }, { action: 'deploy' }],
  ['check_run', { types: ['rerequested', 'completed'] }, { action: 'completed' }],
  ['workflow_run', { workflows: ['Build'] }, { workflow_run: { name: 'Build' } }],
  ['schedule', [{ cron: '0 3 * * *' }], { schedule: '0 3 * * *' }],
  ['workflow_dispatch', null, { workflow: CI }],
])('a default %s event is one that the workflow waits for', async ([name, settings, expected]) => {
  const parsed = parseWorkflow(CI, workflow({ a: {} }, { on: { [name]: settings } }));
  const event = await eventOf(sandbox({}), name);
  const payload = payloadFor(parsed, name, event.payload);
  expect(payload).toMatchObject(expected);
  for (const each of [event.payload, payload])
    expect(matchTrigger(parsed, { ...event, payload: each, ignoreFilters: false })).toEqual({
      matched: true,
    });
});

test('a short ref may name a tag, and a merged pull request runs on its base branch', async () => {
  const { box, api } = withTopic();
  box.git(`tag v1 ${api}`);
  box.git(`tag topic ${api}`);
  expect(await eventOf(box, 'workflow_dispatch', { given: { ref: 'v1' } })).toMatchObject({
    ...{ ref: 'refs/tags/v1', sha: api },
    payload: { ref: 'refs/tags/v1' },
  });
  expect((await eventOf(box, 'push', { given: { ref: 'topic' } })).ref).toBe('refs/heads/topic');
  const given = { action: 'closed', pull_request: { merged: true } };
  expect((await eventOf(box, 'pull_request', { given })).ref).toBe('refs/heads/main');
});

test.for([
  ['created', 'created'],
  ['released', 'released'],
  ['deleted', 'published'],
])('to a workflow that listens for a release to be %s, the default one is %s', ([type, action]) => {
  const source = `on: { release: { types: [${type}] } }\njobs: { a: { runs-on: x, steps: [run: x] } }`;
  expect(payloadFor(parseWorkflow(CI, source), 'release', {}).action).toBe(action);
});
