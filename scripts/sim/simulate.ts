/** One seed: set a cell up, run the workloads under faults, let it drain, and look at what is left. */
import { deploy } from './aws/deploy.ts';
import type { FaultCounts } from './faults.ts';
import { causes } from './oracle/causes.ts';
import { collection } from './oracle/collection.ts';
import { endsOnce } from './oracle/ends-once.ts';
import { fence } from './oracle/fence.ts';
import { History } from './oracle/history.ts';
import { leftovers } from './oracle/leftovers.ts';
import { caps, groups, maxParallel, routing } from './oracle/limits.ts';
import { order } from './oracle/order.ts';
import { noSpinning, promptness } from './oracle/promptness.ts';
import { stops } from './oracle/stops.ts';
import { usage } from './oracle/usage.ts';
import type { Invariant, Stage, Workload } from './stage.ts';
import { MINUTE, SECOND } from './timeline.ts';
import { caching } from './workload/caching.ts';
import { poolChanges, setUp } from './workload/operator.ts';
import { people } from './workload/people.ts';
import { runners } from './workload/runners.ts';
import { drawScenario } from './workload/scenario.ts';
import { type Violation, World } from './world.ts';

const WORKLOADS: Workload[] = [people, caching, runners, poolChanges];

const INVARIANTS: Record<string, Invariant> = {
  'ends-once': endsOnce,
  fence,
  caps,
  'max-parallel': maxParallel,
  groups,
  routing,
  order,
  causes,
  promptness,
  'no-spinning': noSpinning,
  stops,
  leftovers,
  collection,
  usage,
};

/** How long the cell may go without moving any job on, once the faults are over: three returns of a message. */
const STALL_MS = 10 * MINUTE;
/** In case it keeps moving and never gets there. */
const LIFETIME_MS = 120 * MINUTE;

export interface Options {
  withoutSweeper?: boolean;
  print?(line: string): void;
}

export interface Result {
  seed: number;
  jobs: number;
  calls: number;
  virtualMs: number;
  faults: FaultCounts;
  violations: Violation[];
  /** The hash of the trace. */
  digest: string;
}

export async function simulate(seed: number, { withoutSweeper, print }: Options = {}): Promise<Result> {
  const world = new World(seed, print);
  const scenario = drawScenario(world.dice);
  world.trace.note('scenario', JSON.stringify(scenario));
  const history = new History(world, scenario);
  const cell = deploy(world, 'sim', { settings: scenario.settings, omit: withoutSweeper ? ['sweeper'] : [] });

  let finished = false;
  world.spawn('the simulation', async () => {
    await play({ world, scenario, history, cell, tokens: await setUp(cell, scenario) });
    finished = true;
  });
  // What follows a first violation would mostly be its echo.
  await world.timeline.runUntil(() => finished || world.violations.length > 0);

  return {
    seed,
    jobs: history.jobs.size,
    calls: cell.network.calls,
    virtualMs: world.timeline.elapsed,
    faults: world.faults.counts,
    violations: world.violations,
    digest: world.trace.digest(),
  };
}

async function play(stage: Stage): Promise<void> {
  const { world } = stage;
  const { timeline, faults } = world;
  const checks = Object.entries(INVARIANTS).flatMap(
    ([rule, invariant]) => invariant(stage, (message) => world.violate(rule, message)) ?? [],
  );
  const actors = WORKLOADS.map((workload) => workload(stage));
  const askers = [
    ...checks.map((check) => () => check.owed?.() ?? []),
    ...actors.map(({ unfinished }) => unfinished),
  ];

  let movedAt = timeline.now;
  world.listen((fact) => {
    if (fact.kind === 'job' && fact.before?.state !== fact.job.status.state) movedAt = timeline.now;
  });

  faults.start();
  while (!faults.over || askers.some((ask) => ask().length > 0)) {
    if (!faults.over) movedAt = timeline.now;
    if (timeline.now - movedAt > STALL_MS || timeline.elapsed > LIFETIME_MS) {
      const owed = askers.flatMap((ask) => ask());
      return world.violate('drains', `${owed.slice(0, 3).join('; ')} (${owed.length} in all)`);
    }
    for (let seconds = 0; seconds < 5; seconds++) {
      await timeline.sleep(SECOND);
      world.tell({ kind: 'second' });
    }
  }
  for (const check of checks) await check.atRest?.();
}
