import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { moveTenant } from '../../protocol/admin/router.ts';
import { SETTINGS, startGitDeployment } from '../git-moves/fixtures.ts';
import { until } from '../support/until.ts';

test('pull requests are opened and discussed all through a move, and none of it is lost or numbered twice', {
  timeout: 600_000,
}, async () => {
  const waggle = await startGitDeployment({
    a: { git: true, settings: SETTINGS },
    b: { settings: SETTINGS },
  });
  await using _stop = { [Symbol.asyncDispose]: waggle.stop };
  const owner = await waggle.addOwner('acme');
  const { tree } = await owner.addRepository('app', { file: 'one\n' });
  const api = (method, path, body?) => owner.api(method, `/api/v3/repos/acme/app${path}`, body);
  const steps = ['pack git-objects', 'pause', 'pack events'];
  const branches = ['before', ...steps.map((step) => step.replace(' ', '-')), 'after'];
  await tree.commit({ file: 'two\n' });
  await tree.git('push', 'origin', ...branches.map((branch) => `HEAD:refs/heads/${branch}`));

  const opened = [];
  async function open() {
    const head = branches[opened.length];
    const { number } = await api('POST', '/pulls', { title: head, head, base: 'main' });
    await api('POST', `/issues/${number}/labels`, { labels: [head] });
    await api('POST', `/pulls/${number}/comments`, { body: head, path: 'file', line: 1 });
    opened.push(number);
  }
  await open();

  const acknowledged = [];
  let isMoving = true;
  async function discuss() {
    for (let n = 0; isMoving; n++) {
      // One that is under way at the very hand-over is told to try again.
      const comment = await api('POST', '/issues/1/comments', { body: `${n}` }).catch((error) => {
        expect(error.message).toMatch(/503.*is moving/);
      });
      if (comment) acknowledged.push({ id: comment.id, body: comment.body });
      await sleep(500);
    }
  }
  const discussion = discuss();
  const holds = steps.map((step) => waggle.hold('acme', step));
  await waggle.admin.call(moveTenant, { tenant: 'acme', to: 'b' });
  for (const { reached, release } of holds) {
    await Promise.race([reached(), discussion]);
    await open();
    release();
  }
  isMoving = false;
  await discussion;
  expect(await waggle.moveEnded('acme')).toMatchObject({ cell: 'b' });
  await open();

  expect(opened).toEqual([1, 2, 3, 4, 5]);
  for (const [n, head] of branches.entries()) {
    const pull = await until(
      () => api('GET', `/pulls/${n + 1}`),
      ({ mergeable }) => mergeable,
    );
    expect(pull).toMatchObject({ title: head, labels: [{ name: head }], review_comments: 1 });
    expect(await api('GET', `/pulls/${n + 1}/comments`)).toMatchObject([{ body: head, line: 1 }]);
  }
  const comments = [];
  for (let page = 1; comments.length === (page - 1) * 100; page++)
    comments.push(...(await api('GET', `/issues/1/comments?per_page=100&page=${page}`)));
  expect(comments.map(({ id, body }) => ({ id, body }))).toEqual(expect.arrayContaining(acknowledged));
  expect((await api('GET', '/pulls/1')).comments).toBe(comments.length);
});
