import { afterAll, beforeAll, expect } from 'vitest';
import { autoscale } from '../../cells/ci/fleet/autoscaler.ts';
import { findLedger } from '../../cells/ci/scheduler/ledger.ts';
import { FUNCTIONS } from '../../cells/platform/config/topology.ts';
import { connectCell, SYSTEM_CLOCK } from '../../functions/adapters/connect.ts';
import { createLogger } from '../../local/host/logger.ts';
import { putPool } from '../../protocol/admin/admin.ts';
import { listPools } from '../../protocol/ci/pools.ts';
import { inquiries, matrixOf, workflow } from '../cells/fixtures.ts';
import { poolOf, startTestStack, type TestStack, until } from '../support/stack.ts';
import { type Paper, PaperProvider } from './paper.ts';

export const MINUTE = 60_000;
export const SPOT = { provider: 'ec2', size: ['m7g.large'], market: 'spot' } as const;
export const FARGATE = { provider: 'fargate', size: { cpus: 2, memoryGb: 4 } } as const;
export const SPENT = { code: 'unauthenticated', message: expect.stringContaining('spent') };

export const [ec2, fargate] = [new PaperProvider(), new PaperProvider()];
export let stack: TestStack;

/** Gives the calling file its `stack`. */
export function useCell() {
  beforeAll(async () => {
    stack = await startTestStack({
      functions: Object.keys(FUNCTIONS).filter((name) => name !== 'autoscaler'),
      providers: () => ({ ec2, fargate }),
      // Nothing times out by itself.
      settings: { leaseMs: 10 * MINUTE, followUpMs: MINUTE, bootTimeoutMs: 10 * MINUTE, cacheMs: 0.001 },
    });
  });
  afterAll(() => stack.stop());
}

export function cellAt(laterMs = 0, providers = { ec2, fargate }) {
  const clock = { ...SYSTEM_CLOCK, now: () => Date.now() + laterMs };
  return connectCell(stack.config, {
    clients: stack.clients,
    logger: createLogger('test', () => {}),
    clock,
    providers,
  });
}

/** A tenant, and a pool with a label of its own that launches only for jobs that wait. */
export async function fleet(settings = {}, limits = {}) {
  const tenant = await stack.addTenant(limits);
  const pool = `for-${tenant.name}`;
  await stack.admin.call(putPool, {
    name: pool,
    labels: [pool],
    providers: [SPOT],
    warmMinutes: 0,
    ...settings,
  });
  const asked = inquiries(tenant);
  return {
    ...tenant,
    ...asked,
    pool,
    look: (laterMs = 0) => autoscale(cellAt(laterMs), pool),
    play: ({ token }: Pick<Paper, 'token'>) => poolOf(stack.url, pool, token),
    shown: async () => (await stack.admin.call(listPools, {})).pools.find(({ name }) => name === pool),
    /** Resolves once the scheduler knows of them. */
    async queue(jobs: number) {
      const run = await tenant.start(workflow({ a: { 'runs-on': pool, ...(jobs > 1 && matrixOf(jobs)) } }));
      await until(async () => (await findLedger(cellAt(), pool))?.offers.length);
      return run;
    },
  };
}
