/** Code search. The git service serves it below `/api/v3`, over the repositories that the caller may read. */
import * as z from 'zod';
import type { BrowserRoute } from '../git/browse.ts';
import { ObjectId } from '../git/refs.ts';

export const SEARCH_LIMITS = {
  queryCharacters: 1000,
  /** Of parentheses and `NOT`. */
  nesting: 16,
  /** The compiled size of all of a query's regular expressions. Each character searched may cost that many steps. */
  instructions: 4000,
  matches: 100_000,
  contextLines: 20,
  /** A longer line is cut to this many around its first match. */
  lineCharacters: 2000,
  rangesPerLine: 50,
} as const;

export const DEFAULT_MATCHES = 100;

export const SearchRequest = z.object({
  q: z.string(),
  case: z.enum(['ignore', 'match']).default('ignore'),
  /** Of matching lines. */
  limit: z.coerce.number<number>().int().min(1).max(SEARCH_LIMITS.matches).default(DEFAULT_MATCHES),
  context: z.coerce.number<number>().int().min(0).max(SEARCH_LIMITS.contextLines).default(0),
  /** These two narrow the whole query, so that a client can filter without rewriting it. */
  repository: z.string().max(200).optional(),
  language: z.string().max(100).optional(),
});
export type SearchRequest = z.infer<typeof SearchRequest>;

/** A start and an end, in UTF-16 code units from 0. The end is not included. */
export const Range = z.tuple([z.int(), z.int()]);
export type Range = z.infer<typeof Range>;

export const Line = z.object({
  /** From 1. */
  line: z.int(),
  /** Without its line ending. */
  text: z.string(),
  /** How much of a long line is left out before `text`, and after it. */
  omitted: z.tuple([z.int(), z.int()]).optional(),
});
export type Line = z.infer<typeof Line>;

/** A file that matches by no line, as for `path:*.md` alone, is given by its first line, with no ranges. */
export const LineMatch = Line.extend({
  /** In `text`, in order, and apart from each other. */
  ranges: z.array(Range),
  /** The kind of symbol, such as `function`, if the match is the name in a definition. */
  definition: z.string().optional(),
  /** The lines around it that do not match, but for those that the file's previous match has. */
  context: z.array(Line).optional(),
});
export type LineMatch = z.infer<typeof LineMatch>;

export const Match = LineMatch.extend({
  /** `OWNER/NAME`. */
  repository: z.string(),
  commit: ObjectId,
  path: z.string(),
  language: z.string().optional(),
});
export type Match = z.infer<typeof Match>;

export const SearchReply = z.object({
  /** The best file first. A file's lines stand together, in order. */
  matches: z.array(Match),
  complete: z.boolean(),
  /** Why it is not complete. `size` is that of the reply, and `indexing` means that a repository is not indexed yet. */
  cutBy: z.enum(['limit', 'time', 'size', 'indexing']).optional(),
  /** How many repositories were searched: those that the caller may read, and that the query does not rule out. */
  repositories: z.int(),
});
export type SearchReply = z.infer<typeof SearchReply>;

/** The body of the 422 that answers a query with a mistake. `range` is its place in `q`. */
export const QueryMistake = z.object({ message: z.string(), range: Range });
export type QueryMistake = z.infer<typeof QueryMistake>;

export const searchCode = {
  path: '/waggle/search',
  input: SearchRequest,
  reply: SearchReply,
} satisfies BrowserRoute;
