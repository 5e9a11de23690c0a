import * as z from 'zod';
import { Instant } from '../core/names.ts';

export const SyncFailure = z.object({ at: Instant, message: z.string() });

export const MirrorStatus = z.object({
  /** `given-up` after too many failures in a row, until somebody asks for a sync. */
  state: z.enum(['idle', 'queued', 'syncing', 'given-up']),
  /** What opens the source. */
  access: z.enum(['anonymous', 'credential', 'github-app']),
  /** It has all that its source had then. */
  syncedAt: Instant.optional(),
  /** Of the last sync, if that failed. */
  failure: SyncFailure.optional(),
  nextAt: Instant.optional(),
});
export type MirrorStatus = z.infer<typeof MirrorStatus>;
