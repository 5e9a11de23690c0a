/** One seed: set a cell up, run the workloads under faults, let it drain, and look at what is left. */
import { sum } from '../../protocol/core/numbers.ts';
import { type DeployOptions, deploy } from './aws/deploy.ts';
import type { FaultCounts } from './core/faults.ts';
import { MINUTE, SECOND } from './core/timeline.ts';
import { causes } from './oracle/causes.ts';
import { collection } from './oracle/collection.ts';
import { endsOnce } from './oracle/ends-once.ts';
import { fence } from './oracle/fence.ts';
import { hooks } from './oracle/hooks.ts';
import type { Invariant } from './oracle/invariant.ts';
import { leftovers } from './oracle/leftovers.ts';
import { caps, groups, maxParallel, routing } from './oracle/limits.ts';
import { machines } from './oracle/machines.ts';
import { MergeQueueOracle } from './oracle/merge-queue.ts';
import { moves } from './oracle/moves.ts';
import { order } from './oracle/order.ts';
import { noSpinning, promptness } from './oracle/promptness.ts';
import { RefLogOracle } from './oracle/ref-log.ts';
import { stops } from './oracle/stops.ts';
import { usage } from './oracle/usage.ts';
import { drawScenario } from './scenario/scenario.ts';
import { caching } from './workload/caching.ts';
import { awaitWebCrypto, moving, plantKey, withMove } from './workload/moving.ts';
import { poolChanges, setUp } from './workload/operator.ts';
import { people } from './workload/people.ts';
import { GIT_SETTINGS, hostRepository, startPushing } from './workload/pushing.ts';
import { setUpQueue, startQueueing } from './workload/queueing.ts';
import { runners } from './workload/runners.ts';
import type { Stage, Workload } from './workload/stage.ts';
import { subscribe } from './workload/subscribing.ts';
import { History } from './world/history.ts';
import { type Violation, World } from './world/world.ts';

const WORKLOADS: Workload[] = [people, caching, runners, poolChanges];
const WORKLOADS_OF_A_MOVE: Workload[] = [people, runners, moving];

const INVARIANTS: Record<string, Invariant> = {
  'ends-once': endsOnce,
  fence,
  caps,
  'max-parallel': maxParallel,
  groups,
  routing,
  machines,
  order,
  causes,
  promptness,
  'no-spinning': noSpinning,
  stops,
  leftovers,
  collection,
  usage,
  hooks,
};

/** Those seeds have no cache. */
const { collection: _collection, ...ALWAYS } = INVARIANTS;
const INVARIANTS_OF_A_MOVE = { ...ALWAYS, moves };

/** How long the cell may go without moving any job on, once the faults are over: three returns of a message. */
const STALL_MS = 10 * MINUTE;
/** In case it keeps moving and never gets there. */
const LIFETIME_MS = 120 * MINUTE;

interface Options {
  withoutSweeper?: boolean;
  /** Two cells and a router, and a tenant moves. */
  move?: boolean;
  /** Pushes to a hosted repository, in place of jobs. */
  git?: boolean;
  /** A merge queue on a hosted repository, in place of jobs. */
  queue?: boolean;
  print?(line: string): void;
}

export interface Result {
  seed: number;
  jobs: number;
  /** Those that committed. */
  pushes: number;
  /** The pull requests that a queue landed. */
  merges: number;
  calls: number;
  virtualMs: number;
  faults: FaultCounts;
  violations: Violation[];
  /** The hash of the trace. */
  digest: string;
}

export async function simulate(
  seed: number,
  { withoutSweeper, move = false, git = false, queue = false, print }: Options = {},
): Promise<Result> {
  const world = new World(seed, print);
  const drawn = drawScenario(world.dice);
  const scenario = move ? withMove(world.dice, drawn) : drawn;
  world.trace.note('scenario', JSON.stringify(scenario));
  const history = new History(world, scenario);
  const options: DeployOptions = {
    settings: { ...scenario.settings, git: GIT_SETTINGS },
    // A push's messages stay in their queues, where the oracle looks for them.
    omit: [
      ...(withoutSweeper ? (['sweeper'] as const) : []),
      ...(git || queue ? (['trigger', 'hooks'] as const) : []),
    ],
    moves: move,
    git: git || queue,
  };
  const cell = deploy(world, 'sim', options);
  const others = move ? [deploy(world, 'new', options)] : [];
  const cells = [cell, ...others];

  using _crypto = move ? awaitWebCrypto(world.timeline) : undefined;
  let finished = false;
  let [pushes, merges] = [0, 0];
  world.spawn('the simulation', async () => {
    if (move) await plantKey(cell);
    const stage = { world, scenario, history, cell, cells, tokens: await setUp(cell, others, scenario) };
    if (git) pushes = await playPushes(stage);
    else if (queue) merges = await playQueue(stage);
    else await play(stage, move);
    finished = true;
  });
  // What follows a first violation would mostly be its echo.
  await world.timeline.runUntil(() => finished || world.violations.length > 0);

  return {
    seed,
    jobs: history.jobs.size,
    pushes,
    merges,
    calls: sum(cells, ({ network }) => network.calls),
    virtualMs: world.timeline.elapsed,
    faults: world.faults.counts,
    violations: world.violations,
    digest: world.trace.digest(),
  };
}

async function play(stage: Stage, move: boolean): Promise<void> {
  const { world } = stage;
  await subscribe(stage);
  const checks = Object.entries(move ? INVARIANTS_OF_A_MOVE : INVARIANTS).flatMap(
    ([rule, invariant]) => invariant(stage, (message) => world.violate(rule, message)) ?? [],
  );
  const actors = (move ? WORKLOADS_OF_A_MOVE : WORKLOADS).map((workload) => workload(stage));
  const askers = [
    ...checks.map((check) => () => check.pending?.() ?? []),
    ...actors.map(({ unfinished }) => unfinished),
  ];

  if (await drain(world, askers)) for (const check of checks) await check.atRest?.();
}

/** Returns how many committed. */
async function playPushes(stage: Stage): Promise<number> {
  const hosting = await hostRepository(stage);
  const oracle = new RefLogOracle(hosting);
  await drain(stage.world, [startPushing(hosting, oracle), () => oracle.pending()]);
  return oracle.pushes;
}

/** Returns how many pull requests landed. */
async function playQueue(stage: Stage): Promise<number> {
  const queueing = setUpQueue(await hostRepository(stage));
  const oracle = new MergeQueueOracle(queueing);
  await drain(stage.world, [
    startQueueing(queueing, (entry) => oracle.withdrawn(entry)),
    () => oracle.pending(),
  ]);
  return oracle.merges;
}

/** Starts the faults, and waits until they are over and nothing is left to do. False if that never happens. */
async function drain(world: World, askers: (() => string[])[]): Promise<boolean> {
  const { timeline, faults } = world;
  let movedAt = timeline.now;
  world.listen((fact) => {
    if (fact.kind === 'job' && fact.before?.state !== fact.job.status.state) movedAt = timeline.now;
    if (['move-advanced', 'queue-advanced', 'posted'].includes(fact.kind)) movedAt = timeline.now;
  });

  faults.start();
  while (!faults.over || askers.some((ask) => ask().length > 0)) {
    if (!faults.over) movedAt = timeline.now;
    if (timeline.now - movedAt > STALL_MS || timeline.elapsed > LIFETIME_MS) {
      const pending = askers.flatMap((ask) => ask());
      world.violate('drains', `${pending.slice(0, 3).join('; ')} (${pending.length} in all)`);
      return false;
    }
    for (let seconds = 0; seconds < 5; seconds++) {
      await timeline.sleep(SECOND);
      world.tell({ kind: 'second' });
    }
  }
  return true;
}
