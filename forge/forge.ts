/**
 * The git host, as Waggle needs it. Every call may throw one of `errors.ts`. Where something may well not
 * exist, the answer is `undefined` instead. What an event has named does exist, so its absence is `NotYetVisible`.
 */
import type { JsonObject } from '../protocol/names.ts';

export interface Forge {
  readonly addresses: Addresses;
  /** Makes no call. `name` is `owner/repo`. */
  repository(installation: number, name: string): ForgeRepository;

  app(): Promise<{ id: number; slug: string; url: string }>;
  /** The installation that covers `owner/repo`. */
  installationOf(repository: string): Promise<number | undefined>;
  installations(): Promise<Installation[]>;
  installation(id: number): Promise<Installation | undefined>;
  repositories(installation: number): Promise<RepositoryInfo[]>;

  /** One page, newest first. `next` is the cursor of the one after it. Nothing if the host no longer takes `cursor`. */
  deliveries(cursor?: string): Promise<{ deliveries: Delivery[]; next?: string } | undefined>;
  /** A delivery's body, as JSON. */
  payloadOf(delivery: string): Promise<string | undefined>;

  /** A new token for one repository, with as much of `permissions` as the installation itself has. */
  mintToken(installation: number, repositoryId: number, permissions: Grants): Promise<Token>;
  /** A token that is already void counts as revoked. */
  revokeToken(token: string): Promise<void>;
}

export interface ForgeRepository {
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
  permissionOf(user: string): Promise<'admin' | 'write' | 'read' | 'none'>;

  createCheck(sha: string, check: Check): Promise<PostedCheck>;
  /** Annotations are added to those that the check has. */
  updateCheck(id: number, check: Check): Promise<PostedCheck>;
  /** Those of this App that have the name. */
  findChecks(sha: string, name: string): Promise<PostedCheck[]>;
  /** The latest of each name. */
  checksOfSuite(suite: number): Promise<PostedCheck[]>;
}

export interface Addresses {
  server: string;
  api: string;
  graphql: string;
}

/** By the App's names for permissions, such as `pull_requests`. */
export type Grants = Record<string, 'read' | 'write'>;

export interface Token {
  token: string;
  expiresAt: number;
  permissions: Record<string, string>;
}

export interface Installation {
  id: number;
  /** The user, organization or enterprise that it is installed on. */
  account: string;
  suspended: boolean;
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

/** One attempt to deliver a webhook. */
export interface Delivery {
  /** Too large for a number. */
  id: string;
  /** `X-GitHub-Delivery`, which all attempts share. */
  guid: string;
  event: string;
  action: string | undefined;
  installation: number | undefined;
  deliveredAt: number;
  /** What the receiver answered, or 0. */
  status: number;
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
