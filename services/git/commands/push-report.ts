/** What the client is told of its push. Pure. */
import type { GitAccess } from '../../../cells/access/git-access.ts';
import { BRANCHES, PROPOSALS } from '../../../cells/git/log/ref-names.ts';
import type { PushOutcome } from '../../../cells/git/store.ts';
import type { Proposed } from '../../../cells/pulls/proposals.ts';
import { isBranch, reportedUpdates, SKIP_CI } from '../../../protocol/git/events.ts';
import { NO_OBJECT, type RefUpdate } from '../../../protocol/git/refs.ts';
import { fullNameOf } from '../../../protocol/git/repositories.ts';
import { oneLine, section } from '../wire/pkt-line.ts';
import type { PushRequest } from '../wire/push-request.ts';

const MOST_LINKS = 3;

export interface Outcome extends PushOutcome {
  proposed?: Proposed;
}

export function statusOf({ unpackError, results }: PushOutcome): Buffer {
  return section([
    `unpack ${oneLine(unpackError ?? 'ok')}`,
    ...results.map(({ ref, refusal }) =>
      refusal === undefined ? `ok ${ref}` : `ng ${ref} ${oneLine(refusal)}`,
    ),
  ]);
}

/** The pull request of a proposal, or where to open one for a new branch. A push of many is an import, and gets none. */
export function noticesOfPulls(
  dashboardUrl: string | undefined,
  { repository, caller }: GitAccess,
  { updates }: PushRequest,
  outcome: Outcome,
): string[] {
  const pages = `${dashboardUrl}/code/${fullNameOf(repository)}/pull`;
  if (outcome.proposed) {
    const { number, base, head } = outcome.proposed.pull;
    return [
      `${outcome.proposed.isNew ? 'Opened' : 'Updated'} pull request #${number}${dashboardUrl ? `: ${pages}/${number}` : ''}`,
      `To change it, push to ${PROPOSALS}${base.branch}/${head.topic}`,
    ];
  }
  const created = storedOf(updates, outcome).filter(
    ({ ref, before }) => isBranch(ref) && before === NO_OBJECT,
  );
  const branches = created.map(({ ref }) => ref.slice(BRANCHES.length));
  const isFirst = outcome.sequence === 1 || branches.includes(repository.defaultBranch);
  if (!dashboardUrl || isFirst || branches.length > MOST_LINKS || caller?.pusher.kind === 'job') return [];
  return branches.map((branch) => {
    const path = branch.split('/').map(encodeURIComponent).join('/');
    return `Open a pull request for ${branch}: ${pages}/new/${path}`;
  });
}

function storedOf(updates: RefUpdate[], { results }: PushOutcome): RefUpdate[] {
  const stored = new Set(results.filter(({ refusal }) => refusal === undefined).map(({ ref }) => ref));
  return updates.filter(({ ref }) => stored.has(ref));
}

/** Which refs start no runs, and where the runs of the others are. */
export function noticesOfRuns(
  dashboardUrl: string | undefined,
  { repository, caller }: GitAccess,
  { updates, options }: PushRequest,
  outcome: PushOutcome,
): string[] {
  const { reported, notes } = reportedUpdates(storedOf(updates, outcome), repository.defaultBranch);
  const [first, ...others] = reported.filter(({ after }) => after !== NO_OBJECT);
  if (!dashboardUrl || !first || caller?.pusher.kind === 'job' || options.includes(SKIP_CI)) return notes;
  const query = new URLSearchParams({ repository: fullNameOf(repository) });
  if (others.length === 0 && isBranch(first.ref)) query.set('branch', first.ref.slice(BRANCHES.length));
  return [...notes, `Runs: ${dashboardUrl}/runs?${query}`];
}
