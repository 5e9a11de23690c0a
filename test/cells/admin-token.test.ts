import { createServer } from 'node:http';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { isAdminToken } from '../../cells/identity/admin-token.ts';
import { closeServer, listenOnLoopback } from '../../local/core/loopback.ts';

const MINUTE = 60_000;

/** Secrets Manager. Without a value it refuses. */
const manager: { value?: string; reads: number } = { reads: 0 };
const server = createServer((_, response) => {
  manager.reads++;
  const { value } = manager;
  response
    .writeHead(value ? 200 : 400)
    .end(JSON.stringify(value ? { SecretString: value } : { __type: 'Down' }));
});

beforeAll(async () => {
  vi.stubEnv('AWS_ENDPOINT_URL_SECRETS_MANAGER', await listenOnLoopback(server));
  vi.stubEnv('AWS_IGNORE_CONFIGURED_ENDPOINT_URLS', 'false');
  vi.stubEnv('AWS_EC2_METADATA_DISABLED', 'true');
  vi.stubEnv('AWS_PROFILE', undefined);
  vi.stubEnv('AWS_ACCESS_KEY_ID', 'test');
  vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'test');
});
afterAll(() => closeServer(server));

function admits(name: string, token: string, now: number) {
  const adminToken = { secret: `arn:aws:secretsmanager:us-east-1:111111111111:secret:${name}` };
  return isAdminToken({ config: { adminToken }, clock: { now: () => now, sleep: async () => {} } }, token);
}

test('a replaced token stops working within a minute', async () => {
  manager.value = 'old';
  expect(await admits('replaced', 'old', 0)).toBe(true);
  manager.value = 'new';
  expect(await admits('replaced', 'new', MINUTE - 1)).toBe(false);
  expect(await admits('replaced', 'old', MINUTE)).toBe(false);
  expect(await admits('replaced', 'new', MINUTE)).toBe(true);
});

test('the last token serves for 15 minutes while Secrets Manager is down', async () => {
  manager.value = 'kept';
  await admits('outage', 'kept', 0);
  manager.value = undefined;
  expect(await admits('outage', 'kept', 14 * MINUTE)).toBe(true);
  await expect(admits('outage', 'kept', 15 * MINUTE)).rejects.toThrow(/cannot read the secret .*:outage/);
});

test("a tenant's token, or none, is refused without Secrets Manager", async () => {
  const { reads } = manager;
  for (const token of ['', 'wgl_tenant_acme_x']) expect(await admits('unread', token, 0)).toBe(false);
  expect(manager.reads).toBe(reads);
});
