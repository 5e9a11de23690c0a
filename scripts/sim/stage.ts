import type { Deployment } from './aws/deploy.ts';
import type { History } from './oracle/history.ts';
import type { Tokens } from './workload/operator.ts';
import type { Scenario } from './workload/scenario.ts';
import type { World } from './world.ts';

/** What workloads act on and invariants look at. */
export interface Stage {
  world: World;
  scenario: Scenario;
  /** Where every tenant begins, and where its people send their requests. */
  cell: Deployment;
  /** That one, and in a seed with a move, the one that a tenant goes to. */
  cells: Deployment[];
  tokens: Tokens;
  history: History;
}

/** Starts its actors, and returns how to ask what they have yet to do. */
export type Workload = (stage: Stage) => { unfinished(): string[] };

/** Listens to the world's facts, and calls `fail` as soon as its rule is broken. */
export type Invariant = (stage: Stage, fail: (message: string) => void) => Checks | undefined;

interface Checks {
  /** What the cell still owes. Once the faults stop, this has to become empty. */
  owed?(): string[];
  /** Runs once, when nothing is owed. */
  atRest?(): Promise<void>;
}
