/** When the sweeper last ticked. */
import * as z from 'zod';
import { Instant } from '../../protocol/core/names.ts';
import type { Cell } from '../platform/cell.ts';
import { soleKey } from '../platform/store/item.ts';
import type { Kind } from '../platform/store/kind.ts';

const Pulse = z.object({ tickedAt: Instant, graceUntil: Instant });
export const PULSE = {
  name: 'pulse',
  owner: 'cell',
  move: 'never',
  sealed: 'nothing',
  dueAt: 'never',
  schema: Pulse,
} satisfies Kind<z.infer<typeof Pulse>>;

/** If the sweeper could not write for a while, neither could runners renew: they get one more lease's time. */
export async function pulse(cell: Cell, now: number): Promise<number> {
  const { graceUntil } = await cell.table.change(PULSE, soleKey(PULSE.name), (last) => {
    if (last && last.tickedAt >= now) return last;
    const outage = last !== undefined && now - last.tickedAt > outageMs(cell);
    return {
      tickedAt: now,
      graceUntil: outage ? cell.clock.now() + cell.settings.leaseMs : (last?.graceUntil ?? 0),
    };
  });
  return graceUntil;
}

export function outageMs({ settings }: Cell): number {
  return Math.max(settings.leaseMs / 2, 4 * settings.sweepSeconds * 1000);
}
