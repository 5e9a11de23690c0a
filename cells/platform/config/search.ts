import * as z from 'zod';
import { Duration, TimerDuration } from '../../../protocol/core/durations.ts';
import { SECOND_MS } from '../../../protocol/core/time.ts';

const MIB = 1024 ** 2;
const GIB = 1024 ** 3;

const limit = (usual: number) => z.int().min(1).default(usual);

/** Code search, in a cell that hosts repositories. */
export const SearchSettings = z.strictObject({
  /** Without it nothing is indexed, and searches are refused. */
  enabled: z.boolean().default(true),
  /** How long a search may take. It then answers with what it has found. */
  queryMs: TimerDuration.default(10 * SECOND_MS),
  /** What one tenant's index may take in the embedded engine. A search needs all of it on one disk. */
  tenantBytes: limit(4 * GIB),
  /** The disk that one instance of the git service gives to all indexes. */
  cacheBytes: limit(10 * GIB),
  /** The source that is indexed in one step, after which other repositories and tenants have a turn. */
  stepBytes: z
    .int()
    .min(1)
    .max(32 * MIB)
    .default(8 * MIB),
  /** The wait after a step has failed. It doubles with each further try. */
  retryMs: Duration.positive().default(10 * SECOND_MS),
});
