/**
 * While a tenant runs jobs in two cells, a group is handed out only by the cell that has its ownership, and the
 * ownership changes cells only while nobody holds the group. The old cell has every ownership at first. Pure.
 */
import * as z from 'zod';
import type { Release } from '../../../protocol/admin/moves.ts';
import { type MoveState, moveOf } from '../../tenancy/move-state.ts';
import { handOn, holderOf, type Member, waitingIn } from './group.ts';

/** `turn` counts how often it has been given up, which makes an old letter easy to tell. */
export const Ownership = z.object({ move: z.int(), turn: z.int(), here: z.boolean() });
export type Ownership = z.infer<typeof Ownership>;

export interface GroupState {
  members: Member[];
  ownership?: Ownership;
}

/** The group's own word counts first, since the old cell's functions may not have heard of the move. */
export function ownershipOf(stored: Ownership | undefined, tenant: MoveState = {}): Ownership | undefined {
  if (stored && stored.move > (tenant.lastMove ?? 0)) return stored;
  const move = moveOf(tenant);
  return move && { move: move.id, turn: 0, here: !tenant.arrival };
}

export function isOwnedElsewhere(ownership: Ownership | undefined): boolean {
  return ownership?.here === false;
}

/**
 * The old cell keeps the ownership until its queue is empty, and the new one gives it up at once, so that older
 * runs go first.
 */
export function afterRelease(
  members: Member[],
  ownership: Ownership,
  release: Release,
  isOldCell: boolean,
): Required<GroupState> {
  const taken = release.turn > ownership.turn ? { ...ownership, turn: release.turn, here: true } : ownership;
  const handed = taken.here ? handOn(members) : members;
  const givesUp =
    release.wanted && release.turn === taken.turn && taken.here && !(isOldCell && holderOf(handed));
  return { members: handed, ownership: givesUp ? { ...taken, turn: taken.turn + 1, here: false } : taken };
}

/** What the other cell may be told. */
export function releaseOf(group: string, { members, ownership }: GroupState): Release | undefined {
  if (!ownership || ownership.here || holderOf(members)) return undefined;
  return { group, turn: ownership.turn, wanted: waitingIn(members).length > 0 };
}
