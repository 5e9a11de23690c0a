/** A group's item is the truth about who holds it. Its members' runs are told to come and look. */
import * as z from 'zod';
import { Instant } from '../../protocol/names.ts';
import type { Cell } from '../cell.ts';
import { derivedId } from '../ids.ts';
import { type Kind, soleKey } from '../store/item.ts';
import { type Applicant, isSame, join, leave, Member, type MemberName } from './group.ts';

const Group = z.object({ members: z.array(Member), at: Instant, dueAt: Instant });
type Group = z.infer<typeof Group>;

const GROUP: Kind<Group> = {
  schema: Group,
  packed: true,
  dueAt: ({ members, dueAt }) => (members.length > 0 ? dueAt : undefined),
  expiresAt: ({ members, at }) => (members.length > 0 ? undefined : at + 24 * 3600_000),
};

/** Names ignore case, as on GitHub. Each fork has groups of its own, so it can neither take nor cancel a trusted one. */
export function groupId(repository: string, fork: string | undefined, name: string): string {
  return derivedId(20, repository.toLowerCase(), fork ?? '', name.toLowerCase());
}

export async function membersOf(cell: Cell, tenant: string, group: string): Promise<Member[]> {
  return (await cell.table.get(GROUP, soleKey('group', tenant, group)))?.members ?? [];
}

export function joinGroup(cell: Cell, tenant: string, group: string, applicant: Applicant): Promise<void> {
  return changeGroup(cell, tenant, group, (members) => join(members, applicant), applicant);
}

export function leaveGroup(cell: Cell, tenant: string, group: string, name: MemberName): Promise<void> {
  return changeGroup(cell, tenant, group, (members) => leave(members, name));
}

/** Tells again every member that has something to do. One that has ended then leaves. */
export async function sweepGroup(cell: Cell, tenant: string, group: string): Promise<void> {
  const key = soleKey('group', tenant, group);
  const stored = await cell.table.read(GROUP, key);
  if (stored?.dueAt === undefined || stored.dueAt > cell.clock.now()) return;
  await tell(cell, tenant, group, stored.value.members);
  await cell.table.replace(GROUP, key, stamped(cell, stored.value.members), stored.revision);
}

async function changeGroup(
  cell: Cell,
  tenant: string,
  group: string,
  decide: (members: Member[]) => Member[],
  applicant?: Applicant,
): Promise<void> {
  let before: Member[] | undefined;
  const after = await cell.table.change(GROUP, soleKey('group', tenant, group), (current) => {
    const members = current?.members ?? [];
    before ??= members;
    const next = decide(members);
    if (next === members) return current;
    // An earlier date stays, or a busy group would put off for ever what a crash left untold.
    return { ...stamped(cell, next), ...(current && members.length > 0 && { dueAt: current.dueAt }) };
  });
  const isNews = (member: Member) =>
    (applicant && isSame(member, applicant)) ||
    !before?.some((old) => isSame(old, member) && old.standing === member.standing);
  await tell(cell, tenant, group, after?.members.filter(isNews) ?? []);
}

function stamped({ clock, settings }: Cell, members: Member[]): Group {
  return { members, at: clock.now(), dueAt: clock.now() + settings.followUpMs };
}

async function tell(cell: Cell, tenant: string, group: string, members: Member[]): Promise<void> {
  const runs = new Set(members.filter(({ standing }) => standing !== 'waiting').map(({ run }) => run));
  await cell.queues.send(
    'runs',
    [...runs].map((run) => ({ message: { kind: 'group-changed', tenant, run, group }, group: tenant })),
  );
}
