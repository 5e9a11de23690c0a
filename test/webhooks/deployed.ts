/** Takes a hook through every call that its functions make, for the check of their grants. */
import { expect } from 'vitest';
import { redeliver, removeHook } from '../../protocol/ci/hooks.ts';
import { finish, workflow } from '../cells/fixtures.ts';
import { until } from '../support/until.ts';
import { destination, LOOPBACK, subscribe } from './fixtures.ts';

/** A retry is the sweeper's to start, and a job's deliveries expire before they are tried. */
export const HOOK_SETTINGS = { allow: LOOPBACK, retryMs: 500, shelfMs: { workflow_job: 0.001 } };

export async function exerciseHooks(tenant) {
  using server = await destination(() => (server.received.length === 1 ? 503 : 200));
  const hook = await subscribe(tenant, server.url, ['workflow_run', 'workflow_job']);
  await tenant.start(workflow({ a: {} }));
  await finish(await tenant.pool.claim());
  const log = await until(
    hook.log,
    (all) => all.length === 6 && all.every(({ state }) => state !== 'pending'),
  );
  expect(new Set(log.map(({ event, state }) => `${event} ${state}`))).toEqual(
    new Set(['workflow_run delivered', 'workflow_job expired']),
  );
  const delivery = log.find(({ state }) => state === 'delivered').id;
  const before = server.received.length;
  await tenant.client.call(redeliver, { hook: hook.id, delivery });
  await until(() => server.received.length > before);
  await tenant.client.call(removeHook, { hook: hook.id });
}
