import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { listenOnLoopback } from '../../local/core/loopback.ts';
import { createGateway } from '../../local/host/gateway.ts';
import { LONGEST_WAIT_MS, REQUESTS_AT_ONCE, TokenConcurrency } from '../../local/host/token-concurrency.ts';
import { until } from '../support/until.ts';

test("a token's flood waits its turn, holds up no other caller, and is served to its end", async () => {
  const [concurrency, gate, begun] = [new TokenConcurrency(), Promise.withResolvers(), []];
  const flood = (name: string, path: string, authorization: (n: number) => string) =>
    Array.from({ length: 10 }, (_, n) =>
      concurrency.serve(path, authorization(n), async () => {
        begun.push(name);
        await gate.promise;
        if (n % 2) throw new Error('failed');
        return { statusCode: n ? 200 : 429 };
      }),
    );
  const ends = Promise.allSettled([
    ...flood('job', '/v1/job/cache/lookup', (n) => `Bearer ${' '.repeat(n)}wgl_job_a`),
    ...flood('leases', '/v1/lease/heartbeat', (n) => `Bearer wgl_lease_${n}`),
    ...flood('pool', '/v1/runner/claim', () => 'Bearer wgl_pool_a'),
  ]);
  await setImmediate();
  const count = (name: string) => begun.filter((each) => each === name).length;
  expect(['job', 'leases', 'pool'].map(count)).toEqual([REQUESTS_AT_ONCE, 10, 10]);

  gate.resolve();
  await ends;
  expect(count('job')).toBe(10);
});

test('a request that has waited too long is told to come again, before its client would give up', async () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const gate = Promise.withResolvers();
  const invoke = vi.fn(() => gate.promise);
  const arrivals = vi.spyOn(TokenConcurrency.prototype, 'serve');
  const gateway = createGateway([{ prefix: '', invoke }], () => {});
  onTestFinished(() => gateway.stop());
  const url = await listenOnLoopback(gateway);
  const replies = Array.from({ length: REQUESTS_AT_ONCE + 1 }, async () => {
    const { status, headers } = await fetch(`${url}/v1/runs`, { headers: { authorization: 'Bearer wgl_a' } });
    return `${status} ${headers.get('retry-after')}`;
  });
  await until(() => arrivals.mock.calls.length === replies.length);
  vi.advanceTimersByTime(LONGEST_WAIT_MS + 1);
  gate.resolve({ statusCode: 200 });
  expect((await Promise.all(replies)).sort()).toEqual([...Array(REQUESTS_AT_ONCE).fill('200 null'), '429 1']);
  expect(invoke).toHaveBeenCalledTimes(REQUESTS_AT_ONCE);
});
