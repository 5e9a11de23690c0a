/** What travels on the `checks` queue: what a cell has yet to tell GitHub. */
import * as z from 'zod';
import { Instant, JobId, Repository, TenantName } from '../core/names.ts';
import { JobChanged, RunChanged } from './announcements.ts';
import { ForgeLink } from './github.ts';

export const BrokenFile = z.object({
  repository: Repository,
  forge: ForgeLink,
  file: z.string(),
  foundAt: Instant,
  /** They may lie in a workflow that the file calls. */
  problems: z.array(z.object({ file: z.string(), line: z.int(), column: z.int(), message: z.string() })),
});
export type BrokenFile = z.infer<typeof BrokenFile>;

/** Another cell may have acted on it, and its record of that may not have followed the tenant. */
const hint = { again: z.boolean().optional() };

export const CheckMessage = z.discriminatedUnion('kind', [
  RunChanged.extend(hint),
  JobChanged.extend(hint),
  /** The check with that `external_id` may be behind. A broken file's has nothing but this message to go by. */
  z.object({
    kind: z.literal('check'),
    tenant: TenantName,
    id: z.string(),
    broken: BrokenFile.optional(),
    ...hint,
  }),
  /** An attempt of the job has ended, and may have had a GITHUB_TOKEN. */
  z.object({ kind: z.literal('revoke'), tenant: TenantName, job: JobId }),
]);
export type CheckMessage = z.infer<typeof CheckMessage>;
