import type { Stage } from '../workload/stage.ts';

/** Listens to the world's facts, and calls `fail` as soon as its rule is broken. */
export type Invariant = (stage: Stage, fail: (message: string) => void) => Checks | undefined;

interface Checks {
  /** What the cell still owes. Once the faults stop, this has to become empty. */
  owed?(): string[];
  /** Runs once, when nothing is owed. */
  atRest?(): Promise<void>;
}
