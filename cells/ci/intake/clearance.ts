import * as z from 'zod';
import { EventAsk, type MoveName } from '../../../protocol/admin/moves.ts';
import type { Cell } from '../../platform/cell.ts';
import type { Turn } from '../../platform/runtime/turns.ts';
import { notes } from '../../tenancy/move-notes.ts';
import { readEvent } from './events.ts';
import { countersOf, type RunNumbers } from './start-runs.ts';

export const ASKS = notes('ask', EventAsk);

export const CLEARANCES = notes('cleared', z.record(z.string(), z.int()));

/** In the new cell: the event's run numbers if it may start. If not, the next sync message asks the old cell for it. */
export async function clearance(
  cell: Cell,
  name: MoveName,
  id: string,
  turn: Turn,
): Promise<RunNumbers | undefined> {
  const cleared = await CLEARANCES.get(cell, name, id);
  if (cleared) return cleared.value;
  const event = await readEvent(cell, name.tenant, id);
  await ASKS.put(cell, name, id, { id, counters: countersOf(cell, event, turn), snapshot: event.snapshot });
  return undefined;
}
