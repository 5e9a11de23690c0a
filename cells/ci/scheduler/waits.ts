/** How long each tenant's jobs have lately queued for a pool. Pure. It rides in the ledger, and so costs no call. */
import * as z from 'zod';
import type { QueueTime } from '../../../protocol/ci/pools.ts';
import { Instant } from '../../../protocol/core/names.ts';
import { sum } from '../../../protocol/core/numbers.ts';

/** By tenant: claims by bucket, and since when those counts have stood. A list, since a tenant may be called `constructor`. */
export const Waits = z.array(z.tuple([z.string(), Instant, z.array(z.tuple([z.int(), z.int()]))]));
export type Waits = z.infer<typeof Waits>;

const HALF_LIFE_MS = 5 * 60_000;
/** From one bucket to the next. */
const RATIO = Math.SQRT2;

export function withWaits(waits: Waits, claims: { tenant: string; waitedMs: number }[], now: number): Waits {
  const byTenant = new Map(
    waits.map(([tenant, since, counts]): [string, Waits[number]] => {
      if (now - since < HALF_LIFE_MS) return [tenant, [tenant, since, counts]];
      const halved = counts.flatMap(([bucket, count]): [number, number][] =>
        count > 1 ? [[bucket, count >> 1]] : [],
      );
      return [tenant, [tenant, now, halved]];
    }),
  );
  for (const { tenant, waitedMs } of claims) {
    const [, since = now, before = []] = byTenant.get(tenant) ?? [];
    const bucket = Math.round(Math.log(Math.max(waitedMs, 1)) / Math.log(RATIO));
    const counts = new Map(before);
    byTenant.set(tenant, [tenant, since, [...counts.set(bucket, (counts.get(bucket) ?? 0) + 1)]]);
  }
  return [...byTenant.values()].filter(([, , counts]) => counts.length > 0);
}

export function queueTimeOf(waits: Waits, tenant: string): QueueTime | undefined {
  const counts = waits.find(([name]) => name === tenant)?.[2].toSorted(([a], [b]) => a - b);
  if (!counts) return undefined;
  const jobs = sum(counts, ([, count]) => count);
  const percentile = (share: number): number => {
    let below = 0;
    for (const [bucket, count] of counts) {
      below += count;
      if (below >= share * jobs) return Math.round(RATIO ** bucket);
    }
    return 0;
  };
  return { jobs, p50Ms: percentile(0.5), p95Ms: percentile(0.95), p99Ms: percentile(0.99) };
}
