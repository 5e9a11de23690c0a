import { afterAll, beforeAll, expect, test } from 'vitest';
import { claimOffer } from '../../protocol/ci/runner.ts';
import { startTestStack, type TestStack } from '../support/stack.ts';
import { team, workflow } from './fixtures.ts';

let stack: TestStack;
beforeAll(async () => {
  stack = await startTestStack({ settings: { leaseMs: 600_000, cacheMs: 1 } });
});
afterAll(() => stack.stop());

test('a pool that is given to another tenant lets go of a job at its first refusal', async () => {
  const [first, second] = [await team(stack), await team(stack)];
  const run = await first.start(workflow({ a: {} }));
  const offer = await first.pool.takeOffer();
  const given = await stack.addPool({ name: first.pool.name, tenant: second.name });
  await expect(first.pool.client.call(claimOffer, offer)).rejects.toThrow('has changed hands');
  await expect(given.client.call(claimOffer, offer)).rejects.toMatchObject({ code: 'invalid' });

  const received = await stack.addPool({ name: second.pool.name, tenant: first.name });
  expect((await received.claim()).run).toBe(run);
});

test("an offer brought to a pool that it was never for leaves the job's real offer good", async () => {
  const { start, pool, name } = await team(stack);
  const other = await stack.addPool({ labels: ['other'], tenant: name });
  await start(workflow({ a: {} }));
  const offer = await pool.takeOffer();
  expect(await other.client.call(claimOffer, { ...offer, receipt: 'none' })).toMatchObject({
    claimed: false,
  });
  expect(await pool.client.call(claimOffer, offer)).toMatchObject({ claimed: true });
});
