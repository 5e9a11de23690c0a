import { expect, onTestFinished, test, vi } from 'vitest';
import { health } from '../../protocol/admin/admin.ts';
import { Client } from '../../protocol/client/client.ts';

function answered(status: number, body: string) {
  const headers = { 'content-type': 'application/json' };
  const fetch = async () => new Response(body, { status, headers });
  return new Client({ url: 'https://cell.invalid', fetch }).call(health, {});
}

test.for(['', 'upstream connect error'])(
  "a proxy's failure that only claims to be JSON is worth another try: %j",
  async (body) => {
    await expect(answered(502, body)).rejects.toMatchObject({
      code: 'unavailable',
      message: `https://cell.invalid answered 502: ${body}`,
    });
  },
);

test('a success that is not JSON is refused, with what was said', async () => {
  await expect(answered(200, 'ok')).rejects.toMatchObject({
    code: 'invalid',
    message: 'https://cell.invalid answered 200: ok',
  });
});

/** A cell that refuses every call for `limitedMs`, on a clock that the test runs. */
function limitedFor(limitedMs: number) {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [start, sentAt] = [Date.now(), []];
  const fetch = async () => {
    sentAt.push(Date.now() - start);
    if (Date.now() - start >= limitedMs) return Response.json({ cell: 'a' });
    const error = { code: 'rate-limited', message: 'too fast' };
    return Response.json({ error }, { status: 429, headers: { 'retry-after': '5' } });
  };
  return { client: new Client({ url: 'https://cell.invalid', fetch }), sentAt };
}

test('no call of a client is sent before the time that a 429 names, and each then succeeds', async () => {
  const { client, sentAt } = limitedFor(1000);
  const first = client.call(health, {});
  await vi.advanceTimersByTimeAsync(100);
  const second = client.call(health, {});
  await vi.advanceTimersByTimeAsync(6000);
  expect(await Promise.all([first, second])).toEqual([{ cell: 'a' }, { cell: 'a' }]);
  expect(sentAt.map((ms) => ms >= 5000)).toEqual([false, true, true]);
});

test('the wait for a rate limit ends with its signal, or after two minutes', async () => {
  const { client } = limitedFor(Infinity);
  const stop = new AbortController();
  const ends = Promise.allSettled([
    client.call(health, {}, { signal: stop.signal }),
    client.call(health, {}),
  ]);
  await vi.advanceTimersByTimeAsync(100);
  stop.abort('stopped');
  await vi.advanceTimersByTimeAsync(122_000);
  expect((await ends).map(({ reason }) => reason)).toMatchObject([
    'stopped',
    { code: 'rate-limited', retryable: true, retryAfterMs: 5000 },
  ]);
});
