/** The queue of a hosted repository, with real git, real workflows and a real runner. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { protect } from '../../protocol/git/protection-routes.ts';
import { workflow } from '../cells/fixtures.ts';
import { sandbox } from '../cli/sandbox.ts';
import { filesOf } from '../github/fixtures.ts';
import { startWorld, type World } from '../hosted/fixtures.ts';
import { person } from '../people/fixtures.ts';
import { eventually, queueOf } from './fixtures.ts';

let world: World;
beforeAll(async () => {
  world = await startWorld({ runners: 2 });
});
afterAll(() => world.stop());

async function queued(files, rules = {}) {
  const app = await world.project(files);
  const setRules = (rules) =>
    world.tenant.client.call(protect, {
      owner: 'acme',
      repo: app.name,
      pattern: 'refs/heads/main',
      queue: true,
      ...rules,
    });
  await setRules(rules);
  return { ...app, ...queueOf(app, world.tenant.token), setRules };
}

/** Its one required check is a status, which the test posts. */
async function withStatus(rules = {}) {
  const app = await queued({ 'a.txt': 'a' }, { checks: ['lint'], ...rules });
  const post = ({ sha }, state = 'success') =>
    app.api('POST', `/statuses/${sha}`, { context: 'lint', state });
  async function propose(branch: string, files = { [branch]: branch }) {
    const pull = await app.propose(branch, files);
    await post(pull);
    return pull;
  }
  return { ...app, post, propose };
}

const endings = ({ ended }) => ended.map(({ number, reason }) => `#${number} ${reason}`).sort();

test('of three changes that pass alone, the one that fails with another is removed, and the rest land as tested', async () => {
  const gate = join(world.home, 'gate');
  const steps = [
    { uses: 'actions/checkout@v6' },
    { if: "github.event_name == 'merge_group'", run: `until test -e '${gate}'; do sleep 0.2; done` },
    { run: 'test ! -e fire || test ! -e fuel' },
  ];
  const ci = workflow({ test: { steps } }, { on: ['pull_request', 'merge_group'] });
  const app = await queued(filesOf({ ci }), { checks: ['ci.yml / test'] });
  const pulls = [];
  for (const name of ['fire', 'fuel', 'water']) pulls.push(await app.propose(name, { [name]: name }));
  for (const { number } of pulls)
    await eventually(
      () => app.api('GET', `/pulls/${number}/waggle/requirements`),
      ({ blockers }) => blockers.length === 0,
    );
  for (const [n, pull] of pulls.entries())
    expect(await app.enqueue(pull, { method: ['merge', 'rebase', 'squash'][n] })).toEqual({
      outcome: 'queued',
      place: n + 1,
    });
  const groups = await app.groups(3);

  const { waggle } = sandbox();
  const why = (...args) =>
    waggle(['why', ...args], { env: { WAGGLE_URL: world.stack.url, WAGGLE_TOKEN: world.tenant.token } });
  expect((await why('2', '--repo', app.name)).stdout).toMatch(
    /^#2 is at place 2 of 3 in the merge queue of main.\nIt waits for "ci.yml \/ test".\n.*\n.*the estimate is that it merges in \d/,
  );

  writeFileSync(gate, '');
  expect(endings(await app.drained())).toEqual(['#1 merged', '#2 checks-failed', '#3 merged']);
  const tip = await app.tip();
  const { github } = await app.passed({ event: 'merge_group', sha: tip });
  expect(github.event).toMatchObject({
    action: 'checks_requested',
    merge_group: {
      head_sha: tip,
      head_ref: expect.stringMatching(/^refs\/heads\/gh-readonly-queue\/main\/pr-3-[0-9a-f]{40}$/),
      base_ref: 'refs/heads/main',
      head_commit: { id: tip, message: expect.stringContaining('Add water') },
    },
  });
  await app.tree.git('fetch', 'origin');
  expect(await app.tree.git('ls-tree', '--name-only', tip)).toBe('.github\nfire\nwater');
  expect(await app.tree.git('rev-parse', `${tip}^`)).toBe(groups[0].sha);
  await eventually(app.branches, (listed) => listed === '');

  const merged = await eventually(
    () => app.api('GET', '/pulls/3'),
    ({ merged }) => merged,
  );
  expect(merged.merge_commit_sha).toBe(tip);
  const timeline = await app.api('GET', '/issues/2/timeline');
  expect(timeline.filter(({ event }) => event.includes('queue'))).toMatchObject([
    { event: 'added_to_merge_queue' },
    { event: 'removed_from_merge_queue', reason: expect.stringContaining('"ci.yml / test" failed') },
  ]);
  const { html_url } = await app.api('GET', '/pulls/2');
  expect(JSON.parse((await why(html_url, '--json')).stdout)).toMatchObject({
    queued: false,
    ended: { reason: 'checks-failed' },
  });
});

test('a queue that names no check requires each workflow of the merge group, and refuses to land untested', async () => {
  const flow = (on, job = { if: false }) => workflow({ test: job }, { on });
  const app = await queued(filesOf({ ci: flow('pull_request') }));
  const untested = await app.propose('untested', { a: 'a' });
  await eventually(
    () => app.api('GET', '/pulls/1'),
    ({ mergeable }) => mergeable,
  );
  const refusal = await app.send('PUT', '/pulls/1/waggle/merge', { sha: untested.sha });
  expect((await refusal.json()).message).toContain('nothing would test it');

  await app.enqueue(
    await app.propose(
      'fails',
      filesOf({ a: flow('merge_group'), b: flow('merge_group', { steps: [{ run: 'false' }] }) }),
    ),
  );
  await app.enqueue(await app.propose('passes', filesOf({ c: flow('merge_group') })));
  const { ended } = await app.drained();
  expect(ended).toMatchObject([
    { number: 3, reason: 'merged' },
    { number: 2, message: expect.stringContaining('"b.yml" failed') },
  ]);
});

test('nobody is told to wait for a required check that no workflow reports', async () => {
  const app = await queued({ 'a.txt': 'a' }, { checks: ['absent.yml / test'] });
  const { number, sha } = await app.propose('one', { one: '1' });
  await eventually(
    () => app.api('GET', `/pulls/${number}`),
    ({ mergeable }) => mergeable,
  );
  const response = await app.send('PUT', `/pulls/${number}/waggle/merge`, { sha, auto: true });
  expect((await response.json()).message).toContain('no workflow reports the required check');
});

test('a check that becomes required and that no workflow reports is said at once, and useless runs are cancelled', async () => {
  const ci = workflow({ test: { steps: [{ run: 'sleep 600' }] } }, { on: 'merge_group' });
  const app = await queued(filesOf({ ci }));
  await app.enqueue(await app.propose('one', { one: '1' }));
  const [{ sha }] = await app.groups(1);
  await app.setRules({ checks: ['ci.yml / tset'] });
  expect((await app.drained()).ended).toMatchObject([
    { reason: 'check-never-reported', message: expect.stringContaining('"ci.yml / tset"') },
  ]);
  expect(await app.ended({ sha })).toMatchObject({ conclusion: 'cancelled' });
});

test('an entry leaves for a new push, a dismissed approval, closing, another base or a request', async () => {
  const app = await withStatus({ approvals: 1 });
  const reviewer = queueOf(app, (await person(world.tenant, 'grace', { [app.full_name]: 'write' })).token);
  await app.tree.git('push', 'origin', 'main:refs/heads/other');
  const reviews = [];
  for (const name of ['pushed', 'dismissed', 'closed', 'moved', 'withdrawn', 'stays']) {
    const pull = await app.propose(name);
    reviews.push(await reviewer.api('POST', `/pulls/${pull.number}/reviews`, { event: 'APPROVE' }));
    await app.enqueue(pull);
  }
  await app.tree.git('checkout', 'pushed');
  await app.push({ more: 'more' });
  await app.api('PUT', `/pulls/2/reviews/${reviews[1].id}/dismissals`, { message: 'Not yet' });
  await app.api('PATCH', '/pulls/3', { state: 'closed' });
  await app.api('PATCH', '/pulls/4', { base: 'other' });
  expect(await app.api('DELETE', '/pulls/5/waggle/merge')).toEqual({ stopped: 'queue' });
  await eventually(app.view, ({ entries }) => entries.length === 1);
  await app.post((await app.groups(1))[0]);
  expect(endings(await app.drained())).toEqual([
    '#1 new-push',
    '#2 requirements-unmet',
    '#3 closed',
    '#4 retargeted',
    '#5 requested',
    '#6 merged',
  ]);
  expect((await app.api('GET', '/contents/')).map(({ name }) => name)).toEqual(['a.txt', 'stays']);
  expect(await app.api('GET', '/pulls/4/waggle/merge-queue')).toMatchObject({
    branch: 'other',
    ended: { reason: 'retargeted' },
  });
});

test('an urgent entry goes first, a bypassing push has all tested anew, and a conflict is named', async () => {
  const app = await withStatus();
  await app.enqueue(await app.propose('slow', { 'a.txt': 'slow' }));
  expect(await app.enqueue(await app.propose('fix', { 'a.txt': 'fix' }), { urgent: true })).toMatchObject({
    place: 1,
  });
  await eventually(app.view, ({ entries }) => entries[1].waitsFor.includes('leaves if they land'));
  const [outdated] = await app.groups(1);

  await app.tree.git('checkout', 'main');
  const direct = await app.tree.commit({ direct: 'direct' });
  await app.tree.git('push', '-o', 'bypass', 'origin', 'main');
  await app.post(outdated);
  const [group] = await eventually(
    () => app.groups(1),
    ([{ sha }]) => sha !== outdated.sha,
  );
  expect(await app.tip()).toBe(direct);
  await app.post(group);
  expect((await app.drained()).ended).toMatchObject([
    { number: 1, reason: 'conflict', message: expect.stringContaining('a.txt') },
    { number: 2, reason: 'merged' },
  ]);
  expect(await app.tip()).toBe(group.sha);
  expect((await app.api('GET', `/commits/${group.sha}`)).parents[0].sha).toBe(direct);
});
