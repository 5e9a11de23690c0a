/** What the dashboard reads for a pull request, and its way to the git service. */
import { beforeAll, expect, test } from 'vitest';
import { EMPTY_TREE } from '../../protocol/git/refs.ts';
import { callApi, startWorld, type World } from '../hosted/fixtures.ts';
import { addRepository } from '../support/git-service.ts';

let world: World;
beforeAll(async () => {
  world = await startWorld({ functions: ['api'] });
  return world.stop;
});

async function read({ url }, target: string, query = {}) {
  return (await callApi(`${url}/waggle/${target}?${new URLSearchParams(query)}`, world.tenant.token)).json();
}

const lines = (changes = {}, length = 30) =>
  Array.from({ length }, (_, n) => `${changes[n] ?? n}\n`).join('');
const changedLines = ({ files }) => files.flatMap(({ patch }) => patch.match(/^[-+].*/gm));

test('the changes since an earlier head leave out what a rebase has brought in', async () => {
  const app = await world.project({ file: lines() });
  await app.tree.git('switch', '-c', 'topic');
  const since = await app.push({ file: lines({ 2: 'reviewed' }) });
  const added = await app.push({ file: lines({ 2: 'reviewed', 10: 'later' }) });
  const plain = await read(app, 'diff', { base: app.sha, head: added, since });
  expect(changedLines(plain)).toEqual(['-10', '+later']);

  await app.tree.git('switch', 'main');
  const base = await app.push({ file: lines({ 25: 'theirs' }), other: 'theirs\n' });
  await app.tree.git('rebase', 'main', 'topic');
  await app.tree.git('push', '--force', 'origin', 'topic');
  const head = await app.tree.git('rev-parse', 'HEAD');
  const rebased = await read(app, 'diff', { base, head, since });
  expect([changedLines(rebased), rebased.conflicted]).toEqual([['-10', '+later'], false]);
  expect(changedLines(await read(app, 'diff', { base, head }))).toEqual(['-2', '+reviewed', '-10', '+later']);

  await app.tree.git('switch', '-c', 'clash', 'main');
  const clash = await app.push({ file: lines({ 2: 'clash', 25: 'theirs' }) });
  const resolved = await app.push({ file: lines({ 2: 'both', 25: 'theirs' }) });
  const conflicted = await read(app, 'diff', { base: clash, head: resolved, since });
  expect(conflicted.conflicted).toBe(true);
  expect(changedLines(conflicted)).toEqual(expect.arrayContaining(['-clash', '-reviewed', '+both']));
  expect(await read(app, 'diff', { base, head, since: 'f'.repeat(40) })).toMatchObject({ status: '404' });
});

test('a patch that is too large for the list is given by itself', async () => {
  const app = await world.project({ small: '1\n' });
  const head = await app.push({ 'large*': lines({}, 100_000), larger: '2\n' });
  const sides = { base: app.sha, head };
  const { files } = await read(app, 'diff', sides);
  expect(files.map(({ patch }) => patch !== undefined)).toEqual([false, true]);
  expect(changedLines(await read(app, 'diff', { ...sides, path: 'large*' }))).toHaveLength(100_000);
});

test('a diff tells of a change of mode, which no line shows', async () => {
  const app = await world.project({ plain: '1\n', script: '1\n' });
  await app.tree.commit({ added: '1\n', plain: '2\n', script: '2\n' });
  await app.tree.git('update-index', '--chmod=+x', 'script');
  await app.tree.git('commit', '--amend', '--no-edit');
  await app.tree.git('push', 'origin', 'main');
  const { files } = await read(app, 'diff', { base: app.sha, head: await app.tree.git('rev-parse', 'HEAD') });
  expect(files.map(({ newMode }) => newMode)).toEqual([undefined, undefined, '100755']);
});

test('a head that shares no history with its base has its files and its commits', async () => {
  const app = await world.project({ file: '1\n' });
  const sides = { base: EMPTY_TREE, head: app.sha };
  expect(changedLines(await read(app, 'diff', sides))).toEqual(['+1']);
  expect(await read(app, 'diff', { ...sides, since: app.sha })).toMatchObject({ files: [] });
  expect(await read(app, 'compare', sides)).toMatchObject({ ahead: 1 });
});

test("a commit's annotations are those of its latest checks, the failed ones first", async () => {
  const app = await world.project({ file: lines() });
  for (const [name, conclusion, message] of [
    ['lint', 'failure', 'replaced'],
    ['lint', 'failure', 'wrong'],
    ['style', 'success', 'odd'],
  ]) {
    const annotations = [{ path: 'file', annotation_level: 'warning', start_line: 1, end_line: 2, message }];
    const output = { title: name, summary: name, annotations };
    await callApi(`${app.url}/check-runs`, world.tenant.token, {
      name,
      head_sha: app.sha,
      conclusion,
      output,
    });
  }
  expect(await read(app, `check-annotations/${app.sha}`)).toMatchObject({
    annotations: [{ check: 'lint', message: 'wrong', by: expect.any(String) }, { message: 'odd' }],
    total: 2,
  });
  const absent = 'f'.repeat(40);
  expect(await read(app, 'checks', { shas: [app.sha, absent] })).toEqual({
    [app.sha]: await read(app, `checks/${app.sha}`),
    [absent]: { checks: [], statuses: [] },
  });
});

test("the dashboard's origin passes on its own pages' writes, and no repository's files", async () => {
  const { stack, tenant } = world;
  const app = await world.project({ file: '1' });
  const post = (origin: string) =>
    fetch(`${stack.url}/api/v3/repos/${app.full_name}/statuses/${app.sha}`, {
      method: 'POST',
      headers: { origin, authorization: `Bearer ${tenant.token}` },
      body: '{"state":"success"}',
    });
  expect([(await post(stack.url)).status, (await post('http://other.localhost')).status]).toEqual([201, 403]);
  expect((await callApi(`${stack.url}/api/v3/user`, tenant.token)).status).toBe(200);

  const owner = await stack.addTenant({ name: 'api' });
  const tree = await world.workTree((await addRepository(owner, { name: 'v3' })).remote);
  await tree.commit({ 'logo.svg': '<svg/>' });
  await tree.git('push', 'origin', 'main');
  expect((await callApi(`${stack.url}/api/v3/raw/main/logo.svg`, owner.token)).status).toBe(404);
});
