import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Page, Request } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { LOG_STREAM } from '../../protocol/ci/logs.ts';
import { heartbeat } from '../../protocol/ci/runner.ts';
import { runAgent } from '../../runner/agent.ts';
import { team, workflow } from '../cells/fixtures.ts';
import { writerOf } from '../logs/fixtures.ts';
import { startTestStack, type TestStack } from '../support/stack.ts';
import { linkTo, press, report, sees, startWire, useBrowser } from './fixtures.ts';

const visit = useBrowser();
let stack: TestStack;

beforeAll(async () => {
  stack = await startTestStack({ settings: { leaseMs: 600_000 } });
});
afterAll(() => stack.stop());

async function inView(page: Page, text: string) {
  const row = page.locator('.row').filter({ has: page.getByText(text, { exact: true }) });
  const isWithinPane = (row) => {
    const [own, pane] = [row, row.closest('section')].map((each) => each.getBoundingClientRect());
    return own.top >= pane.top && own.bottom <= pane.bottom + 1;
  };
  await expect.poll(() => row.evaluate(isWithinPane), { timeout: 60_000 }).toBe(true);
}

/** Scrolls from the top to the end, and returns the text of every row that was drawn. */
function readAll(page: Page) {
  return page.getByRole('region', { name: 'Log' }).evaluate(async (pane) => {
    const texts = new Map<number, string>();
    for (let top = 0; top < pane.scrollHeight; top += pane.clientHeight) {
      pane.scrollTop = top;
      pane.dispatchEvent(new Event('scroll'));
      await Promise.resolve();
      for (const row of pane.querySelectorAll('.row'))
        texts.set(row.offsetTop, row.querySelector('.text').textContent);
    }
    return [...texts].sort(([a], [b]) => a - b).map(([, text]) => text);
  });
}

test('a job is watched from its queue to its end, and each of 100,000 lines shows once although the connection is cut', {
  timeout: 400_000,
}, async () => {
  await using cleanup = new AsyncDisposableStack();
  const folder = mkdtempSync(join(tmpdir(), 'waggle-browser-'));
  cleanup.defer(() => rmSync(folder, { recursive: true }));
  const proceed = (name: string) => writeFileSync(join(folder, name), '');
  const script = `print() { until test -e '${folder}'/$1; do sleep 0.05; done; seq -f 'line %.0f' $2 $3; }
print first 1 30000
print during 30001 60000
for n in $(seq 60 99); do print after $((n * 1000 + 1)) $((n * 1000 + 1000)); sleep 0.02; done
print last 1 0`;
  const { start, jobNamed, pool, token, log } = await team(stack);
  const job = await jobNamed(
    await start(workflow({ count: { steps: [{ name: 'Count', run: script }] } })),
    'count',
  );
  using wire = await startWire(stack.url);
  await using viewer = await visit(await linkTo(wire.url, token, `/jobs/${job.id}`));
  const { page } = viewer;
  await sees(page, 'It has not started');
  await sees(page, pool.name);

  const stopping = new AbortController();
  const host = { url: stack.url, name: 'runner', workDir: folder, stateDir: folder, env: process.env };
  const agent = runAgent({ ...host, token: pool.token, signal: stopping.signal });
  cleanup.defer(() => {
    stopping.abort();
    return agent;
  });
  proceed('first');
  await inView(page, 'line 30000');

  wire.cut();
  await sees(page, 'Reconnecting');
  proceed('during');
  await expect.poll(() => log(job.id), { timeout: 60_000, interval: 500 }).toContain('line 60000');
  expect(await page.getByText('line 30001', { exact: true }).count()).toBe(0);
  wire.mend();
  await inView(page, 'line 60000');

  // Once more, now while lines are on their way.
  proceed('after');
  await page.getByText('line 60000', { exact: true }).waitFor({ state: 'detached' });
  wire.cut();
  wire.mend();
  await inView(page, 'line 100000');
  proceed('last');
  await page.getByRole('heading', { level: 1 }).getByLabel('Passed').waitFor();

  const expected = Array.from({ length: 100_000 }, (_, n) => `line ${n + 1}`).join();
  await page.setViewportSize({ width: 1000, height: 4000 });
  const drawn = (await readAll(page)).filter((text) => text.startsWith('line '));
  expect(drawn.length).toBe(100_000);
  expect(drawn.join() === expected).toBe(true);

  const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'Download the log')]);
  const saved = readFileSync(await download.path(), 'utf8').match(/^line \d+$/gm);
  expect(saved.join() === expected).toBe(true);
});

test("a background step's lines stand under it, and the page opens at its error", async () => {
  const { start, pool, token } = await team(stack);
  await start(workflow({ a: {} }));
  const job = await pool.claim();
  const [serve, check] = [{ step: 0, background: 'Serve' }, { step: 1 }];
  const entries = [
    { ...serve, kind: 'begin', text: 'Serve' },
    { ...check, kind: 'begin', text: 'Check' },
    { ...serve, text: 'listening' },
    { ...check, text: 'passed' },
    { ...serve, kind: 'error', text: 'crashed' },
    { ...check, kind: 'end', text: 'success' },
    { ...serve, kind: 'end', text: 'failure' },
  ];
  await report(job, [entries], 'failure');
  await using viewer = await visit(await linkTo(stack.url, token, `/jobs/${job.job}`));
  await inView(viewer.page, 'crashed');
  expect(await viewer.page.locator('.row .text').allTextContents()).toEqual([
    'Serve',
    'listening',
    'crashed',
    'Check',
  ]);
});

test("a lost runner's log stays readable beside the next attempt's", async () => {
  await using forgetful = await startTestStack({ settings: { leaseMs: 8000 } });
  const { start, jobNamed, pool, token } = await team(forgetful);
  const { id } = await jobNamed(await start(workflow({ a: {} })), 'a');
  await using viewer = await visit(await linkTo(forgetful.url, token, `/jobs/${id}`));
  const { page } = viewer;
  const entries = [{ kind: 'begin', text: 'Work' }, { text: 'last words' }].map((entry) => ({
    step: 0,
    at: Date.now(),
    ...entry,
  }));
  await (await pool.claim()).lease.call(heartbeat, { chunk: { sequence: 0, entries } });
  await sees(page, 'last words');
  await sees(page, 'Its runner was lost');

  await report(await pool.claim(), [[{ text: 'a fresh start' }]]);
  await sees(page, 'a fresh start');
  expect(await page.getByText('last words').count()).toBe(0);
  await press(page, 'Attempt 1');
  await sees(page, 'last words');
  await page.getByRole('button', { name: /Cancelled Work/ }).waitFor();
});

test("tabs of running jobs do not use up a browser's six connections to a local cell", async () => {
  const { start, pool, token } = await team(stack);
  const n = [1, 2, 3, 4, 5, 6];
  await start(workflow({ a: { strategy: { matrix: { n } } } }));
  await using viewer = await visit(await linkTo(stack.url, token, '/runs'));
  await sees(viewer.page, '#1');
  const open = new Set<Request>();
  let most = 0;
  viewer.context.on('response', (response) => {
    if (response.url().includes(LOG_STREAM.path) && response.ok()) open.add(response.request());
    most = Math.max(most, open.size);
  });
  viewer.context.on('requestfinished', (request) => open.delete(request));
  viewer.context.on('requestfailed', (request) => open.delete(request));
  for (const _ of n) {
    const [claimed, tab] = [await pool.claim(), await viewer.context.newPage()];
    await tab.goto(`${stack.url}/jobs/${claimed.job}`);
    await sees(tab, 'Waiting for its first lines');
    await writerOf(claimed).say('hello');
    await sees(tab, 'hello');
  }
  expect(most).toBeGreaterThan(0);
  expect(most).toBeLessThan(n.length);
});

describe('a failed job with 500,000 lines', () => {
  let open: (hash?: string, options?: object) => ReturnType<typeof visit>;

  beforeAll(async () => {
    const { start, pool, token } = await team(stack);
    await start(workflow({ big: {} }));
    const job = await pool.claim();
    const block = (from: number) => [
      {
        text: Array.from({ length: 10_000 }, (_, n) => `\u001b[32mok\u001b[0m case ${from + n + 1}.`).join(
          '\n',
        ),
      },
    ];
    const blocks = Array.from({ length: 50 }, (_, n) => block(n * 10_000));
    await report(
      job,
      [
        [
          { kind: 'begin', text: 'Prepare' },
          { text: 'a needle' },
          { kind: 'error', text: 'harmless' },
          { kind: 'end', text: 'success' },
          { kind: 'begin', text: 'Check' },
        ],
        ...blocks.slice(0, 30),
        [{ kind: 'error', text: 'it broke here' }],
        ...blocks.slice(30),
        [{ kind: 'end', text: 'failure' }],
      ],
      'failure',
    );
    open = async (hash = '', options) => {
      const visitor = await visit(await linkTo(stack.url, token, `/jobs/${job.job}`), options);
      await sees(visitor.page, '500,007 lines');
      if (hash) {
        await visitor.page.goto(`${stack.url}/jobs/${job.job}${hash}`);
        await visitor.page.reload();
      }
      return visitor;
    };
  });

  test('opens at the error of its failed step, is searched whole, and draws only what is in view', async () => {
    await using viewer = await open();
    const { page, context } = viewer;
    await inView(page, 'it broke here');

    await page.keyboard.press('/');
    await page.keyboard.type('OK CASE 49999');
    await sees(page, '1 of 11');
    await page.keyboard.press('Shift+Enter');
    await inView(page, 'ok case 499999.');
    await page.getByLabel('Search the log').fill('needle');
    await inView(page, 'a needle');
    await page.getByLabel('Search the log').fill('');

    const meter = await context.newCDPSession(page);
    await meter.send('Performance.enable', { timeDomain: 'threadTicks' });
    const metrics = async () =>
      Object.fromEntries(
        (await meter.send('Performance.getMetrics')).metrics.map(({ name, value }) => [name, value]),
      );
    for (const [how, pixels] of [
      ['wheel', 120],
      ['drag', 100_000],
    ]) {
      const before = await metrics();
      const most = await page.getByRole('region', { name: 'Log' }).evaluate(async (pane, pixels) => {
        let most = 0;
        for (let frame = 0; frame < 100; frame++) {
          pane.scrollTop += pixels;
          await new Promise(requestAnimationFrame);
          most = Math.max(most, pane.querySelectorAll('.row').length);
        }
        return most;
      }, pixels);
      expect(most).toBeLessThan(100);
      const { TaskDuration, JSHeapUsedSize } = await metrics();
      console.info(
        `${how}: ${((TaskDuration - before.TaskDuration) * 10).toFixed(1)} ms of CPU a frame, ${Math.round(JSHeapUsedSize / 2 ** 20)} MiB of heap`,
      );
    }

    await page.locator('.pinned').getByRole('button', { name: /Check/ }).click();
    await expect.poll(() => page.locator('.row').count(), { timeout: 60_000 }).toBe(4);
  });

  test('opens at a linked line, and goes on in parts on a screen so fine that no element could hold it', async () => {
    await using viewer = await open('#L500006', {
      deviceScaleFactor: 4,
      viewport: { width: 390, height: 700 },
    });
    const { page } = viewer;
    await inView(page, 'ok case 500000.');
    await press(page, 'Earlier');
    await page.getByRole('region', { name: 'Log' }).evaluate((pane) => pane.scrollTo({ top: 0 }));
    await inView(page, 'ok case 1.');
    await page.getByRole('link', { name: '6', exact: true }).click();
    expect(page.url()).toMatch(/\?tenant=tenant-\d+&attempt=1#L6$/);
  });
});
