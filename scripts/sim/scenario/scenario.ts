/** What a seed asks of the cell: its tenants, pools and events. */
import { Settings } from '../../../cells/platform/config/config.ts';
import type { PoolOrder } from '../../../protocol/ci/pools.ts';
import type { Dice } from '../core/dice.ts';
import { SECOND } from '../core/timeline.ts';
import { drawWorkflow, type WorkflowSpec } from './workflows.ts';

/** The tenant that changes cells, in the seeds that have a move. */
export const MOVER = 'ant';

interface TenantSpec {
  name: string;
  weight: number;
  cap: number;
  eventLimit: number;
}

export interface PoolSpec {
  name: string;
  labels: string[];
  tenant?: string;
  runners: number;
  /** In place of runners. */
  machines?: Pick<PoolOrder, 'providers' | 'max' | 'warmMinutes'>;
  /** An operator takes a label away, or gives the pool to one tenant, while it has jobs waiting. */
  narrows?: { labels: string[] } | { tenant: string };
}

export interface EventSpec {
  id: string;
  /** Each event has its own, which is how the oracle tells whose a run is. */
  sha: string;
  afterMs: number;
  tenant: string;
  repository: string;
  ref: string;
  fork?: string;
  priority: number;
  workflows: WorkflowSpec[];
}

export interface Scenario {
  settings: Settings;
  tenants: TenantSpec[];
  pools: PoolSpec[];
  events: EventSpec[];
  longestJobMs: number;
}

/** Every tenant uses these names, so that a key without its tenant would show. */
export const REPOSITORIES = ['acme/app', 'acme/lib'];

function drawMachines(dice: Dice): PoolSpec['machines'] {
  const providers: PoolOrder['providers'] = [
    { provider: 'ec2', size: ['m7g.large'], market: dice.pick(['spot', 'on-demand'] as const) },
    { provider: 'fargate', size: { cpus: 1, memoryGb: 2 }, market: 'on-demand', architecture: 'x64' },
  ];
  return {
    providers: providers.slice(0, dice.between(1, 2)),
    max: dice.pick([2, 5, 20]),
    warmMinutes: dice.pick([0, 0, 0.5]),
  };
}

export function drawScenario(dice: Dice): Scenario {
  // A wide seed has caps that span two shards of slots.
  const wide = dice.chance(0.04);
  // In a contested one, all pushes meet in one concurrency group.
  const contested = dice.chance(0.2);
  const impatient = dice.chance(0.12);
  const tenants = ['ant', 'bee', 'cat'].slice(0, wide ? 1 : dice.between(2, 3)).map((name) => ({
    name,
    weight: dice.pick([1, 1, 2, 4]),
    cap: wide ? dice.between(21, 23) : dice.pick([1, 2, 2, 3, 5, 1000]),
    eventLimit: dice.pick([2, 3000, 3000]),
  }));
  const pools: PoolSpec[] = [
    { name: 'plain', labels: ['linux'], runners: wide ? 24 : dice.between(1, 4) },
    ...[
      { name: 'large', labels: ['linux', 'large'], runners: dice.between(1, 3) },
      { name: 'own', labels: ['linux'], tenant: 'ant', runners: dice.between(1, 2) },
    ].filter(() => dice.chance(0.5)),
  ];
  if (!wide && dice.chance(0.2)) {
    const narrows = dice.pick([{ labels: ['retired'] }, { tenant: 'bee' }]);
    pools.push({ name: 'spare', labels: ['linux'], runners: 1, narrows });
  }
  // Only a pool of machines runs a fork's jobs.
  const withMachines = dice.chance(0.4);
  if (withMachines)
    pools.push({
      name: 'fresh',
      labels: ['linux', 'large', 'fresh'],
      runners: 0,
      machines: drawMachines(dice),
    });
  const labels = [['linux'], ...pools.map((pool) => pool.labels), ...(impatient ? [['nowhere']] : [])];
  const palette = { labels, largestMatrix: wide ? 30 : 4 };
  const workflows = ['ci', 'cd'].map((name): WorkflowSpec => {
    const workflow = drawWorkflow(dice, name, palette);
    const policy = dice.pick(['cancel-in-progress', 'cancel-in-progress', 'single', 'max'] as const);
    return contested ? { ...workflow, group: { name: 'run-1', perRef: false, policy } } : workflow;
  });

  const spanMs = dice.pick([2, 20, 60]) * SECOND;
  const events = Array.from({ length: wide ? 3 : dice.between(3, 7) }, (_, index): EventSpec => {
    // Most events meet in one repository, or its groups would seldom be fought over.
    const crowd = contested || dice.chance(0.5);
    return {
      id: `event-${String(index).padStart(2, '0')}`,
      sha: dice.hex(40),
      afterMs: dice.between(0, spanMs),
      tenant: crowd ? 'ant' : dice.pick(tenants).name,
      repository: crowd ? 'acme/app' : dice.pick(REPOSITORIES),
      ref: dice.pick(['refs/heads/main', 'refs/heads/main', 'refs/heads/next']),
      fork: withMachines && dice.chance(0.35) ? 'stranger/app' : undefined,
      priority: dice.pick([0, 0, 0, 5, -5]),
      workflows: dice.chance(0.2) ? workflows : [dice.pick(workflows)],
    };
  });

  // Production's defaults, but for four waits that would be most of a seed's time.
  const settings = Settings.parse({
    cancelGraceMs: 30 * SECOND,
    bootTimeoutMs: 90 * SECOND,
    downloadGraceMs: 120 * SECOND,
    queueTimeoutMs: impatient ? 45 * SECOND : undefined,
  });
  return { settings, tenants, pools, events, longestJobMs: dice.pick([1, 10, 30]) * SECOND };
}
