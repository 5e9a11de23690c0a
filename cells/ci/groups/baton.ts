/**
 * While a tenant runs jobs in two cells, a group is handed out only by the cell that has its baton, and the
 * baton changes cells only while nobody holds the group. The old cell has every baton at first. Pure.
 */
import * as z from 'zod';
import type { Release } from '../../../protocol/admin/moves.ts';
import { moveOf, type Passage } from '../../tenancy/move-state.ts';
import { handOn, holderOf, type Member, waitingIn } from './group.ts';

/** `turn` counts how often it has been given up, which makes an old letter easy to tell. */
export const Baton = z.object({ move: z.int(), turn: z.int(), here: z.boolean() });
export type Baton = z.infer<typeof Baton>;

export interface Standings {
  members: Member[];
  baton?: Baton;
}

/** The group's own word counts first, since the old cell's functions may not have heard of the move. */
export function batonOf(stored: Baton | undefined, tenant: Passage = {}): Baton | undefined {
  if (stored && stored.move > (tenant.lastMove ?? 0)) return stored;
  const move = moveOf(tenant);
  return move && { move: move.id, turn: 0, here: !tenant.arrival };
}

export function isBarred(baton: Baton | undefined): boolean {
  return baton?.here === false;
}

/**
 * The old cell keeps the baton until its queue is empty, and the new one gives it up at once, so that older
 * runs go first.
 */
export function afterRelease(
  members: Member[],
  baton: Baton,
  release: Release,
  isOldCell: boolean,
): Required<Standings> {
  const taken = release.turn > baton.turn ? { ...baton, turn: release.turn, here: true } : baton;
  const handed = taken.here ? handOn(members) : members;
  const givesUp =
    release.wanted && release.turn === taken.turn && taken.here && !(isOldCell && holderOf(handed));
  return { members: handed, baton: givesUp ? { ...taken, turn: taken.turn + 1, here: false } : taken };
}

/** What the other cell may be told. */
export function releaseOf(group: string, { members, baton }: Standings): Release | undefined {
  if (!baton || baton.here || holderOf(members)) return undefined;
  return { group, turn: baton.turn, wanted: waitingIn(members).length > 0 };
}
