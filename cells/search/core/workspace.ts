import type { Cell } from '../../platform/cell.ts';
import type { Engine } from '../engine.ts';
import type { SegmentFiles } from './segment-files.ts';
import type { Threads } from './threads.ts';

/** What one search, or one step of indexing, works with. */
export interface Workspace {
  cell: Cell;
  engine: Engine;
  files: SegmentFiles;
  threads: Threads;
  /** Adds one to a metric. */
  count(name: 'SearchTimeouts' | 'SearchFailures' | 'SearchRepairs'): void;
  tenant: string;
  signal: AbortSignal;
}
