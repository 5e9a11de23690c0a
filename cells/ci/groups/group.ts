/**
 * A concurrency group's rules. Pure.
 *
 * Members are ordered by when their events reached the cell, not by when they join, so a push that was
 * held up on its way never cancels a later one.
 */
import * as z from 'zod';
import { Instant, RunId } from '../../../protocol/core/names.ts';

/** GitHub's limit for `queue: max`. */
export const MAX_WAITING = 100;

export const Policy = z.object({ cancelInProgress: z.boolean(), queue: z.enum(['single', 'max']) });
export type Policy = z.infer<typeof Policy>;

/** A run, a job or a call of a reusable workflow. */
export const Applicant = Policy.extend({
  run: RunId,
  node: z.int(),
  leg: z.int(),
  /** When its run was asked for, and its place among that run's applicants. */
  askedAt: Instant,
  turn: z.int(),
});
export type Applicant = z.infer<typeof Applicant>;

export const Member = Applicant.extend({
  /** `evicted` still holds the group, until it has stopped. `superseded` and `overflow` never will. */
  standing: z.enum(['holding', 'evicted', 'waiting', 'superseded', 'overflow']),
});
export type Member = z.infer<typeof Member>;

export type MemberName = Pick<Member, 'run' | 'node' | 'leg'>;

type Rival = Omit<Applicant, 'node' | 'leg'>;

/** A group that is owned by the other cell of a move is handed to nobody here. See `ownership.ts`. */
export function join(members: Member[], applicant: Applicant, ownedElsewhere = false): Member[] {
  if (members.some((member) => isSame(member, applicant))) return members;

  // It ends up as it would have, had it joined before the members that are newer.
  const newer = members.filter((member) => isLive(member) && compare(member, applicant) > 0);
  if (newer.some((member) => member.cancelInProgress || waitsAlone(member))) {
    return [...members, { ...applicant, standing: 'superseded' }];
  }

  const others = displace(members, applicant);
  const full = others.filter(({ standing }) => standing === 'waiting').length >= MAX_WAITING;
  return handOn([...others, { ...applicant, standing: full ? 'overflow' : 'waiting' }], ownedElsewhere);
}

export function leave(members: Member[], name: MemberName, ownedElsewhere = false): Member[] {
  const others = members.filter((member) => !isSame(member, name));
  return others.length === members.length ? members : handOn(others, ownedElsewhere);
}

/** The other cell's members keep their standing. If one of them holds the group, that cell owns it and this one has no holder. */
export function adopt(members: Member[], arrivals: Member[], ownedElsewhere: boolean): Member[] {
  const fresh = arrivals.filter((arrival) => !members.some((member) => isSame(member, arrival)));
  if (fresh.length === 0) return members;
  return handOn([...rivalsIn(members).reduce(displace, fresh), ...members], ownedElsewhere);
}

/** What a rival does to the members that are older. In a move, it may be the other cell's. */
export function displace(members: Member[], rival: Rival): Member[] {
  const after = members.map((member) => (compare(member, rival) < 0 ? displaced(member, rival) : member));
  return after.some((member, n) => member !== members[n]) ? after : members;
}

/** The members that would displace an older one: the newest that cancels, and the newest that waits alone. */
export function rivalsIn(members: Member[]): Rival[] {
  const newestFirst = members.filter(isLive).sort((a, b) => compare(b, a));
  const rivals = new Set([
    newestFirst.find((member) => member.cancelInProgress),
    newestFirst.find(waitsAlone),
  ]);
  return [...rivals].filter((rival) => rival !== undefined);
}

function waitsAlone({ queue, standing }: Member): boolean {
  return queue === 'single' && standing === 'waiting';
}

function displaced(member: Member, { cancelInProgress, queue }: Policy): Member {
  if (member.standing === 'holding' && cancelInProgress) return { ...member, standing: 'evicted' };
  if (member.standing === 'waiting' && (cancelInProgress || queue === 'single')) {
    return { ...member, standing: 'superseded' };
  }
  return member;
}

export function handOn(members: Member[], ownedElsewhere = false): Member[] {
  const [oldest] = waitingIn(members);
  if (ownedElsewhere || !oldest || holderOf(members)) return members;
  return members.map((member) => (member === oldest ? { ...member, standing: 'holding' } : member));
}

export function holderOf(members: Member[]): Member | undefined {
  return members.find(({ standing }) => standing === 'holding' || standing === 'evicted');
}

/** Next in line first. */
export function waitingIn(members: Member[]): Member[] {
  return members.filter(({ standing }) => standing === 'waiting').sort(compare);
}

export function isSame(a: MemberName, b: MemberName): boolean {
  return a.run === b.run && a.node === b.node && a.leg === b.leg;
}

function isLive({ standing }: Member): boolean {
  return standing !== 'superseded' && standing !== 'overflow';
}

function compare(a: Rival, b: Rival): number {
  return a.askedAt - b.askedAt || (a.run === b.run ? a.turn - b.turn : a.run < b.run ? -1 : 1);
}
