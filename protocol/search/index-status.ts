/** The state of a tenant's search index, and what it leaves out. The git service serves these below `/api/v3`. */
import * as z from 'zod';
import { Nothing } from '../core/route.ts';
import type { BrowserRoute } from '../git/browse.ts';
import { ObjectId } from '../git/refs.ts';

export const INDEX_LIMITS = {
  fileBytes: 1024 ** 2,
  /** Git's list of the files in which two commits differ, or of all a branch's files. That is about 800,000. */
  diffBytes: 128 * 1024 ** 2,
} as const;

export const RepositoryStatus = z.object({
  /** `OWNER/NAME`. */
  repository: z.string(),
  state: z.enum(['current', 'behind', 'failing']),
  /** How long it has been behind. */
  lagMs: z.int(),
  /** Why the last try failed. */
  error: z.string().optional(),
  /** The default branch, then those that the repository names. */
  branches: z.array(
    z.object({
      branch: z.string(),
      /** Where it is in Git. Absent if there is no such branch. */
      commit: ObjectId.optional(),
      /** What searches see. */
      indexed: ObjectId.optional(),
      files: z.int(),
    }),
  ),
});
export type RepositoryStatus = z.infer<typeof RepositoryStatus>;

export const IndexStatus = z.object({
  engine: z.string(),
  /** The longest of the repositories'. */
  lagMs: z.int(),
  /** A new index is being made, beside the one that answers. */
  rebuilding: z.boolean(),
  /** What the index takes in the bucket. Only a tenant's admin is told. */
  bytes: z.int().optional(),
  /** Those that the caller may read, by name. */
  repositories: z.array(RepositoryStatus),
});
export type IndexStatus = z.infer<typeof IndexStatus>;

export const getIndexStatus = {
  path: '/waggle/search-index',
  input: Nothing,
  reply: IndexStatus,
} satisfies BrowserRoute;

/** For a tenant's admin. */
export const rebuildIndex = {
  method: 'POST',
  path: '/waggle/search-index/rebuild',
  input: Nothing,
  /** False if a rebuild was under way already. */
  reply: z.object({ started: z.boolean() }),
} satisfies BrowserRoute;
