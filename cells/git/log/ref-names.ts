/** The rules for a ref that hold whatever the repository's other refs are. Pure. */
import { isRefName } from '../../../protocol/git/ref-names.ts';
import { NO_OBJECT, type RefUpdate } from '../../../protocol/git/refs.ts';

export const BRANCHES = 'refs/heads/';
export const PULLS = 'refs/pull/';

/** A push to this opens a pull request, and no ref is ever stored there. */
export const PROPOSALS = 'refs/for/';

/** Only Waggle writes under these: pull requests, and the merge queue's branches. */
const RESERVED = [PULLS, `${BRANCHES}gh-readonly-queue/`];

/** As on GitHub. A longer one could not be a file in a clone. */
export const MAX_NAME_BYTES = 255;

/** How a refusal begins when a push refers to an object that the repository lacks. These are git's own words. */
export const MISSING_OBJECTS = 'missing necessary objects';

export function isReserved(ref: string): boolean {
  return RESERVED.some((prefix) => `${ref}/`.startsWith(prefix));
}

export function whyForbidden(
  { ref, after }: RefUpdate,
  defaultBranch: string,
  isWaggle = false,
): string | undefined {
  if (Buffer.byteLength(ref) > MAX_NAME_BYTES) return `a ref's name may have ${MAX_NAME_BYTES} bytes at most`;
  if (!/^refs\/[^/]+\/./s.test(ref) || !isRefName(ref)) return 'not a valid name for a ref';
  if (ref.includes('\ufffd') || !ref.isWellFormed()) return "a ref's name must be UTF-8";
  if ((isReserved(ref) && !isWaggle) || `${ref}/`.startsWith(PROPOSALS))
    return 'this namespace is reserved for pull requests and the merge queue';
  // Git would take such a short name for something else.
  if (/^refs\/(heads|tags)\/(HEAD$|refs\/|[0-9a-f]{40}$)/.test(ref)) {
    return 'a branch or a tag cannot be named HEAD, or like a full ref or an object id';
  }
  if (after === NO_OBJECT && ref === BRANCHES + defaultBranch) {
    return 'the default branch cannot be deleted: make another branch the default first';
  }
  return undefined;
}

/** `type` is that of the object that the ref would point at, if the repository has it. */
export function whyUnfit({ ref, after }: RefUpdate, type: string | undefined): string | undefined {
  if (after === NO_OBJECT) return undefined;
  if (!type) return `${MISSING_OBJECTS}: the repository does not have ${after}`;
  return ref.startsWith(BRANCHES) && type !== 'commit'
    ? `a branch must point at a commit, not a ${type}`
    : undefined;
}
