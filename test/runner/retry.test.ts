import { expect, test, vi } from 'vitest';
import { ApiError } from '../../protocol/core/errors.ts';
import { persist } from '../../runner/core/retry.ts';

const down = new ApiError('unavailable', 'down');

test('a call is repeated until it fails in a way that repeating cannot help', async () => {
  const refused = new ApiError('forbidden', 'no');
  const attempt = vi.fn().mockRejectedValueOnce(down).mockRejectedValueOnce(down).mockRejectedValue(refused);
  const policy = { signal: new AbortController().signal, longestWaitMs: 1, onRetry: vi.fn() };
  await expect(persist(attempt, policy)).rejects.toBe(refused);
  expect(policy.onRetry).toHaveBeenCalledTimes(2);
});

test("the signal ends a wait, with the call's own error", async () => {
  const stop = new AbortController();
  const limited = new ApiError('unavailable', 'busy', { retryAfterMs: 3_600_000 });
  const attempt = vi.fn().mockRejectedValue(limited);
  const onRetry = vi.fn(() => setImmediate(() => stop.abort()));
  await expect(persist(attempt, { signal: stop.signal, onRetry })).rejects.toBe(limited);
  expect(attempt).toHaveBeenCalledOnce();
  expect(onRetry.mock.calls[0][1]).toBeGreaterThan(3_600_000);
});

test('a runner that is stopping still makes the first attempt, and keeps its answer', async () => {
  expect(await persist(async () => 'claim', { signal: AbortSignal.abort() })).toBe('claim');
  const stop = new AbortController();
  const attempt = async () => {
    stop.abort();
    return 'claim';
  };
  expect(await persist(attempt, { signal: stop.signal })).toBe('claim');
});
