/**
 * While a tenant runs jobs in two cells, each concurrency group is owned by one of them, and only the owner lets a
 * member hold it. The old cell owns every group at first, and a group changes owner only while nobody holds it. Pure.
 */
import * as z from 'zod';
import type { Release } from '../../../protocol/admin/moves.ts';
import { type MoveState, moveOf } from '../../tenancy/move-state.ts';
import { handOn, holderOf, type Member, waitingIn } from './group.ts';

/** `turn` counts the changes of owner, so that a late sync message can be recognized and ignored. */
export const Ownership = z.object({ move: z.int(), turn: z.int(), here: z.boolean() });
export type Ownership = z.infer<typeof Ownership>;

export interface GroupState {
  members: Member[];
  ownership?: Ownership;
}

/** What the group's item says counts first, since the old cell's functions may not have heard of the move. */
export function ownershipOf(stored: Ownership | undefined, tenant: MoveState = {}): Ownership | undefined {
  if (stored && stored.move > (tenant.lastMove ?? 0)) return stored;
  const move = moveOf(tenant);
  return move && { move: move.id, turn: 0, here: !tenant.arrival };
}

export function isOwnedElsewhere(ownership: Ownership | undefined): boolean {
  return ownership?.here === false;
}

/**
 * The old cell keeps a group until its queue is empty, and the new one gives it up at once, so that older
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
