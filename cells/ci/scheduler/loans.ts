/**
 * How the two cells of a move share the tenant's cap. Pure.
 *
 * Each shard of slots is in both cells, and a cell fills the slots that it may not use with stand-ins. It gives a slot
 * away by putting a stand-in there, and reports the gift only once no job is in the way. A sync message carries the
 * sender's running total of gifts, and the receiver takes the difference from the total that it has taken. So a message
 * that is lost, repeated or late can delay a slot, but never make a second one.
 */
import { sum } from '../../../protocol/core/numbers.ts';
import type { Loan } from './slots.ts';

export interface Share {
  capacity: number;
  jobs: number;
  /** Those beyond `loan.away` are promises: each becomes a gift when a job ends. */
  standIns: number;
  loan: Loan;
}

/** The most slots that a cell asks for beyond those that it uses. */
export const MOST_ASKED = 100;
/** How long a cell may keep a tenant's only slot without using it, while the other waits. */
export const TURN_MS = 10_000;

/** It grows with the jobs that do start, so a queue that no runner serves keeps one slot idle and no more. */
export function needOf(running: number, waiting: number): number {
  return running + Math.min(waiting, Math.max(1, Math.ceil(running / 2)));
}

interface Needs {
  cap: number;
  own: number;
  theirs: number;
  isOldCell: boolean;
}

/** Each cell gets what it needs, and at least half if it needs that. Spare slots are split, so that few jobs wait for a loan. */
export function slotsToKeep({ cap, own, theirs, isOldCell }: Needs, turnIsOver: boolean): number {
  const spare = cap - own - theirs;
  if (spare >= 0) return own + (isOldCell ? Math.floor(spare / 2) : Math.ceil(spare / 2));
  if (cap === 1 && theirs > 0 && turnIsOver) return 0;
  return Math.min(own, Math.max(Math.ceil(cap / 2), cap - theirs));
}

/** A claim fails while its shard is full, stand-ins included, so no job can come into a slot that is counted here. */
export function withPromisesKept(share: Share): Share {
  const { capacity, jobs, standIns, loan } = share;
  const gifts = Math.min(standIns, capacity - jobs) - loan.away;
  return gifts > 0
    ? { ...share, loan: { ...loan, away: loan.away + gifts, given: loan.given + gifts } }
    : share;
}

/** `given` is the other cell's total for the shard. */
function withGiftsTaken(share: Share, given: number, now: number): Share {
  const { standIns, loan } = share;
  const gifts = Math.min(given - loan.taken, loan.away);
  if (gifts <= 0) return share;
  return {
    ...share,
    standIns: standIns - gifts,
    loan: { ...loan, away: loan.away - gifts, taken: loan.taken + gifts, takenAt: now },
  };
}

/** Promises all that the cell has beyond `kept`: free slots first, and then busy ones from each shard in turn. */
function withPromises(shares: Share[], kept: number): Share[] {
  let excess = sum(shares, ({ capacity, loan }) => capacity - loan.away) - kept;
  const promise = (share: Share, most: number): Share => {
    const count = Math.max(0, Math.min(excess, most));
    excess -= count;
    return { ...share, standIns: share.standIns + count };
  };
  let promised = shares
    .map((share) => ({ ...share, standIns: share.loan.away }))
    .map((share) => promise(share, share.capacity - share.jobs - share.standIns));
  while (excess > 0)
    promised = promised.map((share) => promise(share, Math.min(1, share.capacity - share.standIns)));
  return promised;
}

interface Sync {
  /** By shard. */
  given: number[];
  needs: Needs;
  sentAt: number;
  now: number;
}

/** What a cell's shards should become after the other cell's sync message. Promises come first, or a busy cell would take them back. */
export function afterSync(shares: Share[], { given, needs, sentAt, now }: Sync): Share[] {
  const settled = shares.map((share, shard) =>
    withGiftsTaken(withPromisesKept(share), given[shard] ?? 0, now),
  );
  // An outdated need would withdraw the promises that a newer one has led to.
  if (settled.some(({ loan }) => sentAt < (loan.askedAt ?? 0))) return settled;
  const turnIsOver = settled.every(({ jobs, loan }) => jobs > 0 || now - loan.takenAt >= TURN_MS);
  return withPromises(settled, slotsToKeep(needs, turnIsOver)).map((share, shard) =>
    share.standIns === settled[shard]?.standIns
      ? share
      : { ...share, loan: { ...share.loan, askedAt: sentAt } },
  );
}
