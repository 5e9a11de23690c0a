import { expect, onTestFinished, test, vi } from 'vitest';
import { parseSummary } from '../../web/summary/parse.ts';
import { parseAside } from '../../web/summary/parser.ts';

test('a summary that is not parsed in 10 s is given up, with its thread, and the next one gets a new thread', async () => {
  const threads = [];
  class Thread {
    ended = false;
    constructor() {
      threads.push(this);
    }
    postMessage({ text }) {
      if (text !== 'endless') this.onmessage({ data: parseSummary(text) });
    }
    terminate() {
      this.ended = true;
    }
  }
  vi.useFakeTimers().stubGlobal('Worker', Thread).stubGlobal('SUMMARY_WORKER_URL', '/worker.js');
  onTestFinished(() => void vi.useRealTimers().unstubAllGlobals());

  const [endless, next] = [parseAside({ text: 'endless' }), parseAside({ text: '# Fine' })];
  await vi.advanceTimersByTimeAsync(9999);
  expect(threads).toMatchObject([{ ended: false }]);
  await vi.advanceTimersByTimeAsync(1);
  expect(await endless).toBeNull();
  expect((await next).children).toMatchObject([{ tagName: 'h1' }]);
  expect(threads).toMatchObject([{ ended: true }, { ended: false }]);
});
