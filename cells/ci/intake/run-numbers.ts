/** Each workflow of a repository counts its runs. */
import type { Cell } from '../../platform/cell.ts';
import { increment } from '../../platform/counter.ts';
import { derivedId } from '../../platform/runtime/ids.ts';
import { type Key, soleKey } from '../../platform/store/item.ts';

export function counterOf({ repository }: { repository: string }, file: string): string {
  return derivedId(20, repository.toLowerCase(), file);
}

export function runCounterKey(tenant: string, counter: string): Key {
  return soleKey('runs', tenant, counter);
}

export function nextRunNumber(cell: Cell, tenant: string, counter: string): Promise<number> {
  return increment(cell, runCounterKey(tenant, counter));
}
