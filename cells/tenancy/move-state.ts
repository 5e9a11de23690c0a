/** A tenant's move as one of its two cells knows it. It is part of the tenant's item. */
import * as z from 'zod';
import { MoveId } from '../../protocol/admin/moves.ts';
import { Instant } from '../../protocol/core/names.ts';
import { Sealed } from '../platform/crypto/keyring.ts';

/** `url` is the other cell's. */
const common = { id: MoveId, url: z.string() };

export const Departure = z.object({
  ...common,
  /**
   * `frozen`: all goes on, but settings are read-only. `left`: new runs start in the other cell, and
   * those that began here go on. `gone`: what is still here is being deleted.
   */
  phase: z.enum(['frozen', 'left', 'gone']),
  since: Instant,
  /** When its last event was seen to have started, and later, its last run to have ended or been suspended. */
  quietAt: Instant.optional(),
  /** Its last run has ended or been suspended. What is written for it here from now on may not follow. */
  drained: z.boolean().optional(),
});
export type Departure = z.infer<typeof Departure>;

export const Arrival = z.object({
  ...common,
  /**
   * `expected`: its settings are on their way. `tethered`: it lives here, but an event starts only once the old cell has
   * agreed not to start it. `untethered`: events start without asking, and only groups and the cap are still shared.
   */
  phase: z.enum(['expected', 'tethered', 'untethered']),
  /** When it was announced. Whatever this cell has made for the tenant is later. */
  since: Instant,
  publicKey: z.base64(),
  privateKey: Sealed,
  /** Only its repositories are on their way yet. */
  ahead: z.literal(true).optional(),
  /** It comes from an export. There is no other cell, and it is `expected` until all of it is here. */
  imported: z.literal(true).optional(),
});
export type Arrival = z.infer<typeof Arrival>;

const copied = { id: MoveId, since: Instant };

/** In a cell that hosts Git, it begins before the `Departure`, and lasts as long. */
export const GitDeparture = z.discriminatedUnion('phase', [
  /** All goes on, and writers note what they change. */
  z.object({ ...copied, phase: z.literal('copying') }),
  /** Pushes wait, and end the pause if it lasts too long. */
  z.object({ ...copied, phase: z.literal('paused'), pause: z.string(), pausedAt: Instant }),
  /** The new cell has every push, and this one takes no more unless the move is undone. */
  z.object({ ...copied, phase: z.literal('handed-over') }),
]);
export type GitDeparture = z.infer<typeof GitDeparture>;

export const MoveState = z.object({
  gitDeparture: GitDeparture.optional(),
  departure: Departure.optional(),
  arrival: Arrival.optional(),
  /** The last move that ended here or was undone. What names it, or an earlier one, is late. */
  lastMove: MoveId.optional(),
});
export type MoveState = z.infer<typeof MoveState>;

export function moveOf({ departure, arrival }: MoveState = {}): Departure | Arrival | undefined {
  return departure ?? arrival;
}

/** From the first step of a move on, which may come long before the tenant's settings are frozen. */
export function isMoving(state: MoveState = {}): boolean {
  return (moveOf(state) ?? state.gitDeparture) !== undefined;
}

/** Whether the tenant's new runs start in this cell. */
export function livesHere({ departure, arrival }: MoveState = {}): boolean {
  return arrival?.phase !== 'expected' && (!departure || departure.phase === 'frozen');
}
