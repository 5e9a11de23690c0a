import type { Deployment } from '../aws/deploy.ts';
import type { Scenario } from '../scenario/scenario.ts';
import type { History } from '../world/history.ts';
import type { World } from '../world/world.ts';
import type { Tokens } from './operator.ts';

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
