import { expect, test } from 'vitest';
import { health } from '../../protocol/admin.ts';
import { Client } from '../../protocol/client.ts';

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
