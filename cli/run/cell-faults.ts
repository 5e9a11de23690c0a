/**
 * A cell tries again whatever fails, and on AWS an alarm fetches an operator. A throwaway cell has none, so
 * `waggle run` has to notice for itself that its run will never end.
 */
import * as z from 'zod';
import type { LogRecord } from '../../local/host/logger.ts';
import { ApiError } from '../../protocol/core/errors.ts';

/** No run ends without these. `host` reports a function that crashed or did not load. */
const VITAL = ['api', 'runner-api', 'intake', 'orchestrator', 'scheduler', 'host'];

/** A message that fails comes back after 1, 3 and 7 s. A burst from a single bad moment is not enough. */
const PERSISTENT = { errors: 4, forMs: 5000, quietMs: 30_000 };

const Cause = z.union([z.string(), z.object({ message: z.string() }).transform(({ message }) => message)]);

interface FaultWatch {
  /** Aborts, with the error to report, once one of the cell's functions keeps failing. */
  broken: AbortSignal;
  see(record: LogRecord): void;
}

export function watchFaults(now: () => number): FaultWatch {
  const broken = new AbortController();
  const streaks = new Map<string, { since: number; last: number; errors: number }>();
  return {
    broken: broken.signal,
    see({ level, service, message, error }) {
      if (level !== 'ERROR' || !VITAL.includes(service)) return;
      const [last, earlier] = [now(), streaks.get(service)];
      const { since, errors } =
        earlier && last - earlier.last < PERSISTENT.quietMs ? earlier : { since: last, errors: 0 };
      streaks.set(service, { since, last, errors: errors + 1 });
      if (errors + 1 < PERSISTENT.errors || last - since < PERSISTENT.forMs) return;
      broken.abort(
        new ApiError(
          'internal',
          `the run cannot go on, since the local cell's ${service} keeps failing: ${Cause.safeParse(error).data ?? message}\n` +
            'The workflow is not at fault. WAGGLE_DEBUG=1 prints all that the cell logs.',
        ),
      );
    },
  };
}
