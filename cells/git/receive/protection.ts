/** What protection refuses of a push. Every way of changing a ref comes through here. */
import { memoize } from 'es-toolkit';
import pMap from 'p-map';
import { isTag } from '../../../protocol/git/events.ts';
import { BYPASS, type Rules, rulesFor } from '../../../protocol/git/protection.ts';
import { NO_OBJECT, type RefUpdate } from '../../../protocol/git/refs.ts';
import type { Git } from '../disk/git.ts';
import { type Refusals, refusalsOf } from '../log/judge.ts';
import type { RefMap } from '../log/ref-map.ts';
import { BRANCHES, isReserved } from '../log/ref-names.ts';
import type { PushRequest, StoredRepository } from './request.ts';

const HOW_TO_BYPASS = `An admin can ask to bypass that: "git push -o ${BYPASS}", or "?${BYPASS}=true" in the API`;

function protectedUpdates(repository: StoredRepository, { updates, allowance }: PushRequest): RefUpdate[] {
  if (allowance === 'bypass' || !repository.protections?.length) return [];
  return updates.filter(({ ref, before, after }) => before !== after && isProtected(repository, ref));
}

function isProtected(repository: StoredRepository, ref: string): boolean {
  return !isReserved(ref) && rulesFor(repository, ref) !== undefined;
}

/** For the refs that exist. It needs none of the push's objects. */
export function refusedChanges(repository: StoredRepository, request: PushRequest): Refusals {
  return refusalsOf(protectedUpdates(repository, request), ({ ref, before, after }) => {
    if (before === NO_OBJECT) return undefined;
    if (isTag(ref)) return `this tag is protected, and cannot be moved or deleted. ${HOW_TO_BYPASS}`;
    if (after === NO_OBJECT) return `this branch is protected, and cannot be deleted. ${HOW_TO_BYPASS}`;
    if (request.allowance === 'merge') return undefined;
    return `this branch is protected: push another branch, and open a pull request. ${HOW_TO_BYPASS}`;
  });
}

/**
 * A protected ref begins at a commit that has landed already, or a new name would be a way around the rules. Only the
 * push that brings the default branch is free, since nothing can have landed before it.
 */
export async function refusedCreations(
  git: Git,
  refs: RefMap,
  repository: StoredRepository,
  request: PushRequest,
): Promise<Refusals> {
  const created = protectedUpdates(repository, request).filter(({ before }) => before === NO_OBJECT);
  const main = BRANCHES + repository.defaultBranch;
  if (created.length === 0 || !refs.has(main)) return new Map();

  const branches = [...refs.entries(BRANCHES)].flatMap(([ref, tip]) => {
    const rules = isReserved(ref) ? undefined : rulesFor(repository, ref);
    return rules || ref === main ? [{ ref, tip, rules }] : [];
  });
  const hasLanded = memoize(
    async ({ id, wanted }: { id: string; wanted?: Rules }) => {
      const sources = branches.filter(({ ref, rules }) => ref === main || isAsReviewed(rules, wanted));
      const input = [id, ...sources.map(({ tip }) => `^${tip}`), ''].join('\n');
      const args = ['rev-list', '--max-count=1', '--ignore-missing', '--stdin'];
      return (await git.git(args, { input, signal: request.signal })).length === 0;
    },
    { getCacheKey: ({ id, wanted }) => [id, wanted?.approvals, wanted?.codeOwners].join() },
  );
  const ask = ({ ref, after }: RefUpdate) => hasLanded({ id: after, wanted: rulesFor(repository, ref) });
  const answers = await pMap(created, ask, { concurrency: 2 });
  return refusalsOf(
    created.filter((_, n) => !answers[n]),
    () =>
      `this name is protected, so it must begin at a commit of ${repository.defaultBranch} or of another protected branch that needs as much review. ${HOW_TO_BYPASS}`,
  );
}

/** Or a branch that needs no approval would be a way into one that does. */
function isAsReviewed(source: Rules | undefined, wanted: Rules | undefined): boolean {
  if (!source || !wanted) return false;
  return source.approvals >= wanted.approvals && (source.codeOwners || !wanted.codeOwners);
}
