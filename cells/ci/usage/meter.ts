/** From a job's attempts to runner time. Pure. */
import { dayOf, totalled, type Usage } from '../../../protocol/ci/records.ts';
import { DAY_MS } from '../../../protocol/core/time.ts';
import type { Attempt } from '../jobs/job.ts';
import { homeOf } from '../scheduler/routing.ts';

/** An attempt counts on the day that it started, and its time on the days that it was spent. */
export function usageOf(attempts: Pick<Attempt, 'pool' | 'startedAt' | 'endedAt'>[]): Usage[] {
  return totalled(
    attempts.flatMap(({ pool: queue, startedAt, endedAt = startedAt }) => {
      const pool = homeOf(queue);
      const [start, end] = [Math.round(startedAt), Math.round(endedAt)];
      const rows: Usage[] = [{ day: dayOf(start), pool, attempts: 1, ms: 0 }];
      for (let from = start; from < end; ) {
        const until = Math.min(end, from - (from % DAY_MS) + DAY_MS);
        rows.push({ day: dayOf(from), pool, attempts: 0, ms: until - from });
        from = until;
      }
      return rows;
    }),
  );
}
