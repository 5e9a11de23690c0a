/** Which pools may run a job. */
import { isSpot, type PoolSettings, RETRY_SUFFIX, reusesRunners } from '../../../protocol/ci/pools.ts';
import { hasLabels } from '../../../workflow/plan/labels.ts';

export type Pool = PoolSettings & {
  name: string;
  /** It comes from the deployment's config. */
  declared?: boolean;
};

export interface PoolRoute {
  pool: string;
  /** The pool has more labels than the job's closest: it takes the job only when it has nothing better. */
  spill: boolean;
}

/** What of a job decides where it may run. */
export interface Needs {
  tenant: string;
  labels: string[];
  fork?: true;
  approved?: true;
  attempts?: { spot?: true }[];
}

export function admits(pool: Pool, tenant: string): boolean {
  return pool.tenant === undefined || pool.tenant === tenant;
}

/**
 * A pool that reuses its runners trusts its jobs. So it takes a fork's only on a maintainer's word, and only if it
 * also launches machines, whose tokens are good for one job.
 */
function takesForks(pool: Pool, approved: boolean): boolean {
  return !reusesRunners(pool) || (approved && pool.providers.length > 0);
}

export function serves(pool: Pool, { tenant, labels, fork, approved }: Needs): boolean {
  return admits(pool, tenant) && hasLabels(pool.labels, labels) && (!fork || takesForks(pool, !!approved));
}

/** Whether the tenant has pools for a fork's jobs, but none that takes them without an approval. */
export function forksNeedApproval(pools: Pool[], tenant: string): boolean {
  const usable = pools.filter((pool) => !pool.draining && admits(pool, tenant) && takesForks(pool, true));
  return usable.length > 0 && !usable.some((pool) => takesForks(pool, false));
}

/**
 * A spot pool's jobs that must not have a spot machine wait apart, with an inbox, a ledger and a ready queue of
 * their own. In the pool's, their offers would go from one spot machine to the next and hold up the rest.
 */
export function retryQueueOf(pool: string): string {
  return pool + RETRY_SUFFIX;
}

/** The pool that a queue belongs to. */
export function homeOf(queue: string): string {
  return queue.endsWith(RETRY_SUFFIX) ? queue.slice(0, -RETRY_SUFFIX.length) : queue;
}

export function routesFor(pools: Pool[], needs: Needs): PoolRoute[] {
  const able = pools.filter((pool) => !pool.draining && serves(pool, needs));
  const fewestLabels = Math.min(...able.map((pool) => pool.labels.length));
  // Any lost spot machine counts as interrupted, since its notice may never have been heard.
  const onDemand = needs.attempts?.some(({ spot }) => spot);
  return able.map(({ name, labels, providers }) => ({
    pool: onDemand && providers.some(isSpot) ? retryQueueOf(name) : name,
    spill: labels.length > fewestLabels,
  }));
}
