import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { REQUESTS_AT_ONCE, TokenConcurrency } from '../../local/host/token-concurrency.ts';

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
