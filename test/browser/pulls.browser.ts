/** Pull requests, as their author and their reviewer use them. */
import type { Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { signInLink } from '../../cli/session/sign-in-link.ts';
import { createPersonalToken } from '../../protocol/admin/credentials.ts';
import { addUser } from '../../protocol/admin/people.ts';
import { protect } from '../../protocol/git/protection-routes.ts';
import { callApi, startWorld, type World } from '../hosted/fixtures.ts';
import { withToken } from '../support/git-service.ts';
import { goTo, isAccessible, press, report, sees, useBrowser } from './fixtures.ts';

const visit = useBrowser();
let world: World;
const tokens: Record<string, string> = {};
beforeAll(async () => {
  world = await startWorld();
  for (const login of ['ada', 'bob']) {
    await world.tenant.client.call(addUser, { login, admin: true });
    tokens[login] = (await world.tenant.client.call(createPersonalToken, { login })).token;
  }
});
afterAll(() => world.stop());

/** A dialog fails the visitor's test, and so does a script that the policy had to stop. */
const HOSTILE = '<img src=x onerror=alert(1)><script>alert(2)</script> [link](javascript:alert(3))';
const WORKFLOW =
  'on: [pull_request, merge_group]\njobs: { test: { runs-on: ubuntu-latest, steps: [{ run: "true" }] } }';

const program = (changes = {}, length = 40) =>
  Array.from(
    { length },
    (_, n) => `${changes[n + 1] ?? `export const price${n + 1} = cents(${n + 1});`}\n`,
  ).join('');

const visitAs = async (login: string, path: string) =>
  visit((await signInLink(world.tenant.client, path, login)).url);
const tab = (page: Page, name: string) =>
  page.getByRole('navigation', { name: 'Pull request', exact: true }).getByRole('link', { name }).click();
const field = (page: Page, name: string | RegExp) => page.getByRole('textbox', { name });
const closed = (page: Page) => page.getByRole('dialog').waitFor({ state: 'detached' });
const changedLines = (page: Page) =>
  page.locator('.diff-line :is(.diff-code-insert, .diff-code-delete)').allTextContents();
/** What a page does when its tab is shown again, in place of waiting for its next poll. */
const refresh = (page: Page) => page.evaluate("dispatchEvent(new Event('visibilitychange'))");

test('a pushed branch is proposed, reviewed, rebased, approved and landed by the queue', {
  timeout: 400_000,
}, async () => {
  const app = await world.project({ 'cart.ts': program(), '.github/workflows/ci.yml': WORKFLOW });
  const { tree } = app;
  await tree.git('remote', 'set-url', 'origin', withToken(app.clone_url, tokens.ada));
  await tree.git('switch', '-c', 'discount');
  await tree.commit(
    { 'cart.ts': program({ 5: 'export const discount = 0.5;' }) },
    `Add a discount\n\nFor **regulars**. ${HOSTILE}`,
  );
  const { stderr } = await tree.tryGit('push', 'origin', 'discount');
  await tree.git('switch', 'main');
  await app.push({ 'cart.ts': program({ 35: '// From main.' }) });

  await using author = await visitAs('ada', `/code/${app.full_name}/settings/branches`);
  const ada = author.page;
  await press(ada, 'New rule');
  await ada.getByLabel('Name or pattern').fill('main');
  await ada.getByLabel('Approvals').fill('1');
  await ada.getByLabel('Required checks').fill('ci.yml / test');
  await ada.getByLabel('merge queue').check();
  await press(ada, 'Save');
  await isAccessible(ada, 'Needs a pull request, 1 approval, ci.yml / test');
  await press(ada, 'New rule');
  await ada.getByLabel('Name or pattern').fill('main');
  await press(ada, 'Save');
  await sees(ada, 'has a rule already');

  // The link that the push printed.
  await ada.goto(/http\S+pull\/new\S+/.exec(stderr)[0]);
  await isAccessible(ada, 'Open as a draft');
  expect(await field(ada, 'Title').inputValue()).toBe('Add a discount');
  await press(ada, 'Open as a draft');
  await press(ada, 'Mark it as ready…');
  await press(ada, 'Mark it as ready');
  for (const [what, name] of [
    ['reviewers', 'bob'],
    ['labels', 'pricing'],
  ]) {
    await closed(ada);
    await press(ada, `Change the ${what}`);
    await ada.getByRole('dialog').getByRole('searchbox').fill(name);
    await ada.getByRole('checkbox', { name }).check();
    await press(ada, 'Save');
  }
  await sees(ada, 'asked bob for a review');
  const annotations = [{ level: 'error', message: `Too generous ${HOSTILE}`, file: 'cart.ts', line: 5 }];
  await report(await world.pool.claim(), [], 'failure', { annotations });

  // The reviewer finds it, and sees the annotation on its line.
  await using reviewer = await visitAs('bob', '/runs');
  const bob = reviewer.page;
  await goTo(bob, 'Pulls');
  await isAccessible(bob, 'pricing');
  await bob.getByRole('region', { name: 'Waiting for your review' }).getByText('Add a discount').click();
  await tab(bob, 'Checks');
  await isAccessible(bob, 'Too generous');
  await bob.getByRole('link', { name: 'cart.ts:5' }).click();
  await bob.locator('tr:has-text("discount = 0.5") + tr', { hasText: 'Too generous' }).waitFor();

  await press(bob, 'Comment on line 4');
  await bob.keyboard.type('Half is ');
  await bob.getByRole('button', { name: 'Comment on line 5' }).click({ modifiers: ['Shift'] });
  await bob.reload();
  expect(await field(bob, /lines 4 to 5/).inputValue()).toBe('Half is ');
  await field(bob, /lines 4 to 5/).fill(`Half is a lot. ${HOSTILE}`);
  await press(bob, 'Add to my review');
  await press(bob, 'Show 1 line');
  await sees(bob, 'price1 = ');
  await press(bob, 'Split');
  await isAccessible(bob, 'Pending');
  await press(bob, 'Review 1 pending');
  await field(bob, 'Your summary').fill('Nearly.');
  await press(bob, 'Request changes');
  await bob.getByRole('button', { name: /^Request changes on \w{7}$/ }).click();
  await closed(bob);

  // The author answers. A poll brings the review while she is writing.
  await field(ada, 'Write a comment').fill('Thank you');
  await refresh(ada);
  await press(ada, 'Reply');
  await ada.keyboard.type('A tenth, then.');
  await press(ada, 'Comment now');
  await press(ada, 'Resolve');
  await sees(ada, 'Resolved by ada');
  expect(await field(ada, 'Write a comment').inputValue()).toBe('Thank you');
  await press(ada, 'Comment');
  await isAccessible(ada, 'It cannot be merged yet');
  expect(await ada.locator('.markdown :is(script, img, a[href^="javascript"])').count()).toBe(0);

  await tree.git('rebase', 'main', 'discount');
  await tree.commit(
    { 'cart.ts': program({ 5: 'export const discount = 0.1;', 35: '// From main.' }) },
    'Give less',
  );
  await tree.git('push', '--force', 'origin', 'discount');
  const head = await tree.git('rev-parse', 'HEAD');
  await report(await world.pool.claim(), []);

  // The diff stays as it was until the reviewer asks.
  await sees(bob, `Its head is now ${head.slice(0, 7)}`);
  expect(await changedLines(bob)).toContain('export const discount = 0.5;');
  await press(bob, 'Show the new changes');
  await press(bob, 'Show what has changed since your last review');
  await expect
    .poll(() => changedLines(bob), { timeout: 60_000 })
    .toEqual(['export const discount = 0.5;', 'export const discount = 0.1;']);
  await press(bob, 'Review');
  await press(bob, 'Approve');
  await press(bob, `Approve ${head.slice(0, 7)}`);
  await closed(bob);

  await sees(ada, 'Ready for the merge queue');
  const enqueue = ada.getByRole('button', { name: 'Add to the queue…' });
  expect(await enqueue.isDisabled()).toBe(true);
  await press(ada, 'Show the new changes');
  await enqueue.click();
  await press(ada, 'Squash');
  await isAccessible(ada, `The queue tests ${head.slice(0, 7)} on top of main`);
  await press(ada, 'Add to the queue');
  await ada.getByRole('link', { name: 'See the queue' }).click();
  await isAccessible(ada, 'Tested as');
  await report(await world.pool.claim(), []);
  await sees(ada, 'Recently left the queue');

  await tree.git('fetch', 'origin');
  expect(await tree.git('log', '--format=%s', 'main..origin/main')).toBe('Add a discount (#1)');
  expect(await tree.git('diff', 'origin/main', head)).toBe('');
  await ada.getByRole('link', { name: 'Pull requests' }).click();
  await sees(ada, 'No pull request is open');
  await press(ada, 'Merged');
  await ada.reload();
  await isAccessible(ada, 'Add a discount');
  await ada.getByText('Add a discount').click();
  await sees(ada, 'merged it as');
});

async function propose(files: Record<string, string>, before = {}) {
  const app = await world.project({ README: 'Shop\n', ...before });
  await app.tree.git('switch', '-c', 'topic');
  const sha = await app.push(files);
  await callApi(`${app.url}/pulls`, tokens.ada, { title: 'Change', head: 'topic', base: 'main' });
  return { ...app, sha, path: `/code/${app.full_name}/pull/1` };
}

test('a merge is of the head that its dialog named, and a double click does one thing', {
  timeout: 300_000,
}, async () => {
  const app = await propose({ one: '1\n' });
  const state = async () => (await (await callApi(`${app.url}/pulls/1`, tokens.ada)).json()).state;
  await using viewer = await visitAs('bob', app.path);
  const { page } = viewer;
  await press(page, 'Merge…');
  const pushed = await app.push({ two: '2\n' });
  await sees(page, `Its head is now ${pushed.slice(0, 7)}`);
  await sees(page, `This merges ${app.sha.slice(0, 7)} into main`);
  await press(page, 'Merge');
  await page.getByRole('dialog').getByRole('alert').waitFor();
  await press(page, 'Back');

  await press(page, 'Close…');
  const { x, y } = await page.getByRole('dialog').getByText('Close', { exact: true }).boundingBox();
  await page.mouse.move(x + 10, y + 10);
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await press(page, 'Back');
  expect(await state()).toBe('open');

  await press(page, 'Show the new changes');
  await world.tenant.client.call(protect, {
    owner: 'acme',
    repo: app.name,
    pattern: 'refs/heads/main',
    approvals: 1,
  });
  await refresh(page);
  for (const verb of ['Merge when ready', 'Turn off auto-merge']) {
    await press(page, `${verb}…`);
    await press(page, verb);
    await closed(page);
  }
  await sees(page, 'turned off auto-merge');
  await press(page, 'Bypass…');
  await sees(page, 'although it needs 1 approval');
  await press(page, 'Rebase');
  await press(page, 'Bypass the rules and merge');
  await sees(page, 'merged it as');
  expect(await state()).toBe('closed');
});

test('what others change meanwhile is neither undone nor taken for seen', { timeout: 300_000 }, async () => {
  const app = await propose({ one: '1\n' });
  const asAda = async (method: string, path: string, body?: object) => {
    const headers = { authorization: `Bearer ${tokens.ada}` };
    const response = await fetch(app.url + path, { method, headers, body: JSON.stringify(body) });
    expect(response.ok).toBe(true);
    return method === 'DELETE' ? undefined : response.json();
  };
  const { id } = await asAda('POST', '/pulls/1/comments', { path: 'one', line: 1, body: 'First' });
  await asAda('POST', '/pulls/1/comments', { in_reply_to: id, body: 'As in #7' });
  await asAda('DELETE', `/pulls/comments/${id}`);
  await asAda('POST', '/issues/1/labels', { labels: ['area/old'] });
  await app.tree.git('push', 'origin', 'main:refs/heads/release');

  await using viewer = await visitAs('bob', `${app.path}/files`);
  const { page } = viewer;
  expect(await page.getByRole('link', { name: '#7' }).getAttribute('href')).toBe(
    `/code/${app.full_name}/pull/7`,
  );
  await press(page, 'Reply');
  await page.keyboard.type('Agreed');
  await press(page, 'Comment now');
  await page.getByRole('article').getByText('Agreed').waitFor();

  await page.getByRole('link', { name: 'one', exact: true }).click();
  await page.getByRole('navigation', { name: 'Pull request', exact: true }).waitFor({ state: 'detached' });
  const pushed = await app.push({ one: '2\n' });
  await page.goBack();
  await sees(page, `Its head is now ${pushed.slice(0, 7)}`);
  await press(page, 'Show the new changes');

  await press(page, 'Review');
  await press(page, 'Approve');
  await asAda('PATCH', '/pulls/1', { base: 'release' });
  await press(page, `Approve ${pushed.slice(0, 7)}`);
  await sees(page, 'base of #1 is now release');
  await press(page, 'Back');
  await tab(page, 'Conversation');
  expect(await page.getByRole('button', { name: 'Merge…' }).isDisabled()).toBe(true);

  await press(page, 'Change the labels');
  await page.getByRole('checkbox', { name: 'area/old' }).uncheck();
  await asAda('POST', '/issues/1/labels', { labels: ['new'] });
  await press(page, 'Save');
  await closed(page);
  expect(await asAda('GET', '/issues/1/labels')).toMatchObject([{ name: 'new' }]);

  await press(page, 'Show the new changes');
  await tab(page, 'Files');
  await press(page, 'Review');
  await press(page, 'Approve');
  await press(page, `Approve ${pushed.slice(0, 7)}`);
  await closed(page);
  await asAda('PATCH', '/pulls/1', { base: 'main' });
  await tab(page, 'Conversation');
  await sees(page, 'Approved, which does not count');
});

function isInView(page: Page, selector: string, hasText?: string) {
  const isShown = (rows: Element[]) =>
    rows.map((row) => row.getBoundingClientRect().top).some((top) => top > 90 && top < innerHeight);
  return expect
    .poll(() => page.locator(selector, { hasText }).evaluateAll(isShown), { timeout: 60_000 })
    .toBe(true);
}

const MANY = Object.fromEntries(
  Array.from({ length: 400 }, (_, n) => [`src/${1000 + n}.ts`, program({}, 50)]),
);

test.each([
  ['one file', { 'all.ts': program({}, 20_000) }, 'price20000 ='],
  ['400 files', MANY, 'src/1399.ts'],
])('of 20,000 lines in %s, the page draws a few hundred', { timeout: 300_000 }, async (_, files, last) => {
  const app = await propose(files);
  await using viewer = await visitAs('bob', `${app.path}/files`);
  const { page } = viewer;
  await page.getByRole('button', { name: 'Comment on line 2', exact: true }).first().click();
  await page.keyboard.type('Half written');
  await page.getByRole('heading', { name: /changed file/ }).click();

  const sizes = [];
  for (const share of [0.25, 0.5, 0.75, 1]) {
    await page.evaluate(`scrollTo(0, document.body.scrollHeight * ${share})`);
    await isInView(page, '.diff-line:has(.hljs-keyword)');
    sizes.push(
      await page.evaluate("['.diff-line', '*'].map((each) => document.querySelectorAll(each).length)"),
    );
  }
  await page.locator('.changed-file > header, .diff-line').getByText(last).waitFor();
  expect(await field(page, /line 2/).count()).toBe(0);
  const [rows, elements] = [0, 1].map((n) => Math.max(...sizes.map((size) => size[n])));
  console.log(`at most ${rows} rows and ${elements} elements`);
  expect(rows).toBeLessThanOrEqual(250);
  expect(elements).toBeLessThan(4000);

  await page.evaluate('scrollTo(0, 0)');
  expect(await field(page, /line 2/).inputValue()).toBe('Half written');
  await page.goto(`${world.stack.url}${app.path}/files#diff-${Object.keys(files).at(-1)}:R45`);
  await isInView(page, '.diff-line:has(.diff-code-selected)', 'price45 =');
  await page.getByLabel('Viewed').last().check();
  await isInView(page, '.changed-file > header:last-child');
});
