/**
 * A git host, as Waggle needs it. Every call may throw one of `errors.ts`. Where something may well not
 * exist, the answer is `undefined` instead. What an event has named does exist, so its absence is `NotYetVisible`.
 */

import type { Permissions } from '../protocol/ci/runner.ts';
import type { JsonObject } from '../protocol/core/names.ts';

/** One host, with the access that a tenant has to some of its repositories. `name` is `owner/repo`. */
export interface Forge {
  readonly addresses: Addresses;
  /** Whom the host names as the sender of what a job's token does. */
  readonly jobActor: string;
  /** Whether its API may for a while fail to show what an event has named. */
  readonly lags: boolean;
  /** Where the access is to one repository: its present name, and what the cell keeps its secrets and caches under. */
  readonly identity?: { repository: string; scope?: string; hostedId?: number };
  /** Nothing unless the access covers the repository. A public one can be read without that. */
  describeCovered(name: string): Promise<RepositoryInfo | undefined>;
  reader(name: string): RepositoryReader;
  /** Another repository, if a workflow may call those that it has. */
  callable(name: string, caller: Caller): Promise<RepositoryReader | undefined>;
  /** Absent where the host's rules are not read. */
  isProtected?(ref: string): boolean;
  checks(name: string): CheckPublisher;
  tokens(repositoryId: number): TokenIssuer;
}

export interface Caller {
  private: boolean;
  /** A fork may have written its workflows. */
  restricted: boolean;
}

export interface RepositoryReader {
  describe(): Promise<RepositoryInfo | undefined>;
  /** The commit of a full ref, such as `refs/tags/v1`, if there is one of exactly that name. */
  headOf(ref: string): Promise<string | undefined>;
  /** Not for a name that a user gave: git reads `main~9` or `main-0-g1234567` as some other commit. */
  commitOf(sha: string): Promise<Commit | undefined>;
  /** False also where the host cannot tell. */
  isAncestor(ancestor: string, sha: string): Promise<boolean>;
  /** The text of each workflow, by path. `tooLarge` are those that were not fetched. */
  workflowFiles(sha: string): Promise<{ files: Record<string, string>; tooLarge: string[] }>;
  file(path: string, sha: string): Promise<string | undefined>;
  /**
   * Paths that differ between `head` and `base` (`..`) or their merge base (`...`). A rename gives both
   * names. There is no answer if the host cannot tell them all.
   */
  changedFiles(base: string, dots: '..' | '...', head: string): Promise<string[] | undefined>;
  pullRequest(number: number): Promise<PullRequest>;
  /** There is no answer if the host cannot tell them all. */
  pullRequestFiles(number: number): Promise<string[] | undefined>;
  /** A login can pass to another account. With `id`, only that account has any permission. */
  permissionOf(user: string, id?: number): Promise<'admin' | 'write' | 'read' | 'none'>;
}

export interface CheckPublisher {
  /** The same for all repositories that share a rate limit. Absent where the host has none. */
  readonly rateLimitKey?: string;
  createCheck(sha: string, check: Check): Promise<PostedCheck>;
  /** Annotations are added to those that the check has. */
  updateCheck(id: number, check: Check): Promise<PostedCheck>;
  /** Waggle's own that have the name. */
  findChecks(sha: string, name: string): Promise<PostedCheck[]>;
  /** The latest of each name. */
  checksOfSuite(suite: number): Promise<PostedCheck[]>;
}

interface TokenIssuer {
  /** A new token for the repository, with as much of `permissions` as the host allows. */
  issue(permissions: Permissions): Promise<Token>;
}

export interface Addresses {
  server: string;
  api: string;
  graphql: string;
}

export interface Token {
  token: string;
  expiresAt: number;
  permissions: Record<string, string>;
}

export interface RepositoryInfo {
  id: number;
  name: string;
  defaultBranch: string;
  private: boolean;
  /** As the host gave it, for the payload of an event that Waggle makes. */
  payload: JsonObject;
}

export interface Commit {
  sha: string;
  message: string;
  parents: string[];
}

export interface PullRequest {
  open: boolean;
  head: string;
  updatedAt: number;
  /** The host merges in the background, so it may be `pending` for some seconds after a push. */
  merge: { state: 'pending' } | { state: 'conflict' } | { state: 'ready'; sha: string };
}

export const ANNOTATIONS_PER_CALL = 50;

export interface CheckAnnotation {
  path: string;
  level: 'notice' | 'warning' | 'failure';
  message: string;
  title?: string;
  line: number;
  endLine: number;
  columns?: [number, number];
}

type CheckConclusion = 'success' | 'failure' | 'cancelled' | 'skipped' | 'neutral' | 'action_required';

export interface Check {
  name: string;
  externalId: string;
  url?: string;
  status: 'queued' | 'in_progress' | 'completed';
  conclusion?: CheckConclusion;
  startedAt?: number;
  endedAt?: number;
  title: string;
  /** Markdown, as is `text`. */
  summary: string;
  text?: string;
  annotations: CheckAnnotation[];
  actions: { identifier: string; label: string; description: string }[];
}

export interface PostedCheck {
  id: number;
  externalId: string | undefined;
  status: string;
  annotations: number;
}
