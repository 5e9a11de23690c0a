/** What a kind does in a move, where a plain copy will not do. It supplies only the steps that differ. */
import type { MoveName } from '../../protocol/admin/moves.ts';
import type { Cell } from './cell.ts';
import type { Attributes } from './store/item.ts';
import type { Prefix } from './store/kind.ts';

/** What is sent for one item. */
interface Shipment {
  /** They are stored in this order, after the object. */
  items: Attributes[];
  object?: { prefix: Prefix; from: string; to: string };
}

export interface Transfer {
  /** In the old cell. Nothing for an item that stays behind. */
  pack?(cell: Cell, item: Attributes): Promise<Shipment | { waiting: string } | undefined>;
  /** In an export, which leaves out what `pack` would wait for: whether it goes as it is all the same. */
  isExportable?(item: Attributes): boolean;
  /** Whether it goes ahead of its kind, in the `cache` pass. */
  isEarly?(item: Attributes): boolean;
  /** The size of its object, which bounds a page. */
  objectBytes?(item: Attributes): number;
  /** In the pass `git-items`: its key in the git bucket, which is sent with each change. */
  gitObject?(item: Attributes): string;
  /** In the new cell. It must be safe to repeat. */
  store?(cell: Cell, items: Attributes[], move: MoveName): Promise<unknown>;
  /** In the new cell: whether nothing of it is missing, given what that cell has under its key. */
  isHeld?(cell: Cell, item: Attributes | undefined): Promise<boolean>;
}
