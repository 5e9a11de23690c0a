import type { Forge } from '../../../forge/forge.ts';
import type { Cell } from '../../platform/cell.ts';
import type { Compute } from '../../platform/runtime/turns.ts';

/** What one task of the trigger works with. */
export interface TaskContext {
  cell: Cell;
  tenant: string;
  compute: Compute;
}

/** The same, once the host of the task's repository has been chosen. */
export interface ForgeContext extends TaskContext {
  forge: Forge;
}
