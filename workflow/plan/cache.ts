// The dependency cache's rules: who reads and writes where, which entry a key finds, and which entries go.
import { payloadText } from './github-context.ts';

interface CacheFacts {
  event: string;
  ref: string;
  payload: unknown;
  /** The other repository whose change caused the event. */
  fork?: string | undefined;
  /** Someone trusted stands behind `ref`. Otherwise it is only a claim. */
  trusted: boolean;
}

export interface CacheScopes {
  /** In the order that they are searched. */
  read: string[];
  write?: string;
}

const PROPOSALS = new Set(['pull_request', 'pull_request_review', 'pull_request_review_comment']);

/**
 * Only someone with write access can cause these. Any other event, a future one included, may act on a
 * stranger's input while its ref names the default branch.
 */
const WRITERS = new Set([
  ...['push', 'create', 'delete', 'merge_group', 'release', 'deployment', 'page_build', 'registry_package'],
  ...['schedule', 'workflow_dispatch', 'repository_dispatch'],
]);

/** A shared scope is a ref. The others have a prefix, which no ref can have. The payload decides only reads. */
export function cacheScopes(
  facts: CacheFacts,
  policy: { releases: boolean; defaultBranch: string | null },
): CacheScopes {
  const { event, ref, payload, fork } = facts;
  const trunk = branchRef(policy.defaultBranch ?? payloadText(payload, 'repository', 'default_branch'));
  const owning = (scope: string, shared: string[]): CacheScopes => {
    // The prefix is part of stored keys.
    const write = facts.trusted ? scope : `unvouched:${scope}`;
    return { write, read: [...new Set([write, scope, ...shared])] };
  };

  if (PROPOSALS.has(event)) {
    // Once a pull request is merged, its events carry the base branch as their ref.
    const own = ref.startsWith('refs/pull/') ? ref : `pull:${fork ?? ''}:${ref}`;
    return owning(own, [...branchRef(payloadText(payload, 'pull_request', 'base', 'ref')), ...trunk]);
  }
  const releasing = event === 'release' || ref.startsWith('refs/tags/');
  const fallback = releasing && !policy.releases ? [] : trunk;
  if (!WRITERS.has(event) || fork !== undefined) return { read: fallback };
  if (releasing) return owning(ref.startsWith('refs/tags/') ? ref : `release:${ref}`, fallback);
  const base = event === 'merge_group' ? payloadText(payload, 'merge_group', 'base_ref') : undefined;
  return owning(ref, [...branchRef(base?.replace(/^refs\/heads\//, '')), ...fallback]);
}

function branchRef(name: string | undefined): string[] {
  return name ? [`refs/heads/${name}`] : [];
}

/** What one key finds in one scope, best first: the key itself, then those that start with it, newest first. */
export function matchesOf<Entry extends { key: string; createdAt: number }>(
  key: string,
  entries: Entry[],
): Entry[] {
  return entries
    .filter((entry) => entry.key.startsWith(key))
    .sort((a, b) => Number(b.key === key) - Number(a.key === key) || b.createdAt - a.createdAt);
}

/** Where a look-up searches, best first. */
export function searchOrder(
  scopes: string[],
  { keys, version, fallbackVersion }: { keys: string[]; version: string; fallbackVersion?: string },
): { scope: string; key: string; version: string }[] {
  const versions = fallbackVersion === undefined ? [version] : [version, fallbackVersion];
  return scopes.flatMap((scope) =>
    keys.flatMap((key) => versions.map((version) => ({ scope, key, version }))),
  );
}

/** However small they are: every save and every listing reads all of a repository's entries. */
export const MAX_CACHE_ENTRIES = 10_000;

const DAY_MS = 24 * 3600_000;

export function idleAt({ usedAt }: { usedAt: number }, { idleDays }: { idleDays: number }): number {
  return usedAt + idleDays * DAY_MS;
}

/** Those that have gone unused for too long, and the least recently used beyond the limits. */
export function evictions<Entry extends { bytes: number; usedAt: number }>(
  entries: Entry[],
  policy: { maxBytes: number; idleDays: number },
  now: number,
): Entry[] {
  let bytes = 0;
  return entries
    .toSorted((a, b) => b.usedAt - a.usedAt)
    .filter((entry, index) => {
      bytes += entry.bytes;
      return bytes > policy.maxBytes || index >= MAX_CACHE_ENTRIES || idleAt(entry, policy) <= now;
    });
}
