import type { Stage } from '../workload/stage.ts';

/** Listens to the world's facts, and calls `fail` as soon as its rule is broken. */
export type Invariant = (stage: Stage, fail: (message: string) => void) => Checks | undefined;

interface Checks {
  /** What the cell has yet to do. Once the faults stop, this has to become empty. */
  pending?(): string[];
  /** Runs once, when nothing is pending. */
  atRest?(): Promise<void>;
}
