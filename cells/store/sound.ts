import type { Cell } from '../cell.ts';
import { type Attributes, CorruptItem, decode, type Kind, keyOf } from './item.ts';

/** For one of many items: nothing if it is damaged, so that it hides no other. */
export function valueIfSound<T>(cell: Cell, kind: Kind<T>, item: Attributes): T | undefined {
  try {
    return decode(kind, item).value;
  } catch (error) {
    if (!(error instanceof CorruptItem)) throw error;
    cell.log.error('item cannot be read', { item: keyOf(item).pk, error });
    return undefined;
  }
}
