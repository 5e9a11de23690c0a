/** Reviews, and threads that follow their lines. */
import { beforeAll, describe, expect, test } from 'vitest';
import { addTeam, addTeamMember } from '../../protocol/admin/people.ts';
import { Thread } from '../../protocol/pulls/objects.ts';
import { refusal } from '../rest/fixtures.ts';
import { type GitHost, startGitHost } from '../support/git-service.ts';
import { addPeople, newProject, numbered, text } from './fixtures.ts';

let host: GitHost;
let tokens: Record<string, string>;
let app: Awaited<ReturnType<typeof newProject>>;

beforeAll(async () => {
  host = await startGitHost();
  tokens = await addPeople(host);
  app = await newProject(host, tokens);
  return host.stop;
});

const messageOf = async (call) => (await refusal(call)).message;
const threadsOf = async ({ number }, login = 'ada', project = app) =>
  Thread.array().parse((await project.own(login, 'GET', `/pulls/${number}/waggle/threads`)).body);

describe('a review', () => {
  test('is seen by nobody else until it is submitted, with all its comments', async () => {
    const { ada, bob, at } = app;
    const pull = await app.open('pending', { f: 'a\nb\n' });
    const { on } = pull;
    const comments = [{ path: 'f', position: 2, body: 'First' }];
    const { data: review } = await bob.pulls.createReview({ ...on, body: 'So far', comments });
    expect(review.state).toBe('PENDING');
    expect(await messageOf(bob.pulls.createReview(on))).toContain('one pending review');
    const { data: added } = await bob.pulls.createReviewComment({
      ...on,
      path: 'f',
      line: 1,
      body: 'Second',
      pending: true,
    });
    expect(added.pull_request_review_id).toBe(review.id);
    await bob.pulls.createReplyForReviewComment({ ...on, comment_id: added.id, body: 'Third' });

    const seenBy = async (login) => [
      (await app[login].pulls.listReviews(on)).data.length,
      (await threadsOf(pull, login)).flatMap((thread) => thread.comments).length,
    ];
    expect([await seenBy('bob'), await seenBy('ada')]).toEqual([
      [1, 3],
      [0, 0],
    ]);
    const hidden = [
      () => ada.pulls.getReview({ ...on, review_id: review.id }),
      () => ada.pulls.listCommentsForReview({ ...on, review_id: review.id }),
      () => ada.pulls.submitReview({ ...on, review_id: review.id, event: 'COMMENT' }),
      () => ada.pulls.deletePendingReview({ ...on, review_id: review.id }),
      () => ada.pulls.getReviewComment({ ...at, comment_id: added.id }),
      () => ada.pulls.updateReviewComment({ ...at, comment_id: added.id, body: 'x' }),
      () => ada.pulls.createReplyForReviewComment({ ...on, comment_id: added.id, body: 'x' }),
    ];
    for (const call of hidden) expect((await refusal(call())).status, String(call)).toBe(404);
    expect((await ada.pulls.listReviewCommentsForRepo(at)).data).toEqual([]);
    expect((await ada.issues.listEventsForTimeline(pull.issue)).data).toEqual([]);

    const { data: submitted } = await bob.pulls.createReview({ ...on, event: 'REQUEST_CHANGES' });
    expect(submitted).toMatchObject({
      id: review.id,
      state: 'CHANGES_REQUESTED',
      body: 'So far',
      commit_id: pull.sha,
    });
    expect(await seenBy('ada')).toEqual([1, 3]);
    expect((await ada.pulls.listCommentsForReview({ ...on, review_id: review.id })).data).toMatchObject([
      { line: 2, side: 'RIGHT', diff_hunk: '@@ -0,0 +1,2 @@\n+a\n+b' },
      { line: 1 },
      { in_reply_to_id: added.id },
    ]);
    expect((await ada.pulls.listReviewCommentsForRepo(at)).data).toHaveLength(3);

    const { data: dropped } = await bob.pulls.createReview({ ...on, comments });
    await bob.pulls.deletePendingReview({ ...on, review_id: dropped.id });
    expect([await seenBy('bob'), (await ada.pulls.get(on)).data.review_comments]).toEqual([[1, 3], 3]);
  });

  test("cannot approve one's own change, and only a verdict can be dismissed", async () => {
    const { ada, bob, rea } = app;
    const { on, issue } = await app.open('judged');
    const give = async (by, event, body = 'Words') =>
      (await by.pulls.createReview({ ...on, event, body })).data.id;
    expect(await messageOf(give(ada, 'APPROVE'))).toBe('Can not approve your own pull request');
    expect(await messageOf(give(ada, 'REQUEST_CHANGES'))).toContain('your own pull request');
    const { id: review_id } = (await ada.pulls.createReview(on)).data;
    expect(await messageOf(ada.pulls.submitReview({ ...on, review_id, event: 'APPROVE' }))).toContain(
      'your own',
    );
    expect(await messageOf(give(bob, 'REQUEST_CHANGES', ''))).toContain('needs a body');

    const [approval, comment] = [await give(bob, 'APPROVE'), await give(rea, 'COMMENT')];
    const dismiss = (by, review_id) => by.pulls.dismissReview({ ...on, review_id, message: 'Stale' });
    expect((await refusal(dismiss(rea, approval))).status).toBe(403);
    expect(
      (await refusal(ada.pulls.updateReview({ ...on, review_id: approval, body: 'Great' }))).status,
    ).toBe(403);
    expect(await messageOf(dismiss(ada, comment))).toContain('Can not dismiss');
    expect((await dismiss(ada, approval)).data.state).toBe('DISMISSED');
    expect((await ada.issues.listEventsForTimeline(issue)).data).toMatchObject([
      { event: 'reviewed', state: 'dismissed' },
      { event: 'reviewed', state: 'commented' },
      {
        event: 'review_dismissed',
        dismissed_review: { review_id: approval, state: 'approved', dismissal_message: 'Stale' },
      },
    ]);
  });

  test('answers the requests to its author and to their teams', async () => {
    const { ada, bob } = app;
    const { client } = host.tenant;
    await client.call(addTeam, { team: 'core' });
    for (const login of ['ada', 'bob']) await client.call(addTeamMember, { team: 'core', login });
    const { on } = await app.open('asked');
    const ask = (more) => ada.pulls.requestReviewers({ ...on, ...more });
    const asked = async () => {
      const { users, teams } = (await ada.pulls.listRequestedReviewers(on)).data;
      return [...users.map(({ login }) => login), ...teams.map(({ slug }) => slug)];
    };
    expect(await messageOf(ask({ reviewers: ['ada'] }))).toContain('pull request author');
    for (const bad of [{ reviewers: ['sam'] }, { reviewers: ['nobody'] }, { team_reviewers: ['none'] }])
      expect(await messageOf(ask(bad))).toContain('only be requested from collaborators');
    await ask({ reviewers: ['BOB', 'rea', 'bob'], team_reviewers: ['acme/core'] });
    await ada.pulls.createReview({ ...on, event: 'COMMENT', body: 'My own notes' });
    expect(await asked()).toEqual(['bob', 'rea', 'core']);
    await bob.pulls.createReview({ ...on, event: 'APPROVE' });
    expect(await asked()).toEqual(['rea']);
  });
});

describe('a thread', () => {
  test('follows its lines through pushes, a rebase and a rename, or is outdated with its hunk', async () => {
    const project = await newProject(host, tokens);
    const { bob, tree } = project;
    // Lines 10 to 12 are rewritten, and line 30 is deleted.
    let lines = numbered(40).toSpliced(29, 1).toSpliced(9, 3, 'ten', 'eleven', 'twelve');
    const pull = await project.open('moving', { 'a.txt': text(lines) });
    const comments = [
      { body: 'range', start_line: 10, line: 11 },
      { body: 'line', line: 12 },
      { body: 'deleted', side: 'LEFT', line: 30 },
    ].map((comment) => ({ path: 'a.txt', ...comment }));
    await bob.pulls.createReview({ ...pull.on, event: 'COMMENT', comments });
    await bob.pulls.createReviewComment({
      ...pull.on,
      commit_id: pull.sha,
      path: 'a.txt',
      subject_type: 'file',
      body: 'file',
    });
    const places = async () =>
      (await threadsOf(pull, 'ada', project)).map(({ outdated, comments: [{ path, start_line, line }] }) =>
        outdated ? 'outdated' : `${path}:${start_line ? `${start_line}-` : ''}${line}`,
      );
    const push = async (files) => {
      await tree.commit(files);
      await tree.git('push', '--force', 'origin', 'main', 'moving');
      return places();
    };

    lines = lines.toSpliced(5, 0, 'new', 'new too');
    expect(await push({ 'a.txt': text(lines) })).toEqual(['a.txt:12-13', 'a.txt:14', 'a.txt:30', 'a.txt:1']);

    await tree.git('checkout', 'main');
    await tree.commit({ 'a.txt': text(['top', ...numbered(40)]) });
    await tree.git('rebase', 'main', 'moving');
    lines = ['top', ...lines];
    expect(await push({})).toEqual(['a.txt:13-14', 'a.txt:15', 'a.txt:31', 'a.txt:1']);

    await tree.git('mv', 'a.txt', 'b.txt');
    expect(await push({})).toEqual(['b.txt:13-14', 'b.txt:15', 'b.txt:31', 'b.txt:1']);

    const changed = lines.toSpliced(32, 0, 'line 30').with(31, 'near it').toSpliced(13, 0, 'between');
    expect(await push({ 'b.txt': text(changed) })).toEqual(['outdated', 'b.txt:16', 'outdated', 'b.txt:1']);
    expect((await bob.pulls.listReviewComments(pull.on)).data[0]).toMatchObject({
      path: 'a.txt',
      line: null,
      position: null,
      original_start_line: 10,
      original_line: 11,
      original_commit_id: pull.sha,
      diff_hunk: '@@ -7,6 +7,5 @@\n line 7\n line 8\n line 9\n-line 10\n-line 11\n-line 12\n+ten\n+eleven',
    });
    expect(await push({ 'b.txt': text(lines) })).toEqual(['b.txt:13-14', 'b.txt:15', 'b.txt:31', 'b.txt:1']);
  });

  test('must be on the diff of a commit of its pull request, which is then kept', async () => {
    const { bob, tree } = app;
    const foreign = await app.branch('foreign');
    const pull = await app.open('kept', { 'a.txt': text(numbered(40).with(1, 'two').with(29, 'thirty')) });
    await app.tested(pull);
    const comment = (more) =>
      bob.pulls.createReviewComment({ ...pull.on, body: 'x', path: 'a.txt', line: 2, ...more });
    expect(await messageOf(comment({ line: 15 }))).toContain('line must be part of the diff');
    expect(await messageOf(comment({ path: '*' }))).toContain('path must be part of the diff');
    expect(await messageOf(comment({ start_line: 2, line: 30 }))).toContain('same hunk');
    expect(await messageOf(comment({ start_line: 3 }))).toContain('before');
    expect(await messageOf(comment({ line: undefined }))).toContain('needs a line');
    expect(await messageOf(comment({ commit_id: foreign, path: 'foreign', line: 1 }))).toContain(
      'not part of the pull request',
    );

    const replaced = await app.branch('kept', { other: 'x\n' });
    await app.tested(pull);
    expect((await comment({ commit_id: pull.sha })).data).toMatchObject({ line: null, original_line: 2 });
    await bob.pulls.createReview({ ...pull.on, event: 'APPROVE' });
    await app.branch('kept', { third: 'x\n' });
    const mirror = await host.clone(await tree.git('remote', 'get-url', 'origin'), ['--mirror']);
    expect((await mirror.git('rev-list', '--all')).split('\n')).toEqual(
      expect.arrayContaining([pull.sha, replaced]),
    );
  });

  test('is resolved by those whom it concerns, and outlives its first comment', async () => {
    const { ada, bob, at } = app;
    const pull = await app.open('resolved');
    const { id } = (
      await bob.pulls.createReviewComment({ ...pull.on, path: 'resolved', line: 1, body: 'Why?' })
    ).data;
    const reply = async (comment_id) =>
      (await ada.pulls.createReplyForReviewComment({ ...pull.on, comment_id, body: 'So' })).data;
    expect((await reply((await reply(id)).id)).in_reply_to_id).toBe(id);
    const resolve = (login, resolved) =>
      app.own(login, 'PATCH', `/pulls/${pull.number}/waggle/threads/${id}`, { resolved });
    expect((await resolve('rea', true)).status).toBe(403);
    expect((await resolve('ada', true)).body).toMatchObject({ id, resolved_by: { login: 'ada' } });
    await bob.pulls.deleteReviewComment({ ...at, comment_id: id });
    expect(await threadsOf(pull)).toMatchObject([
      { id, resolved_by: { login: 'ada' }, comments: [{ line: 1 }, { line: 1 }] },
    ]);
    expect((await resolve('bob', false)).body.resolved_by).toBeNull();
  });
});
