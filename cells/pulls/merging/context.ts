import type { GitStore } from '../../git/store.ts';
import type { Cell } from '../../platform/cell.ts';

/** What a request to the git service and one of its workers both have. */
export interface MergeContext {
  cell: Cell;
  store: GitStore;
  signal: AbortSignal;
}
