/** Every page, used as a person would, and checked by axe in both themes and at a phone's width. */
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { closeServer, listenOnLoopback } from '../../local/core/loopback.ts';
import { createToken, getBreaker } from '../../protocol/admin/admin.ts';
import { putEnvironment } from '../../protocol/ci/secrets.ts';
import { withToken } from '../cache/fixtures.ts';
import { finish, matrixOf, toldToCancel, workflow } from '../cells/fixtures.ts';
import { type Connected, filesOf, idle, startConnected } from '../github/fixtures.ts';
import { seriousViolations } from './chromium.ts';
import { goTo, isAccessible, linkTo, press, report, sees, useBrowser } from './fixtures.ts';

const visit = useBrowser();
let site: Connected;

beforeAll(async () => {
  const settings = { cacheMs: 100, leaseMs: 600_000, hooks: { allow: ['127.0.0.1/32'] } };
  site = await startConnected({ cells: { a: { settings } } });
});
afterAll(() => site.stop());

async function team(files?) {
  const tenant = await site.team(files, { private: false });
  const pool = await site.addPool(`${tenant.name}-ci`, { cell: 'a', tenant: tenant.name });
  return { ...tenant, pool, open: async (path: string) => visit(await linkTo(site.url, tenant.token, path)) };
}

test('a new tenant is told what each page will hold', async () => {
  await using viewer = await (await team()).open('/');
  const { page } = viewer;
  await isAccessible(page, 'No runs yet');
  await page.keyboard.press('Shift+?');
  await isAccessible(page, 'Follow the end');
  await page.keyboard.press('Escape');
  for (const [key, text] of [
    ['u', 'No runner time'],
    ['c', 'Nothing is cached'],
    ['s', 'No secrets'],
    ['w', 'No webhooks'],
  ]) {
    await page.keyboard.type(`g${key}`);
    await sees(page, text);
  }
  await page.goto(new URL('/runs/0000000000000000', page.url()).href);
  await isAccessible(page, 'There is no run');
  await page.goto(new URL('/cells', page.url()).href);
  await sees(page, 'This page is for the operator');
  await page.goto(new URL('/nowhere', page.url()).href);
  await sees(page, 'There is no page');

  // The check can fail, and in one theme alone.
  await page.locator('h1').evaluate(({ style }) => style.setProperty('color', '#222'));
  expect(await seriousViolations(page)).toEqual([expect.stringMatching(/^dark: color-contrast/)]);
});

test('a run is found, followed, approved, cancelled and run again', async () => {
  const { start, pool, open, client, waitForRun } = await team();
  await client.call(putEnvironment, { repository: 'acme/app', name: 'live', approval: true });
  await waitForRun(
    await start(idle('push', { name: 'Other' }), { repository: 'acme/docs', ref: 'refs/heads/old' }),
  );
  const run = await start(
    workflow({ build: {}, deploy: { needs: 'build', environment: 'live' } }, { name: 'Ship' }),
  );
  await using viewer = await open('/runs');
  const { page } = viewer;
  const listed = () => expect.poll(() => page.locator('.runs strong').allTextContents(), { timeout: 60_000 });
  await isAccessible(page, 'Ship #1');
  await page.getByLabel('Repository').selectOption('acme/docs');
  await listed().toEqual(['Other']);
  await page.getByLabel('Branch').fill('main');
  await page.keyboard.press('Enter');
  await sees(page, 'No run matches');
  await page.getByText('show all runs').click();
  await press(page, 'Running');
  await listed().toEqual(['Ship']);
  await page.keyboard.press('j');
  await page.keyboard.press('Enter');

  const graph = page.getByLabel('Job graph');
  await graph.getByRole('link', { name: /Queued build/ }).waitFor();
  await graph.getByText('deploy').click();
  await isAccessible(page, 'It needs "build"');
  await page.keyboard.press('b');
  const build = await pool.claim();
  await withToken(build).upload('site');
  await finish(build);
  await isAccessible(page, 'Kept until');
  const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'Download site')]);
  expect(readFileSync(await download.path()).length).toBeGreaterThan(0);

  await press(page, 'Approve');
  const deploy = await pool.claim();
  await graph.getByRole('link', { name: /Running deploy/ }).waitFor();
  expect(await page.getByLabel('On the critical path').count()).toBe(2);
  await press(page, 'Cancel run');
  await isAccessible(page, 'Cancel this run?');
  await press(page, 'Cancel run');
  await toldToCancel(deploy);
  await finish(deploy, 'cancelled');
  await press(page, 'Re-run failed');
  await sees(page, 'attempt 2');
  expect(page.url()).toContain(`/runs/${run}.2`);
  await graph.getByRole('link', { name: /Passed build/ }).waitFor();

  await goTo(page, 'Usage');
  await isAccessible(page, 'Minutes a day');
});

test('hostile logs, names, annotations and summaries stay text', async () => {
  const evil = '<img src=x onerror=alert(1)><script>alert(2)</script>';
  const { start, pool, open } = await team();
  const run = await start(
    workflow({ a: { name: evil } }, { name: evil, 'run-name': evil + 'w'.repeat(150) }),
    { ref: `refs/heads/${evil}` },
  );
  const job = await pool.claim();
  const colours = [30, 31, 32, 33, 34, 35, 36, 37, 90, 93, 97, '41;97', '47;30', '38;2;255;255;0', 2].map(
    (code) => `\u001b[${code}mtext\u001b[0m`,
  );
  const summary = `# Report\n\n${evil}\n\n[script](javascript:alert(3)) [inward](/secrets) [out](https://example.com/) ![pixel](https://example.com/p.png)

<iframe src="/"></iframe><style>body{display:none}</style><form action="/v1/session"><button>Sign in</button></form>
<div id="root" class="top" style="position:fixed" tabindex="1" onclick="alert(4)">kept</div>

<details><summary>More</summary>inside</details>\n\n- [x] done\n\n| a |\n| - |\n| b |`;
  const entries = [
    { kind: 'begin', text: evil },
    {
      text: `${evil}\n\u001b]8;;javascript:alert(5)\u0007click\u001b]8;;\u0007\n${colours.join(' ')}\n${'wide '.repeat(3000)}`,
    },
    ...['group', 'command', 'debug', 'notice', 'warning', 'error'].map((kind) => ({ kind, text: evil })),
    { kind: 'end', text: 'failure' },
  ];
  const annotations = [{ level: 'error', title: evil, message: evil, file: evil }];
  await report(job, [entries], 'failure', { summary, annotations, environmentUrl: 'javascript:alert(6)' });

  await using viewer = await open('/runs');
  const { page } = viewer;
  const injected = () =>
    page.locator('body :is(img, script, iframe, style, [onerror], [onclick], [href^="javascript"])').count();
  await sees(page, evil);
  expect(await injected()).toBe(0);

  await page.locator(`a[href="/runs/${run}"]`).click();
  await isAccessible(page, 'kept');
  expect(await injected()).toBe(0);
  expect(await page.locator('.annotations pre').textContent()).toBe(evil);
  const markdown = page.locator('.markdown');
  expect(await markdown.locator('form, button, #root, .top, [style], [tabindex="1"]').count()).toBe(0);
  expect(await markdown.locator('a').evaluateAll((links) => links.map(({ href }) => href))).toEqual([
    'https://example.com/',
    'https://example.com/p.png',
  ]);
  expect(await markdown.locator('h3, details, table').count()).toBe(3);

  await page.getByLabel('Job graph').getByRole('link').click();
  await isAccessible(page, 'click');
  expect(await injected()).toBe(0);
  expect(await page.locator('.row .text').getByText(evil, { exact: true }).count()).toBe(8);
  await press(page, 'Notes');
  await sees(page, 'kept');

  // Were anything to get through, the policy would stop it.
  await page.evaluate(
    "document.body.append(Object.assign(document.createElement('script'), { text: 'window.ran = true' }))",
  );
  expect(await page.evaluate('window.ran')).toBeUndefined();
  await expect.poll(() => viewer.problems.splice(0), { timeout: 60_000 }).toEqual(['script-src-elem inline']);
});

test('a summary that is written to hang its reader shows as text, and the next one is formatted', async () => {
  const { start, pool, open } = await team();
  const run = await start(workflow({ a: {}, b: {}, c: {} }));
  const table = `${'|a'.repeat(300)}\n${'|-'.repeat(300)}\n${'b\n'.repeat(400)}`;
  for (const summary of ['<div>'.repeat(20_000), table, '# Fine'])
    await report(await pool.claim(), [], 'success', { summary });
  await using viewer = await open(`/runs/${run}`);
  await viewer.page.getByRole('heading', { name: 'Fine' }).waitFor();
  await expect.poll(() => viewer.page.getByText('too intricate').count(), { timeout: 60_000 }).toBe(2);
});

test('a secret reaches a job as it was typed, a cache entry is removed, and a webhook is added and redelivered', async () => {
  let received = 0;
  const receiver = createServer((_, response) => response.end(`<b>number ${++received}</b>`));
  const receiverUrl = await listenOnLoopback(receiver);
  await using _receiver = { [Symbol.asyncDispose]: () => closeServer(receiver) };
  const { start, pool, open, client, name } = await team();
  await using viewer = await open('/secrets');
  const { page } = viewer;

  await press(page, 'New secret');
  await page.getByLabel(/^Name/).fill('GITHUB_KEY');
  await page.getByRole('textbox', { name: 'Value' }).fill('two\nlines');
  await press(page, 'Save');
  await isAccessible(page, 'may not start with GITHUB_');
  await page.getByLabel(/^Name/).fill('KEY');
  await press(page, 'Save');
  await isAccessible(page, '••••');

  await goTo(page, 'Webhooks');
  await press(page, 'New webhook');
  await page.getByLabel('URL').fill(receiverUrl);
  await press(page, 'Add');
  await sees(page, 'Copy it now');
  await press(page, 'Close');
  await start(workflow({ a: { env: { KEY: '${{ secrets.KEY }}' } } }));
  const job = await pool.claim();
  expect(JSON.stringify(job)).toContain('"KEY":"two\\nlines"');
  const delivery = page.getByRole('row', { name: /Delivered workflow_run.requested/ });
  await delivery.getByLabel('Redeliver').click();
  await delivery.getByRole('cell', { name: '2', exact: true }).waitFor();
  await isAccessible(page, 'Delivered');
  await press(page, 'workflow_run.requested');
  await isAccessible(page, /<b>number \d<\/b>/);
  await press(page, 'Close');

  await withToken(job).save('npm-1');
  await goTo(page, 'Cache');
  await isAccessible(page, 'npm-1');
  const { token } = await client.call(createToken, { grant: { role: 'read', tenant: name } });
  await using reader = await visit(await linkTo(site.url, token, '/cache'));
  await sees(reader.page, 'npm-1');
  expect(await reader.page.getByLabel('Remove npm-1').count()).toBe(0);
  expect(await reader.page.getByLabel('Sections').getByRole('link').allTextContents()).toEqual([
    'Runs',
    'Code',
    'Pulls',
    'Cache',
  ]);
  await press(page, 'Remove npm-1');
  await press(page, 'Remove');
  await sees(page, 'Nothing is cached');
});

test("a workflow is dispatched with its inputs, and a stranger's run is approved", async () => {
  const inputs = {
    target: { type: 'choice', options: ['staging', 'live'] },
    dry: { type: 'boolean', default: true },
    note: { required: true },
  };
  const release = idle(
    { workflow_dispatch: { inputs } },
    { 'run-name': '${{ inputs.target }} ${{ inputs.dry }} ${{ inputs.note }}' },
  );
  const { open, repo, runsOf, waitForRun } = await team(filesOf({ release, review: idle('pull_request') }));
  await using viewer = await open('/runs');
  const { page } = viewer;
  await press(page, 'Run a workflow');
  await page.getByRole('dialog').getByLabel('Repository').fill(repo);
  await page.keyboard.press('Enter');
  await page.getByLabel('target').selectOption('live');
  await page.getByLabel('dry').uncheck();
  await page.getByLabel('note').fill('now');
  await isAccessible(page, 'Branch or tag');
  await press(page, 'Run');
  await page.getByRole('heading', { name: 'live false now' }).waitFor();

  const fork = 'stranger/app';
  await site.github.createRepository(fork, { parent: repo, private: false });
  await site.github.push(fork, { branch: 'topic' });
  await site.github.openPullRequest(repo, { from: fork, branch: 'topic' });
  const [{ id }] = await runsOf('pull_request');
  await page.goto(new URL(`/runs/${id}`, page.url()).href);
  await isAccessible(page, 'waits for a maintainer');
  await press(page, 'Approve');
  expect((await waitForRun(id)).jobs).toHaveLength(1);
});

test("the operator sees the cells, a pool's shares, and forces a breaker", async () => {
  const { start, pool, name } = await team();
  await start(workflow({ a: matrixOf(3) }));
  await pool.claim();
  await using viewer = await visit(await linkTo(site.url, site.router.adminToken, '/'));
  const { page } = viewer;
  await isAccessible(page, 'Closed');
  await page.getByRole('link', { name: 'Cell a' }).click();
  await sees(page, 'Share of runners');
  await page.goto(`${page.url()}?pool=${pool.name}`);
  await page.getByRole('row', { name: new RegExp(`^${name} .*100%, due 100%`) }).waitFor();
  await page.locator('.recharts-line-curve').first().waitFor({ state: 'attached' });
  await isAccessible(page, 'By hand');

  await press(page, 'Force closed');
  await press(page, 'Change it');
  await page.getByRole('button', { name: 'Force closed', pressed: true }).waitFor();
  expect((await site.adminOf('a').call(getBreaker, {})).mode).toBe('closed');
});
