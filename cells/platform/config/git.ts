import * as z from 'zod';
import { Duration } from '../../../protocol/core/durations.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../protocol/core/time.ts';

const MIB = 1024 ** 2;
const GIB = 1024 ** 3;

const limit = (usual: number) => z.int().min(1).default(usual);

/** The limits and the upkeep of hosted repositories. */
export const GitSettings = z.strictObject({
  fileBytes: limit(100 * MIB),
  pushBytes: limit(2 * GIB),
  pushObjects: limit(5_000_000),
  /** The files and folders of one commit. */
  treeEntries: limit(5_000_000),
  /** Of one repository. */
  refs: limit(100_000),
  /** What one tenant's packs, LFS objects and release assets may take in all. */
  tenantBytes: limit(1024 * GIB),
  /** What one instance of the service keeps on its disk of repositories that nobody is using. */
  cacheBytes: limit(10 * GIB),
  compactAfterPushes: limit(50),
  compactAfterBytes: limit(40 * MIB),
  /** How long a pack stays in the bucket once the ref log no longer needs it. Longer than its download takes. */
  graceMs: Duration.default(HOUR_MS),
  /** How long an object stays after the last ref has left it, and so how long a ref can be restored. */
  retentionMs: Duration.default(30 * DAY_MS),
  /** How often a repository's files are counted, and those that it does not need are deleted. */
  upkeepMs: Duration.positive().default(DAY_MS),
  /** From the end of a mirror's sync to the next. */
  mirrorMs: Duration.positive().default(5 * MINUTE_MS),
  /** The longest that a move makes pushes wait while it copies the last of them. */
  movePauseMs: Duration.positive().default(5 * SECOND_MS),
  mergeQueue: z
    .strictObject({
      /** How many merge groups of one queue are tested at once. */
      runs: z.int().min(1).max(20).default(5),
      /** The most entries that share a run. With one more than `runs`, one round of runs finds the cause of a failure. */
      batchSize: z.int().min(1).max(20).default(6),
      /** From when a group's checks are asked for. */
      timeoutMs: Duration.positive().default(2 * HOUR_MS),
    })
    .prefault({}),
});
export type GitSettings = z.infer<typeof GitSettings>;
