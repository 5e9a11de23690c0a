/** Code search in the dashboard, over repositories that real pushes have filled. */
import type { Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { type SearchHost, startSearchHost } from '../search/fixtures.ts';

import { isAccessible, linkTo, press, sees, useBrowser } from './fixtures.ts';

const visit = useBrowser();
let host: SearchHost;
let team: Awaited<ReturnType<SearchHost['addTeam']>>;
let sha: string;

const SCRIPT = '<img src=x onerror=alert(1)>';
const ODD = `docs/a b#1 ${SCRIPT}.md`;

beforeAll(async () => {
  host = await startSearchHost();
  team = await host.addTeam();
  const shop = await team.addRepository('shop', {
    'src/pins.ts': `// Pins.\nexport function parsePin(text: string) {\n  return checkDigits(text);\n}\n`,
    'src/till.ts': `import { parsePin } from './pins';\n${'ring();\n'.repeat(150)}parsePin('1'); parsePins();\n`,
    'test/pins.test.ts': `parsePin('2');\n`,
    [ODD]: `${'words '.repeat(900)}parsePin ${SCRIPT}\u202e\n`,
  });
  sha = shop.sha;
  await team.change('shop', { searchBranches: ['next'] });
  await shop.commit({ 'src/next.ts': 'parsePin(NEXT);\n' });
  await shop.git('push', 'origin', 'HEAD:refs/heads/next');
  await team.addRepository('bank', { 'digits.py': 'def checkDigits(text):\n    return ParsePin(text)\n' });
  await team.caughtUp();
});
afterAll(() => host.stop());

const box = (page: Page) => page.getByRole('searchbox', { name: 'Search', exact: true });
const filesIn = (page: Page, within = 'main') =>
  page.locator(`${within} .file-matches strong`).allTextContents();

async function search(page: Page, query: string) {
  await box(page).fill(query);
  await page.keyboard.press('Enter');
}

test('a search starts on any page, and its results, filters and place are kept in the address', async () => {
  await using viewer = await visit(await linkTo(host.stack.url, team.token, `/code/${team.name}/shop`));
  const { page } = viewer;
  await sees(page, 'History');
  await page.keyboard.press('/');
  await page.keyboard.type('parsepin');
  await page.keyboard.press('Enter');
  await isAccessible(page, '6 lines in 5 files for parsepin');
  expect(await filesIn(page)).toEqual(['src/pins.ts', 'digits.py', ODD, 'src/till.ts', 'test/pins.test.ts']);
  await sees(page, '// Pins.');
  await sees(page, /^…[a-z ]{1,240}parsePin <img.*‹U\+202E›$/);

  // A filter applies what has been typed too, and Back undoes both.
  await box(page).fill('ParsePin(');
  await page.getByLabel('Language').selectOption('Python');
  await sees(page, '1 line in 1 file for ParsePin(');
  expect(await page.locator('mark').allTextContents()).toEqual(['ParsePin(']);
  await page.goBack();
  await sees(page, '6 lines in 5 files');
  expect([await box(page).inputValue(), await page.getByLabel('Language').inputValue()]).toEqual([
    'parsepin',
    '',
  ]);
  await page.getByRole('link', { name: /words/ }).click();
  await page.locator('.chosen').waitFor();
  await page.goBack();
  await page.getByLabel('Repository').selectOption(`${team.name}/bank`);
  await press(page, 'Match case');
  await page.reload();
  await isAccessible(page, 'No line matches');
  expect(new URL(page.url()).search).toBe(`?q=parsepin&repository=${team.name}%2Fbank&case=match`);

  await search(page, 'x repo:shop');
  await sees(page, 'No repository was searched');
  await search(page, `${SCRIPT} /a(?=b)/`);
  await isAccessible(page, 'Look-around is not supported');
  expect(await page.locator('mark').textContent()).toBe('(?=');

  await page.getByLabel('Repository').selectOption('');
  await search(page, 'ring()');
  await sees(page, 'The first 100 lines in 1 file');
  await press(page, 'Show more');
  await sees(page, /^150 lines in 1 file/);
  await page.getByRole('link', { name: /^140 ?ring/ }).click();
  await page.waitForURL(`${host.stack.url}/code/${team.name}/shop/blob/${sha}/src/till.ts#L140`);
  await page.locator('.chosen').waitFor();
  await page.goBack();
  await sees(page, /^150 lines in 1 file/);
  await expect.poll(() => page.evaluate('scrollY')).toBeGreaterThan(1000);
});

test('a name in a file leads to its definition and its uses', async () => {
  await using viewer = await visit(
    await linkTo(host.stack.url, team.token, `/code/${team.name}/shop/blob/next/src/till.ts`),
  );
  const { page } = viewer;
  const [definitions, uses] = ['[aria-label=Definitions]', '[aria-label=Uses]'];
  const name = (text: string) => page.locator('.source .name').getByText(text, { exact: true }).first();
  await name('parsePin').click();
  await isAccessible(page, 'src/next.ts');
  await sees(page, 'on next');
  expect(await filesIn(page, definitions)).toEqual(['src/pins.ts']);
  expect(await filesIn(page, uses)).toEqual(['src/till.ts', ODD, 'src/next.ts', 'test/pins.test.ts']);

  await page
    .locator(definitions)
    .getByRole('link', { name: /export function/ })
    .click();
  await page.waitForURL(/src\/pins\.ts#L2$/);
  await page.goBack();
  await page.locator(uses).waitFor();
  await page.keyboard.press('Escape');
  await page.locator(uses).waitFor({ state: 'detached' });

  // The panel opens clear of the pointer, wherever that is.
  await page.getByLabel('Line 100', { exact: true }).waitFor();
  const low = page.locator('.source .name').nth(16);
  await low.dblclick();
  const [panel, word] = await Promise.all([
    page.getByLabel('Definitions and uses').boundingBox(),
    low.boundingBox(),
  ]);
  expect(panel.y + panel.height).toBeLessThan(word.y);

  // By keyboard, and defined in another repository.
  await page.keyboard.press('n');
  await page.getByLabel('Name', { exact: true }).fill('checkDigits');
  await page.keyboard.press('Enter');
  await sees(page, 'def checkDigits');
  await page.locator(uses).getByText('Open as a search').click();
  await sees(page, '1 line in 1 file');
});
