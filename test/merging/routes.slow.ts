/** Merging through the service with its worker running, by Octokit and stock git. */
import { beforeAll, expect, test } from 'vitest';
import { createPersonalToken } from '../../protocol/admin/credentials.ts';
import { addUser, putGrant } from '../../protocol/admin/people.ts';
import { listAudit } from '../../protocol/ci/records.ts';
import { protect } from '../../protocol/git/protection-routes.ts';
import { newRepository, octokitFor, refusal } from '../rest/fixtures.ts';
import { type GitHost, startGitHost } from '../support/git-service.ts';
import { until } from '../support/until.ts';

let host: GitHost;
let token: string;

beforeAll(async () => {
  host = await startGitHost();
  await host.tenant.client.call(addUser, { login: 'ada', email: 'ada@example.test' });
  ({ token } = await host.tenant.client.call(createPersonalToken, { login: 'ada' }));
  return host.stop;
});

/** Ada may write, and the repository's own client is an admin's. */
async function project(rules?) {
  const repo = await newRepository(host);
  const { tree, at } = repo;
  await host.tenant.client.call(putGrant, { login: 'ada', repository: repo.full_name, role: 'write' });
  await tree.commit({ shared: 'first\n' });
  await tree.git('push', 'origin', 'main');
  if (rules) await host.tenant.client.call(protect, { ...at, pattern: 'refs/heads/main', ...rules });
  const ada = octokitFor(repo.api, token);
  const read = async (on) => (await ada.pulls.get(on)).data;
  return {
    ...repo,
    ada,
    read,
    settled: (on) =>
      until(
        () => read(on),
        ({ mergeable }) => mergeable !== null,
      ),
    async propose(head, files = { [head]: '1' }, base = 'main') {
      await tree.git('checkout', '-b', head, base);
      const sha = await tree.commit(files, `Work on ${head}`);
      await tree.git('push', 'origin', head);
      const { data } = await ada.pulls.create({ ...at, head, base, title: `Add ${head}` });
      return { ...at, pull_number: data.number, sha };
    },
    async ask({ pull_number, sha }, body = {}, { method = 'PUT', as = token } = {}) {
      const init = {
        method,
        body: JSON.stringify({ sha, ...body }),
        headers: { authorization: `token ${as}` },
      };
      const response = await repo.fetch(`/pulls/${pull_number}/waggle/merge`, init);
      return { ...(await response.json()), status: response.status };
    },
    async tip(format) {
      await tree.git('fetch', 'origin');
      return tree.git('log', '-1', `--format=${format}`, 'origin/main');
    },
    pass: (sha) => repo.octokit.repos.createCommitStatus({ ...at, sha, context: 'lint', state: 'success' }),
  };
}

test("GitHub's route merges the head that it names, once, with GitHub's messages and authors", async () => {
  const p = await project();
  const stale = await p.propose('a');
  const on = { ...stale, sha: await p.tree.commit({ a: '2' }, 'More') };
  await p.tree.git('push', 'origin', 'a');
  expect(await refusal(p.ada.pulls.merge(stale))).toMatchObject({ status: 409 });
  expect(await refusal(p.ada.pulls.checkIfMerged(on))).toMatchObject({ status: 404 });
  const { data } = await p.octokit.pulls.merge({ ...on, merge_method: 'squash' });
  expect(await p.tip('%H %an <%ae> %cn%n%B')).toBe(
    `${data.sha} Ada <ada@example.test> waggle[bot]\nAdd a (#1)\n\n* Work on a\n\n* More`,
  );
  expect(await p.read(on)).toMatchObject({ merged: true, merge_commit_sha: data.sha, commits: 2 });
  expect((await p.ada.pulls.checkIfMerged(on)).status).toBe(204);
  expect(await refusal(p.ada.pulls.merge(on))).toMatchObject({ status: 405 });

  await p.ada.pulls.merge({ ...(await p.propose('b')), sha: undefined, commit_message: '$(own) text' });
  expect(await p.tip('%an%n%B')).toBe('ada\nMerge pull request #2 from acme/b\n\n$(own) text');
});

test('a conflict is named and refused, and a stack survives a squash and the deletion of its base', async () => {
  const p = await project();
  const [parent, rival] = [await p.propose('a', { shared: 'a\n' }), await p.propose('r', { shared: 'r\n' })];
  const child = await p.propose('b', { shared: 'b\n' }, 'a');
  expect(await p.ask(parent, { method: 'squash', deleteBranch: true })).toMatchObject({ outcome: 'merged' });
  expect(await p.tree.git('ls-remote', 'origin', 'refs/heads/a')).toBe('');

  expect(await p.settled(rival)).toMatchObject({ mergeable_state: 'dirty', conflicts: ['shared'] });
  const named = { message: expect.stringContaining('shared') };
  expect(await refusal(p.ada.pulls.merge(rival))).toMatchObject({ status: 405, ...named });
  expect(await refusal(p.ada.pulls.updateBranch(rival))).toMatchObject({ status: 422, ...named });

  expect(await p.settled(child)).toMatchObject({
    base: { ref: 'main' },
    mergeable_state: 'clean',
    commits: 1,
  });
  await p.octokit.repos.createCommitStatus({ ...child, context: 'optional', state: 'failure' });
  expect(await p.read(child)).toMatchObject({ mergeable_state: 'unstable' });
  const updateFrom = (expected_head_sha) => p.ada.pulls.updateBranch({ ...child, expected_head_sha });
  expect(await refusal(updateFrom(parent.sha))).toMatchObject({ status: 422 });
  expect((await updateFrom(child.sha)).status).toBe(202);
  expect((await refusal(updateFrom(undefined))).message).toMatch(/no new commits/);
  const main = await p.tip('%H');
  expect(await p.tree.git('log', '-1', '--format=%P %s', 'origin/b')).toBe(
    `${child.sha} ${main} Merge branch 'main' into b`,
  );
  await p.ada.pulls.merge({ ...child, sha: undefined, merge_method: 'rebase' });
  expect(await p.tip('%P %cn %s')).toBe(`${main} ada Work on b`);
});

test('rules hold until a check passes, which auto-merge waits for, or until an admin asks to bypass them', async () => {
  const p = await project({ checks: ['lint'] });
  const [first, second] = [await p.propose('a'), await p.propose('b')];
  expect(await p.settled(first)).toMatchObject({ mergeable_state: 'blocked' });
  expect(await refusal(p.octokit.pulls.merge(first))).toMatchObject({
    status: 405,
    message: expect.stringContaining('lint'),
  });
  expect(await p.ask(first, { bypass: true })).toMatchObject({ status: 403 });
  expect(await p.ask(first, { bypass: true }, { as: host.tenant.token })).toMatchObject({
    outcome: 'merged',
  });
  expect(JSON.stringify(await host.tenant.client.call(listAudit, {}))).toContain('bypass protection');

  expect(await p.ask(second, { auto: true })).toMatchObject({ outcome: 'waiting' });
  expect(await p.ask(second, {}, { method: 'DELETE' })).toMatchObject({ stopped: 'auto-merge' });
  await p.ask(second, { auto: true, method: 'squash' });
  expect((await p.read(second)).auto_merge).toMatchObject({
    enabled_by: { login: 'ada' },
    merge_method: 'squash',
  });
  await p.pass(second.sha);
  const merged = await until(
    () => p.read(second),
    ({ merged }) => merged,
  );
  expect(merged).toMatchObject({ merged_by: { login: 'ada' }, auto_merge: null });
});

test("a branch with a queue refuses GitHub's route, and a merge waits for its checks to enter the queue", async () => {
  const p = await project({ checks: ['lint'], queue: true });
  const on = await p.propose('a');
  expect((await refusal(p.ada.pulls.merge(on))).message).toMatch(/through the merge queue/);
  expect(await p.ask(on, { method: 'squash', title: 'Own', deleteBranch: true })).toMatchObject({
    outcome: 'waiting',
  });
  await p.pass(on.sha);
  const group = (
    await until(() => p.tree.git('ls-remote', 'origin', 'refs/heads/gh-readonly-queue/*'))
  ).slice(0, 40);
  expect((await p.read(on)).auto_merge).toBeNull();
  await p.pass(group);
  await until(async () => (await p.tree.git('ls-remote', 'origin', 'refs/heads/a')) === '');
  expect(await p.tip('%H %s')).toBe(`${group} Own`);
});

test('an approval or a merge that was meant for another base is refused', async () => {
  const p = await project({ queue: true });
  await p.tree.git('push', 'origin', 'main:refs/heads/release');
  const on = await p.propose('a');
  expect(await p.ask(on, { base: 'release', auto: true })).toMatchObject({ status: 409 });
  await p.ada.pulls.update({ ...on, base: 'release' });
  const moved = { status: 409, message: expect.stringContaining('is now release') };
  const approve = (base) => p.octokit.pulls.createReview({ ...on, event: 'APPROVE', base });
  expect(await refusal(approve('main'))).toMatchObject(moved);
  expect(await p.ask(on, { base: 'main' })).toMatchObject({ status: 409 });
  expect((await approve('release')).data.state).toBe('APPROVED');
  expect(await p.ask(on, { base: 'release' })).toMatchObject({ outcome: 'merged' });
});
