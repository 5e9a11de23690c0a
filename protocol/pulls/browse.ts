/** What only the dashboard reads for pull requests, below `/api/v3/repos/OWNER/NAME`. */
import * as z from 'zod';
import { type BrowserRoute, Changes, getChecks } from '../git/browse.ts';
import { ObjectId } from '../git/refs.ts';

const Path = z.string().regex(/^[^\0]{1,4096}$/, 'not a path');

/**
 * All the files that differ between two commits. With `since`, an earlier head, it is what the author has changed
 * since then, without what a rebase or a merge has brought in from `base`. With `path` it is that file, whose patch may be larger.
 */
export const getDiff = {
  path: '/waggle/diff',
  input: z.object({
    base: ObjectId,
    head: ObjectId,
    since: ObjectId.optional(),
    path: Path.optional(),
    previousPath: Path.optional(),
  }),
  /** With `conflicted`, `since` does not merge with `base`, and the old side has git's conflict markers. */
  reply: Changes.extend({ conflicted: z.boolean() }),
} satisfies BrowserRoute;

export const MOST_ANNOTATIONS = 500;

export const Annotation = z.object({
  /** The name of the check. */
  check: z.string(),
  /** Who posted that. Waggle's own have nobody. */
  by: z.string().optional(),
  path: z.string(),
  level: z.enum(['notice', 'warning', 'failure']),
  title: z.string().optional(),
  message: z.string(),
  line: z.int(),
  endLine: z.int(),
});
export type Annotation = z.infer<typeof Annotation>;

/** Of a commit's latest checks, those of failed ones first. `total` also counts those that are left out. */
export const listAnnotations = {
  path: '/waggle/check-annotations/:sha',
  input: z.object({ sha: ObjectId }),
  reply: z.object({ annotations: z.array(Annotation), total: z.int() }),
} satisfies BrowserRoute;

export const PULLS_PER_PAGE = 25;

/** For a page of a list. `shas` has commas between them. */
export const getChecksOfMany = {
  path: '/waggle/checks',
  input: z.object({
    shas: z
      .string()
      .transform((text) => text.split(','))
      .pipe(z.array(ObjectId).max(PULLS_PER_PAGE)),
  }),
  reply: z.record(ObjectId, getChecks.reply),
} satisfies BrowserRoute;
