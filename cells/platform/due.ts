import type { Cell } from './cell.ts';
import type { Key } from './store/item.ts';
import type { Kind } from './store/kind.ts';

/**
 * For an item whose work a queue's consumer does. Returns it if it is due, with its date put off, so that a
 * consumer that is behind is not buried in reminders.
 */
export async function putOff<T>(
  cell: Cell,
  kind: Kind<T>,
  key: Key,
  waitMs: (value: T, now: number) => number = () => cell.settings.followUpMs,
): Promise<T | undefined> {
  const [stored, now] = [await cell.table.read(kind, key), cell.clock.now()];
  if (stored?.dueAt === undefined || stored.dueAt > now) return undefined;
  await cell.table.postpone(kind, key, stored.revision, now + waitMs(stored.value, now));
  return stored.value;
}
