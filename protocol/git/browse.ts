/**
 * What the dashboard reads of a repository. The git service serves these below `/api/v3/repos/OWNER/NAME`. `at` is the
 * end of a page's address: a branch, a tag or a commit, and then a path. It is the top of the default branch if empty.
 * A list takes `page` and `per_page`.
 */
import * as z from 'zod';
import { Instant } from '../core/names.ts';
import { CheckRun, CommitStatus, WorkflowState } from './checks.ts';
import { ObjectId } from './refs.ts';

const Person = z.object({ name: z.string(), email: z.string(), at: Instant });

export const CommitSummary = z.object({
  sha: ObjectId,
  /** The message's first line, cut short if it is very long. */
  subject: z.string(),
  author: Person,
  committedAt: Instant,
});
export type CommitSummary = z.infer<typeof CommitSummary>;

export const FileChange = z.object({
  path: z.string(),
  previousPath: z.string().optional(),
  status: z.enum(['added', 'removed', 'modified', 'renamed', 'changed']),
  /** The blob's id. */
  sha: ObjectId,
  /** As git writes it. Absent if it has not changed, or is that of a new plain file. */
  newMode: z.string().optional(),
  additions: z.int(),
  deletions: z.int(),
  binary: z.boolean(),
  /** From the first `@@`. Absent if no line has changed, or if it is too large. */
  patch: z.string().optional(),
});
export type FileChange = z.infer<typeof FileChange>;

/** One page of the files. */
export const Changes = z.object({
  /** The commit or the tree that has the files as they were before. */
  base: ObjectId,
  files: z.array(FileChange),
  /** Of all pages. With `truncated`, more files have changed than these count. */
  totals: z.object({ files: z.int(), additions: z.int(), deletions: z.int(), truncated: z.boolean() }),
});
export type Changes = z.infer<typeof Changes>;

/** `alias` is what `at` must begin with, where the name would be taken for another ref's. */
const RefName = z.object({ name: z.string(), alias: z.string().optional() });
export type RefName = z.infer<typeof RefName>;

/** What `at` was taken for. */
export const Location = z.object({
  ref: RefName.extend({ kind: z.enum(['branch', 'tag', 'commit']) }),
  sha: ObjectId,
  path: z.string(),
});
export type Location = z.infer<typeof Location>;

const TreeEntry = z.object({
  path: z.string(),
  kind: z.enum(['file', 'folder', 'symlink', 'submodule']),
  size: z.int(),
});

export const TEXT_BYTES = 2 ** 20;

/** One with no `text` is binary, or larger than `TEXT_BYTES`. */
export const File = z.object({
  kind: z.literal('file'),
  path: z.string(),
  size: z.int(),
  executable: z.boolean(),
  /** Where a browser gets its bytes, with no credential, for five minutes. */
  rawUrl: z.string(),
  text: z.string().optional(),
});
export type File = z.infer<typeof File>;

export const Content = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('folder'),
    entries: z.array(TreeEntry),
    truncated: z.boolean(),
    readme: File.optional(),
  }),
  File,
  z.object({ kind: z.literal('symlink'), target: z.string() }),
  /** `url` is whatever `.gitmodules` says, and need not be safe to link to. */
  z.object({ kind: z.literal('submodule'), sha: ObjectId, url: z.string().optional() }),
]);
export type Content = z.infer<typeof Content>;

export interface BrowserRoute<Input extends z.ZodType = z.ZodType, Reply extends z.ZodType = z.ZodType> {
  /** By default `GET`. Any other takes its input, but for the path's parameters, as a JSON body. */
  method?: 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: `/${string}`;
  input: Input;
  reply: Reply;
}

const At = z.object({ at: z.string().default('') });

/** A repository with no commit answers 409. */
export const browse = {
  path: '/waggle/tree/:at*',
  input: At,
  /** `lastCommit` is the last that changed the path. */
  reply: Location.extend({ content: Content, lastCommit: CommitSummary.optional() }),
} satisfies BrowserRoute;

export const listHistory = {
  path: '/waggle/log/:at*',
  input: At,
  reply: Location.extend({ commits: z.array(CommitSummary), more: z.boolean() }),
} satisfies BrowserRoute;

export const getBlame = {
  path: '/waggle/blame/:at+',
  input: At,
  reply: Location.extend({
    text: z.string(),
    /** In the order of the lines, which count from 1. */
    ranges: z.array(z.object({ sha: ObjectId, line: z.int(), lines: z.int() })),
    commits: z.array(CommitSummary),
  }),
} satisfies BrowserRoute;

/** Its files come in pages. A merge is compared with its first parent. */
export const getCommit = {
  path: '/waggle/commits/:ref+',
  input: z.object({ ref: z.string() }),
  reply: CommitSummary.extend({
    message: z.string(),
    committer: Person,
    parents: z.array(ObjectId),
    signed: z.boolean(),
    ...Changes.shape,
  }),
} satisfies BrowserRoute;

/**
 * What `head` has changed since it parted from `base`. With `direct`, or with no common ancestor, it is all that differs.
 * `base` may end in `^`, as it does in a push's payload.
 */
export const compare = {
  path: '/waggle/compare',
  input: z.object({ base: z.string(), head: z.string(), direct: z.literal('true').optional() }),
  /** `commits` are the newest of those by which it is ahead. */
  reply: Changes.extend({ head: ObjectId, ahead: z.int(), behind: z.int(), commits: z.array(CommitSummary) }),
} satisfies BrowserRoute;

/** The latest of each name. They change while the commit does not, so they are read apart from it. */
export const getChecks = {
  path: '/waggle/checks/:sha',
  input: z.object({ sha: ObjectId }),
  reply: z.object({ checks: z.array(CheckRun), statuses: z.array(CommitStatus) }),
} satisfies BrowserRoute;

/** The runs that test a commit as a branch's, or as the head of the pull request with that number. */
export const getWorkflowStates = {
  path: '/waggle/check-workflows/:sha',
  input: z.object({ sha: ObjectId, pull: z.coerce.number<number>().int().optional() }),
  reply: z.array(WorkflowState),
} satisfies BrowserRoute;

/** The default branch first, and then the newest. `search` is part of a name. */
export const listRefs = {
  path: '/waggle/refs/:kind',
  input: z.object({ kind: z.enum(['branches', 'tags']), search: z.string().default('') }),
  reply: z.object({
    /** A tag of a tree or a blob has no commit. */
    refs: z.array(RefName.extend({ commit: CommitSummary.optional() })),
    total: z.int(),
  }),
} satisfies BrowserRoute;

const Release = z.object({
  id: z.int(),
  tag_name: z.string(),
  name: z.string().nullable(),
  /** Markdown. */
  body: z.string().nullable(),
  draft: z.boolean(),
  prerelease: z.boolean(),
  created_at: z.string(),
  published_at: z.string().nullable(),
  author: z.object({ login: z.string() }),
  assets: z.array(
    z.object({ id: z.int(), name: z.string(), label: z.string().nullable(), size: z.int(), url: z.string() }),
  ),
});
export type Release = z.infer<typeof Release>;

/** These three are GitHub's routes. */
export const listReleases = {
  path: '/releases',
  input: z.looseObject({}),
  reply: z.array(Release),
} satisfies BrowserRoute;
export const getLatestRelease = {
  path: '/releases/latest',
  input: z.object({}),
  reply: Release,
} satisfies BrowserRoute;
export const getRelease = {
  path: '/releases/tags/:tag+',
  input: z.object({ tag: z.string() }),
  reply: Release,
} satisfies BrowserRoute;

/** An address that needs no credential for some minutes. */
export const DownloadLink = z.object({ url: z.url({ protocol: /^https?$/ }) });

export const linkToArchive = {
  path: '/waggle/links/archive',
  input: z.object({ ref: z.string(), format: z.enum(['zip', 'tar.gz']) }),
  reply: DownloadLink,
} satisfies BrowserRoute;
export const linkToAsset = {
  path: '/waggle/links/asset',
  input: z.object({ id: z.coerce.number<number>().int().positive() }),
  reply: DownloadLink,
} satisfies BrowserRoute;
export const linkToLfsObject = {
  path: '/waggle/links/lfs',
  input: z.object({ oid: z.string().regex(/^[0-9a-f]{64}$/), name: z.string().max(255) }),
  reply: DownloadLink,
} satisfies BrowserRoute;

/** A `POST`, for an admin of the repository. */
export const VERIFY_PATH = '/waggle/verify';

export const Verification = z.object({
  /** The entry of the ref log that was verified. */
  sequence: z.int(),
  refs: z.int(),
  packs: z.int(),
  bytes: z.int(),
  /** None if the repository is sound. */
  problems: z.array(z.string()),
});
export type Verification = z.infer<typeof Verification>;
