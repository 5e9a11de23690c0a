/** The pages of a repository, filled by real pushes. Its content tries to run as script wherever it is shown. */
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { getDefinition } from '../../cells/ci/runs/definition.ts';
import { listRuns } from '../../protocol/ci/runs.ts';
import { getRepository } from '../../protocol/git/repository-routes.ts';
import { codePath } from '../../web/code/core/addresses.ts';
import { callApi, startWorld, type World } from '../hosted/fixtures.ts';
import { startTestDeployment } from '../router/fixtures.ts';
import { addRepository, withToken } from '../support/git-service.ts';
import { until } from '../support/until.ts';
import { goTo, isAccessible, linkTo, press, sees, useBrowser } from './fixtures.ts';

const visit = useBrowser();
let world: World;
beforeAll(async () => {
  world = await startWorld();
});
afterAll(() => world.stop());

/** A dialog fails the visitor's test, and so does a script that the policy had to stop. */
const SCRIPT = '<img src=x onerror=alert(1)><script>alert(2)</script>';
const SVG = `<svg xmlns="http://www.w3.org/2000/svg" width="80" height="40" onload="alert(3)">
<rect width="80" height="40" fill="teal"/><script>alert(4)</script></svg>`;
const BRANCH = 'fix/größe#1%2F';
const ODD = 'docs/a b#1 50%25 ü?.md';

const program = (word: string) =>
  `// Greets.\nexport function greet(name: string) {\n  return \`${word}, \${name}\`;\n}\n${'greet("bee");\n'.repeat(900)}`;

const FILES = {
  'README.md': `# Shop\n\n[Guide](docs/a%20b%231%2050%2525%20ü%3F.md#deep-down) ![Logo](./logo.svg)
[![Badge](https://example.test/badge.svg)](https://example.test) [Bad](javascript:alert(5)) [Out](../../../../../secrets)\n
## Use\n\n\`\`\`ts\nconst shop = open('now');\n\`\`\`\n\n${SCRIPT}<iframe src="page.html"></iframe>\n`,
  [ODD]: `![Up](../logo.svg)\n\n${'Filler.\n\n'.repeat(60)}## Deep down\n`,
  'src/greet.ts': program('Hello'),
  'logo.svg': SVG,
  'page.html': SCRIPT,
  '<img src=x onerror=alert(6)>': 'safe \u202e name',
  'data.bin': new Uint8Array([0, 1, 2]),
  'huge.txt': 'x'.repeat(2 ** 20 + 1),
  'model.pt': `version https://git-lfs.github.com/spec/v1\noid sha256:${'a'.repeat(64)}\nsize 2048\n`,
  '.gitmodules': '[submodule "lib"]\n\tpath = lib\n\turl = javascript:alert(7)\n',
  '.github/workflows/ci.yml':
    'on: { push: { branches: [main] } }\njobs: { build: { runs-on: ubuntu-latest, steps: [{ run: "true" }] } }',
};

const link = (page: Page, name: string | RegExp) => page.getByRole('link', { name, exact: true }).last();
const tab = (page: Page, name: string) =>
  page.getByRole('navigation', { name: 'Repository' }).getByText(name).click();
const widthOf = (page: Page, alt: string) =>
  page.getByAltText(alt).evaluate((image) => image.decode().then(() => image.naturalWidth));

async function saved(page: Page, click: () => Promise<void>) {
  const [file] = await Promise.all([page.waitForEvent('download'), click()]);
  return { name: file.suggestedFilename(), text: readFileSync(await file.path(), 'latin1') };
}

test('a repository is created, pushed to and read on every page', { timeout: 300_000 }, async () => {
  const { stack, tenant } = world;
  await using viewer = await visit(await linkTo(stack.url, tenant.token, '/runs'));
  const { page } = viewer;
  const open = (...parts: string[]) => page.goto(stack.url + codePath('acme/shop', ...parts));
  const scripts = new Set<string>();
  page.on('request', (request) => scripts.add(request.url()));
  const hasLoaded = (name: string) => [...scripts].some((url) => url.includes(`/assets/${name}-`));

  await goTo(page, 'Code');
  await press(page, 'New repository');
  await page.getByLabel('Name').fill('shop');
  await press(page, 'Create');
  await isAccessible(page, 'git push waggle main');
  expect(hasLoaded('highlight-worker')).toBe(false);

  const repository = await tenant.client.call(getRepository, { owner: 'acme', repo: 'shop' });
  const tree = await world.workTree(withToken(repository.clone_url, tenant.token));
  symlinkSync('src/greet.ts', join(tree.dir, 'shortcut'));
  const first = await tree.commit(FILES, 'Open the shop');
  await tree.commit({ 'src/greet.ts': program('Good day') }, `Be polite ${SCRIPT}\n\nWhy: ${SCRIPT}`);
  await tree.git('update-index', '--add', '--cacheinfo', `160000,${first},lib`);
  await tree.git('commit', '--amend', '--no-edit');
  const sha = await tree.git('rev-parse', 'HEAD');
  const refs = [`${first}:refs/heads/${BRANCH}`, `${first}:refs/tags/v1`, `${sha}:refs/heads/v1`];
  await tree.git('push', 'origin', 'main', ...refs);

  // The README, with its own pictures and links.
  await page.locator('.markdown .hljs-keyword').waitFor();
  expect(await widthOf(page, 'Logo')).toBe(80);
  expect(await page.getByAltText('Logo').getAttribute('src')).toMatch(/^data:/);
  expect(await link(page, 'Bad').count()).toBe(0);
  expect(await link(page, 'Out').getAttribute('href')).toBe('/code/acme/shop/blob/main/secrets');
  await isAccessible(page, '<img src=x onerror=alert(6)>');
  await link(page, 'Guide').click();
  await sees(page, 'Deep down');
  await expect.poll(() => page.evaluate('scrollY')).toBeGreaterThan(500);
  await press(page, 'Switch from main');
  await page.getByRole('dialog').getByRole('searchbox').fill('größe');
  await isAccessible(page, BRANCH);
  await page.keyboard.press('Enter');
  await page.waitForURL(stack.url + codePath('acme/shop', 'blob', BRANCH, ODD));
  expect(await saved(page, () => link(page, 'Download').click())).toMatchObject({
    name: expect.stringMatching(/^a b#1 50.25 ü.\.md$/),
    text: FILES[ODD],
  });

  // A file, by the address that the git service gives it.
  await page.goto(`${repository.html_url}/blob/main/src/greet.ts#L800-L802`);
  await page.locator('.chosen .hljs-string').first().waitFor();
  expect(await page.locator('.chosen').count()).toBe(3);
  expect(await page.evaluate('scrollY')).toBeGreaterThan(15_000);
  await page.keyboard.press('l');
  await page.getByRole('textbox').fill('2');
  await page.keyboard.press('Enter');
  await page.getByLabel('Line 4', { exact: true }).click({ modifiers: ['Shift'] });
  await page.waitForURL(/#L2-L4$/);
  await page.keyboard.press('y');
  await page.waitForURL(`${stack.url}/code/acme/shop/blob/${sha}/src/greet.ts#L2-L4`);
  await isAccessible(page, 'Good day');
  await link(page, 'Blame').click();
  await isAccessible(page, 'Open the shop');
  await link(page, 'History').click();
  await page.getByRole('list', { name: 'Commits' }).waitFor();
  await isAccessible(page, 'Open the shop');
  expect(['commit-page', 'diff-worker'].filter(hasLoaded)).toEqual([]);

  // A commit, its checks, and their run.
  const status = { state: 'failure', context: SCRIPT, target_url: 'https://example.test/report' };
  await callApi(`${repository.url}/statuses/${sha}`, tenant.token, status);
  await link(page, /^Be polite/).click();
  await page.locator('.diff-code-insert .diff-code-edit').first().waitFor();
  expect(['commit-page', 'diff-worker', 'highlight-worker'].every(hasLoaded)).toBe(true);
  await link(page, 'Run').waitFor();
  await press(page, 'Split');
  await page.locator('.diff-split tr', { hasText: /Hello.*Good day/ }).waitFor();
  await isAccessible(page, `Why: ${SCRIPT}`);
  const { runs } = await until(
    () => tenant.client.call(listRuns, {}),
    ({ runs }) => runs.length > 0,
  );
  expect(await link(page, 'Run').getAttribute('href')).toBe(`/runs/${runs[0].id}`);
  const { github } = await getDefinition(world.connect(), tenant.name, runs[0].id);
  await page.goto(`${repository.html_url}/actions/runs/${github.run_id}`);
  await page.waitForURL(`${stack.url}/runs/${runs[0].id}`);
  await link(page, sha.slice(0, 7)).click();
  await sees(page, '2 changed files');

  // A first push's payload compares with the parent of its first commit.
  await open('compare', `${first.slice(0, 12)}^...${sha.slice(0, 12)}`);
  await sees(page, '2 commits');
  await sees(page, '13 changed files');
  await tab(page, 'Branches');
  await isAccessible(page, BRANCH);
  await link(page, 'v1').click();
  await page.waitForURL(/tree\/refs\/heads\/v1$/);

  for (const [name, words] of [
    ['Submodule lib', 'javascript:alert(7)'],
    ['Symbolic link shortcut', 'It leads to src/greet.ts'],
    ['File data.bin', 'This file is binary'],
    ['File huge.txt', 'too large to show'],
    ['File <img', 'safe ‹U+202E› name'],
    ['File model.pt', 'stored with Git LFS'],
  ]) {
    await page.getByRole('link', { name }).click();
    await sees(page, words);
    expect(await page.locator('a[href^="javascript"]').count()).toBe(0);
    await page.goBack();
  }

  // Raw files are on another origin, where nothing runs either.
  for (const name of ['page.html', 'logo.svg']) {
    await page.getByRole('link', { name: `File ${name}` }).click();
    await link(page, 'Raw').click();
    await page.waitForURL(`${repository.html_url}/raw/${sha}/${name}?*`);
    expect(await page.evaluate('[origin, document.contentType]')).toEqual([
      'null',
      expect.not.stringContaining('html'),
    ]);
    await open();
  }

  const notes = { tag_name: 'v1', name: SCRIPT, body: `## Notes\n\n![Mark](logo.svg) ${SCRIPT}` };
  const release = await (await callApi(`${repository.url}/releases`, tenant.token, notes)).json();
  await fetch(release.upload_url.replace(/\{.*/, '?name=page.html'), {
    method: 'POST',
    headers: { authorization: `Bearer ${tenant.token}`, 'content-type': 'text/html' },
    body: SCRIPT,
  });
  await tab(page, 'Tags');
  const archive = await saved(page, () => press(page, 'zip'));
  expect(archive).toMatchObject({ name: 'shop-1.zip', text: expect.stringMatching(/^PK/) });
  await tab(page, 'Releases');
  expect(await widthOf(page, 'Mark')).toBe(80);
  await isAccessible(page, 'Latest');
  expect(await saved(page, () => press(page, 'Download'))).toEqual({ name: 'page.html', text: SCRIPT });
  await page.goto(release.html_url);
  await sees(page, 'Notes');
  await open('blob', 'main/missing');
  await sees(page, 'main has no missing');

  // The git service wants both halves of the session.
  const { key } = JSON.parse(await page.evaluate("localStorage['waggle-session']"));
  const [{ name, value }] = await viewer.context.cookies();
  const halves = [{ authorization: `Bearer ${key}` }, { cookie: `${name}=${value}` }];
  const url = `${stack.url}/api/v3/repos/acme/shop/waggle/tree`;
  const answers = await Promise.all(
    [...halves, Object.assign({}, ...halves)].map((headers) => fetch(url, { headers })),
  );
  expect(answers.map(({ status }) => status)).toEqual([401, 404, 200]);
});

test('an open page follows its repository to another cell, and a file of very many lines is cut short', {
  timeout: 300_000,
}, async () => {
  const site = await startTestDeployment({ cells: { a: { git: true }, b: {} } });
  onTestFinished(() => site.stop());
  const owner = await site.addTenant('mover', { cell: 'b' });
  const repository = await addRepository(owner, { name: 'app' });
  const tree = await world.workTree(repository.remote);
  await tree.commit({ 'long.js': 'f(1);\n'.repeat(150_000), 'short.txt': 'Still here' });
  await tree.git('push', 'origin', 'main');
  const [from, to] = ['b', 'a'].map((cell) => site.cell(cell).url);
  await using viewer = await visit(await linkTo(from, owner.token, '/code/mover/app/blob/main/long.js'));
  const { page } = viewer;
  await page.getByText('the first 100,000 of 150,000 lines').waitFor();
  expect(await page.locator('[data-line]').count()).toBeLessThan(1000);
  await tab(page, 'Files');
  await sees(page, 'short.txt');

  await site.switchTo('mover', 'a');
  await page.getByText('short.txt').click();
  await page.waitForURL(({ origin }) => origin === to);
  await sees(page, 'Still here');
});
