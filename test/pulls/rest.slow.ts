/** Pull requests, their labels and their comments, through Octokit and `gh`. */
import { beforeAll, describe, expect, test } from 'vitest';
import { createPersonalToken } from '../../protocol/admin/credentials.ts';
import { putGrant } from '../../protocol/admin/people.ts';
import { PullObject, TimelineItem } from '../../protocol/pulls/objects.ts';
import { workflow } from '../cells/fixtures.ts';
import { octokitFor, refusal } from '../rest/fixtures.ts';
import { type GitHost, startGitHost } from '../support/git-service.ts';
import { until } from '../support/until.ts';
import { destination, LOOPBACK, subscribe } from '../webhooks/fixtures.ts';
import { departuresFromSchema } from '../webhooks/schemas.ts';
import { addPeople, newProject, numbered, text } from './fixtures.ts';

let host: GitHost;
let tokens: Record<string, string>;
let app: Awaited<ReturnType<typeof newProject>>;

beforeAll(async () => {
  host = await startGitHost({ settings: { hooks: { allow: LOOPBACK } } });
  tokens = await addPeople(host);
  app = await newProject(host, tokens);
  return host.stop;
});

const statusOf = async (call) => (await refusal(call)).status;
const problemOf = async (call) => (await refusal(call)).errors[0].message;
const numbers = ({ data }) => data.map(({ number }) => number);

describe('a pull request', () => {
  test('shows its own files, commits and diff, as stock git does, also after its base has moved', async () => {
    const { ada, tree } = app;
    const pull = await app.open(
      'own',
      { 'a.txt': text(numbered(40).with(4, 'five')), 'new é.txt': 'x\n' },
      { body: 'Why' },
    );
    expect(PullObject.parse(pull)).toMatchObject({
      state: 'open',
      body: 'Why',
      user: { login: 'ada' },
      head: { ref: 'own', label: 'acme:own', sha: pull.sha },
      commits: 1,
      additions: 2,
      deletions: 1,
      changed_files: 2,
    });
    const second = await tree.commit({ second: '2\n' });
    await tree.git('checkout', 'main');
    await tree.commit({ elsewhere: 'x' });
    await tree.git('push', 'origin', 'main', 'own');

    expect((await ada.pulls.get(pull.on)).data).toMatchObject({
      head: { sha: second },
      commits: 2,
      changed_files: 3,
    });
    const all = (route) => ada.paginate(route, { ...pull.on, per_page: 1 });
    expect((await all(ada.pulls.listFiles)).map(({ filename }) => filename)).toEqual([
      'a.txt',
      'new é.txt',
      'second',
    ]);
    expect((await all(ada.pulls.listCommits)).map(({ sha }) => sha)).toEqual([pull.sha, second]);
    const { stdout: diff } = await tree.tryGit('diff', '--full-index', 'main...own');
    const short = (patch) => patch.replace(/^index .*\n/gm, '');
    expect(short((await ada.pulls.get({ ...pull.on, mediaType: { format: 'diff' } })).data)).toBe(
      short(diff),
    );
    expect(short(await (await app.fetch(pull.diff_url)).text())).toBe(short(diff));
    await tree.git('checkout', '--detach', 'main');
    await tree.run('git', ['am'], await (await app.fetch(pull.patch_url)).text());
    expect((await tree.tryGit('diff', '--full-index', 'main', 'HEAD')).stdout).toBe(diff);
  });

  test('is refused with the cause', async () => {
    const { ada, at, tree } = app;
    await app.open('twice');
    await tree.git('checkout', '--orphan', 'unrelated');
    await tree.commit({ unrelated: 'x' });
    await tree.git('push', 'origin', 'unrelated', 'main:refs/heads/same');
    const create = (more) => ada.pulls.create({ ...at, title: 'T', base: 'main', head: 'twice', ...more });
    expect(await problemOf(create({ head: 'acme:twice' }))).toContain(
      'A pull request already exists for acme:twice.',
    );
    expect(await problemOf(create({ head: 'same' }))).toBe('No commits between main and same');
    expect(await problemOf(create({ head: 'unrelated' }))).toContain('no history in common');
    for (const bad of [
      { head: 'other:twice' },
      { base: '--all' },
      { title: ' ' },
      { body: 'x'.repeat(65_537) },
    ])
      expect(await refusal(create(bad))).toMatchObject({
        status: 422,
        errors: [{ field: Object.keys(bad)[0] }],
      });
    expect(await statusOf(ada.pulls.get({ ...at, pull_number: 999 }))).toBe(404);
  });

  test('is edited, drafted, closed and reopened, and its timeline tells of each', async () => {
    const { ada, bob, tree } = app;
    await app.branch('release', { release: 'x' });
    const pull = await app.open('edited', undefined, { draft: true });
    const update = async (fields, by = ada) => (await by.pulls.update({ ...pull.on, ...fields })).data;
    expect(await update({ title: 'Two\nlines', body: 'B', draft: false })).toMatchObject({
      title: 'Two lines',
      body: 'B',
      draft: false,
    });
    expect(await update({ base: 'release', body: null })).toMatchObject({
      base: { ref: 'release' },
      body: null,
    });
    expect(await update({ state: 'closed' }, bob)).toMatchObject({
      state: 'closed',
      merged: false,
      closed_at: expect.any(String),
    });
    expect(await problemOf(update({ base: 'main' }))).toContain('closed pull request');

    const { data: other } = await ada.pulls.create({
      ...app.at,
      title: 'T',
      head: 'edited',
      base: 'release',
    });
    expect(await problemOf(update({ state: 'open' }))).toContain('already exists');
    await ada.issues.update({ ...app.at, issue_number: other.number, state: 'closed' });
    await tree.git('push', 'origin', ':edited');
    expect(await problemOf(update({ state: 'open' }))).toContain('has been deleted');
    const sha = await app.branch('edited', { later: 'x' });
    expect(await update({ state: 'open' })).toMatchObject({ state: 'open', closed_at: null, head: { sha } });

    await bob.issues.createComment({ ...pull.issue, body: 'Hello' });
    const timeline = await ada.paginate(ada.issues.listEventsForTimeline, { ...pull.issue, per_page: 2 });
    expect(
      TimelineItem.array()
        .parse(timeline)
        .map(({ event, actor, user }) => `${(actor ?? user).login} ${event}`),
    ).toEqual([
      'ada renamed',
      'ada ready_for_review',
      'ada base_ref_changed',
      'bob closed',
      'ada reopened',
      'bob commented',
    ]);
    expect((await ada.issues.listEvents(pull.issue)).data).toHaveLength(5);
  });

  test('is listed by its state, branches, labels and commits', async () => {
    const { ada, at, open, tree, tested } = await newProject(host, tokens);
    const [one, two, three] = [
      await open('one'),
      await open('two', undefined, { by: 'bob' }),
      await open('three'),
    ];
    await ada.pulls.update({ ...two.on, state: 'closed' });
    await ada.issues.addLabels({ ...one.issue, labels: ['bug'] });
    const list = async (more) => numbers(await ada.pulls.list({ ...at, ...more }));
    expect(await list({})).toEqual([3, 1]);
    expect(await list({ state: 'closed' })).toEqual([2]);
    expect(await list({ state: 'all', head: 'acme:two' })).toEqual([2]);
    expect(await list({ state: 'all', base: 'two' })).toEqual([]);
    expect(await list({ state: 'all', sort: 'updated' })).toEqual([3, 2, 1]);
    expect(
      numbers({
        data: await ada.paginate(ada.pulls.list, { ...at, state: 'all', direction: 'asc', per_page: 2 }),
      }),
    ).toEqual([1, 2, 3]);
    expect(numbers(await ada.issues.listForRepo({ ...at, labels: 'BUG' }))).toEqual([1]);
    expect(numbers(await ada.issues.listForRepo({ ...at, creator: 'bob', state: 'all' }))).toEqual([2]);

    const of = async (commit_sha) =>
      numbers(await ada.repos.listPullRequestsAssociatedWithCommit({ ...at, commit_sha }));
    const root = await tree.git('rev-parse', 'main');
    expect([await of(one.sha), await of(two.sha), await of(root)]).toEqual([[1], [], []]);
    await tested(one);
    const { sha: merge } = (await ada.pulls.merge(one.on)).data;
    await tested(three);
    const { sha: squash } = (await ada.pulls.merge({ ...three.on, merge_method: 'squash' })).data;
    expect([
      await of(one.sha),
      await of(merge),
      await of(squash),
      await of(three.sha),
      await of(root),
    ]).toEqual([[1], [1], [3], [3], []]);
    expect(await list({ state: 'merged' })).toEqual([3, 1]);
    for (const [pull, name] of [
      [one, 'one'],
      [three, 'three'],
    ])
      expect((await ada.pulls.listFiles(pull.on)).data).toMatchObject([{ filename: name }]);
    expect(await problemOf(ada.pulls.update({ ...one.on, state: 'open' }))).toContain('merged');
  });
});

test('labels are made, renamed and deleted, and pull requests follow', async () => {
  const { ada, at } = app;
  const { issue, number } = await app.open('labelled');
  const names = ({ data }) => data.map(({ name }) => name);
  await ada.issues.createLabel({ ...at, name: 'area/ci', color: 'ff0000', description: 'CI' });
  expect(await refusal(ada.issues.createLabel({ ...at, name: 'AREA/CI' }))).toMatchObject({
    errors: [{ code: 'already_exists' }],
  });
  expect(
    names(await ada.issues.addLabels({ ...issue, labels: ['Area/CI', { name: 'good first' }] })),
  ).toEqual(['area/ci', 'good first']);
  expect((await app.own('ada', 'POST', `/issues/${number}/labels`, ['bare'])).body).toHaveLength(3);
  await ada.issues.updateLabel({ ...at, name: 'area/ci', new_name: 'ci' });
  await ada.issues.deleteLabel({ ...at, name: 'bare' });
  expect((await ada.issues.get(issue)).data.labels).toMatchObject([
    { name: 'ci', color: 'ff0000' },
    { name: 'good first' },
  ]);
  expect(names(await ada.issues.removeLabel({ ...issue, name: 'good first' }))).toEqual(['ci']);
  expect(await refusal(ada.issues.removeLabel({ ...issue, name: 'good first' }))).toMatchObject({
    status: 404,
    message: 'Label does not exist',
  });
  expect(names(await ada.issues.setLabels({ ...issue, labels: ['x'] }))).toEqual(['x']);
  expect(await statusOf(ada.issues.addLabels({ ...issue, labels: ['.'] }))).toBe(422);
  await ada.issues.removeAllLabels(issue);
  expect(names(await ada.issues.listLabelsOnIssue(issue))).toEqual([]);
  expect(await statusOf(ada.issues.addLabels({ ...at, issue_number: 999, labels: ['stray'] }))).toBe(404);
  expect(names(await ada.issues.listLabelsForRepo(at))).toEqual(['ci', 'good first', 'x']);
});

test('comments that are written at once all arrive, and can be edited and deleted', async () => {
  const { ada, bob, at } = app;
  const { issue, on } = await app.open('commented');
  const bodies = numbered(20);
  await Promise.all(bodies.map((body) => bob.issues.createComment({ ...issue, body })));
  const list = () => ada.paginate(ada.issues.listComments, { ...issue, per_page: 7 });
  const comments = await list();
  expect(comments.map(({ body }) => body).sort()).toEqual(bodies.toSorted());
  await bob.issues.updateComment({ ...at, comment_id: comments[0].id, body: 'Edited' });
  await ada.issues.deleteComment({ ...at, comment_id: comments[1].id });
  expect((await ada.issues.getComment({ ...at, comment_id: comments[0].id })).data.body).toBe('Edited');
  expect(await statusOf(ada.issues.getComment({ ...at, comment_id: comments[1].id }))).toBe(404);
  expect([(await list()).length, (await ada.pulls.get(on)).data.comments]).toEqual([19, 19]);
  const { data } = await ada.issues.listCommentsForRepo({
    ...at,
    sort: 'updated',
    direction: 'desc',
    per_page: 1,
  });
  expect(data).toMatchObject([{ body: 'Edited' }]);
  expect(await statusOf(bob.issues.createComment({ ...issue, body: ' \n' }))).toBe(422);
});

test('a reader changes only what is their own, and nobody changes an archived repository', async () => {
  const { ada, rea, at, open, octokit, api } = await newProject(host, tokens);
  const [adas, own] = [await open('adas'), await open('own', undefined, { by: 'rea' })];
  expect([adas.author_association, own.author_association]).toEqual(['MEMBER', 'FIRST_TIME_CONTRIBUTOR']);
  const comment = async (by) => ({
    ...at,
    comment_id: (await by.issues.createComment({ ...adas.issue, body: 'x' })).data.id,
  });
  const [hers, other] = [await comment(rea), await comment(ada)];
  expect((await rea.issues.updateComment({ ...hers, body: 'y' })).data.author_association).toBe('NONE');
  await rea.pulls.update({ ...own.on, state: 'closed' });

  await octokit.repos.update({ ...at, visibility: 'public' });
  const readOnly = await host.tenant.client.call(createPersonalToken, { login: 'ada', readOnly: true });
  const [timid, stranger] = [readOnly, await host.stack.addTenant()].map(({ token }) =>
    octokitFor(api, token),
  );
  const refused = [
    () => rea.pulls.update({ ...adas.on, state: 'closed' }),
    () => rea.issues.update({ ...adas.issue, title: 'Mine' }),
    () => rea.issues.update({ ...own.issue, labels: ['safe to test'] }),
    () => rea.issues.updateComment({ ...other, body: 'y' }),
    () => rea.issues.deleteComment(other),
    () => rea.pulls.requestReviewers({ ...adas.on, reviewers: ['bob'] }),
    () => timid.pulls.update({ ...adas.on, state: 'closed' }),
    () => stranger.issues.createComment({ ...adas.issue, body: 'x' }),
  ];
  for (const call of refused) expect(await statusOf(call()), String(call)).toBe(403);
  expect((await octokitFor(api).issues.listComments(adas.issue)).data).toHaveLength(2);

  await octokit.repos.update({ ...at, archived: true });
  for (const by of [ada, rea])
    expect(await refusal(comment(by))).toMatchObject({
      status: 403,
      message: expect.stringContaining('archived'),
    });
  expect((await rea.pulls.get(adas.on)).data.comments).toBe(2);
});

test('what waits for me spans repositories, and leaves out those that I may no longer read', async () => {
  const [one, two] = [await newProject(host, tokens), await newProject(host, tokens)];
  const pulls = [
    await one.open('first'),
    await two.open('second'),
    await two.open('draft', undefined, { draft: true }),
  ];
  for (const { on } of pulls) await one.ada.pulls.requestReviewers({ ...on, reviewers: ['rea'] });
  const mine = async (login) => (await one.own(login, 'GET', `${one.api}/waggle/pulls`)).body;
  const titles = (list) => list.map(({ title }) => title);
  expect(titles((await mine('rea')).review_requested)).toEqual(['second', 'first']);
  expect(titles((await mine('ada')).authored).slice(0, 3)).toEqual(['draft', 'second', 'first']);
  await host.tenant.client.call(putGrant, { login: 'rea', repository: two.full_name, role: 'none' });
  expect(titles((await mine('rea')).review_requested)).toEqual(['first']);
  await one.rea.pulls.createReview({ ...pulls[0].on, event: 'APPROVE' });
  expect((await mine('rea')).review_requested).toEqual([]);
});

test('jobs comment as one bot, through Octokit and gh, and cannot approve', async () => {
  const pool = await host.stack.addPool();
  const jobs = {
    one: { permissions: { 'pull-requests': 'write' } },
    two: { permissions: { issues: 'write' } },
    three: { permissions: { 'pull-requests': 'read' } },
  };
  const { open, api, at, url } = await newProject(host, tokens, {
    '.github/workflows/ci.yml': workflow(jobs, { on: { push: { branches: ['main'] } } }),
  });
  const claims = [await pool.claim(), await pool.claim(), await pool.claim()];
  const token = Object.fromEntries(claims.map(({ name, actionsToken }) => [name, actionsToken]));
  const [one, two, three] = Object.keys(jobs).map((name) => octokitFor(api, token[name]));
  const pull = await open('by-jobs');

  const { data: first } = await one.issues.createComment({ ...pull.issue, body: 'Coverage: 1' });
  const { data: second } = await two.issues.createComment({ ...pull.issue, body: 'Coverage: 2' });
  expect([first.user.login, first.user.type, first.user.id]).toEqual([
    'github-actions[bot]',
    'Bot',
    second.user.id,
  ]);
  await two.issues.updateComment({ ...at, comment_id: first.id, body: 'Coverage: 3' });
  expect((await refusal(one.pulls.createReview({ ...pull.on, event: 'APPROVE' }))).message).toContain(
    'not permitted to approve',
  );
  expect((await three.pulls.listFiles(pull.on)).data).toHaveLength(1);
  expect(await statusOf(three.issues.createComment({ ...pull.issue, body: 'x' }))).toBe(403);

  const { run } = host.folder({ GH_TOKEN: token.one, GH_NO_UPDATE_NOTIFIER: '1', GH_TELEMETRY: 'false' });
  const gh = async (...args) => {
    const { stdout, stderr } = await run('gh', ['api', '-H', `Authorization: token ${token.one}`, ...args]);
    return stdout.trim() || stderr;
  };
  expect(await gh(`${url}/issues/1/labels`, '-f', 'labels[]=size/S', '--jq', '.[].name')).toBe('size/S');
  expect(await gh(`${url}/issues/1/comments?per_page=1`, '--paginate', '--jq', '.[].body')).toBe(
    'Coverage: 3\nCoverage: 2',
  );
});

test("each change reaches a hook once, with GitHub's payload", async () => {
  const { ada, bob, at, open, tested, full_name: repository, tree } = await newProject(host, tokens);
  using server = await destination();
  const events = ['pull_request', 'pull_request_review', 'pull_request_review_comment', 'issue_comment'];
  await subscribe(host.tenant, server.url, events, { repository });
  const pull = await open('hooked');
  const { on, issue } = pull;
  const { merge_commit_sha } = await tested(pull);
  await ada.pulls.update({ ...on, title: 'New', draft: true });
  await ada.pulls.update({ ...on, draft: false });
  await ada.issues.addLabels({ ...issue, labels: ['bug'] });
  await ada.issues.removeAllLabels(issue);
  await ada.pulls.requestReviewers({ ...on, reviewers: ['bob', 'rea'] });
  await ada.pulls.removeRequestedReviewers({ ...on, reviewers: ['rea'] });
  const { id: comment_id } = (await bob.issues.createComment({ ...issue, body: 'One' })).data;
  await bob.issues.updateComment({ ...at, comment_id, body: 'Two' });
  await bob.issues.deleteComment({ ...at, comment_id });
  const { id: review_id } = (
    await bob.pulls.createReview({ ...on, comments: [{ path: 'hooked', line: 1, body: 'Hm' }] })
  ).data;
  await bob.pulls.submitReview({ ...on, review_id, event: 'APPROVE' });
  await bob.pulls.updateReview({ ...on, review_id, body: 'Good' });
  await ada.pulls.dismissReview({ ...on, review_id, message: 'No' });
  const [{ id }] = (await ada.pulls.listReviewComments(on)).data;
  await bob.pulls.updateReviewComment({ ...at, comment_id: id, body: 'Ah' });
  await bob.pulls.deleteReviewComment({ ...at, comment_id: id });
  await tree.commit({ more: 'x' });
  await tree.git('push', 'origin', 'hooked');
  await tested(pull);
  await ada.pulls.update({ ...on, state: 'closed' });
  await ada.pulls.update({ ...on, state: 'open' });

  const actions = {
    pull_request: `opened edited converted_to_draft ready_for_review labeled unlabeled review_requested review_requested
      review_request_removed synchronize closed reopened`,
    issue_comment: 'created edited deleted',
    pull_request_review: 'submitted edited dismissed',
    pull_request_review_comment: 'created edited deleted',
  };
  const expected = Object.entries(actions).flatMap(([event, list]) =>
    list.split(/\s+/).map((action) => `${event}.${action}`),
  );
  await until(() => server.received.some(({ what }) => what === 'pull_request.reopened'));
  await server.got(expected.length);
  expect(server.received.map(({ what }) => what).sort()).toEqual(expected.sort());
  const payloads = server.received.map(({ what, body }) => [what, JSON.parse(body)]);
  expect(payloads.flatMap(([what, payload]) => departuresFromSchema(what, payload))).toEqual([]);
  expect(Object.fromEntries(payloads)).toMatchObject({
    'pull_request.opened': {
      number: 1,
      pull_request: { title: 'hooked', mergeable: true, merge_commit_sha, additions: 1 },
    },
    'pull_request.edited': { changes: { title: { from: 'hooked' } } },
    'issue_comment.deleted': {
      comment: { body: 'Two' },
      issue: { pull_request: {} },
      sender: { login: 'bob' },
    },
    'pull_request_review.submitted': { review: { state: 'approved' } },
  });
});
