/**
 * How many machines a pool launches and retires. A machine runs one job, so one that is launched now serves a job
 * that arrives a boot from now. By Little's law, the pool needs as many spare machines, booting or idle, as jobs
 * will arrive during a boot. docs/autoscaler.md has the figures.
 */
import { burstDemand, steadyDemand } from './forecast.ts';
import { emptyHistory, FORECAST_MS, type History, record } from './history.ts';

/** The longest usual time until the next decision, which a job that just missed this one also has to wait. */
const TICK_MS = 5000;

/** Standard deviations of demand that the warm pool covers. */
const SAFETY = 2;

/** An hourly burst is never quite the size of the last ones. */
const BURST_MARGIN = 1.25;

export interface PoolRules {
  /** Machines in all: booting, idle and busy. */
  min: number;
  max: number;
  /** How long after its last job a pool keeps machines warm. With 0 it only reacts. @default 15 minutes */
  warmForMs?: number;
}

export interface Observation {
  now: number;
  /** Jobs that a free machine could claim now. Those that a cap or a group holds are not among them. */
  queued: number;
  /** Jobs claimed since the observation that made the history. */
  started: number;
  booting: number;
  idle: number;
  busy: number;
  /** The measured mean time from a launch until the machine asks for work. */
  bootMs: number;
}

interface Decision {
  launch: number;
  /** Idle machines only. */
  retire: number;
  /** The spare machines that the forecast asks for, beyond those for queued jobs. */
  warm: number;
  /** To store, and to pass to the next decision. */
  history: History;
}

export function decide(rules: PoolRules, seen: Observation, past: History | undefined): Decision {
  const { now, queued, booting, idle, busy } = seen;
  const history = record(past ?? emptyHistory(now), now, queued, seen.started);
  const leadMs = seen.bootMs + TICK_MS;
  const warm = warmPool(rules, history, leadMs);
  const machines = booting + idle + busy;

  const wanted = Math.max(queued + warm - booting - idle, rules.min - machines);
  const launch = Math.max(0, Math.min(wanted, rules.max - machines));

  // A machine that will be wanted within another boot is cheaper to keep than to replace.
  const unwanted = idle - queued - warmPool(rules, history, 2 * leadMs);
  const surplus = Math.max(Math.min(unwanted, machines - rules.min), machines - rules.max);
  return { launch, retire: Math.max(0, Math.min(surplus, idle)), warm, history };
}

function warmPool({ warmForMs = FORECAST_MS }: PoolRules, history: History, leadMs: number): number {
  if (warmForMs === 0) return 0;
  const bursts = burstDemand(history, leadMs) * BURST_MARGIN;
  if (history.at - history.lastArrivalAt >= warmForMs) return Math.round(bursts);
  const { jobs, spread } = steadyDemand(history, leadMs);
  // One large matrix makes the spread huge, and must not keep a crowd of machines idle for 15 minutes.
  const margin = Math.max(SAFETY * Math.sqrt(jobs), Math.min(SAFETY * spread, jobs));
  return Math.round(jobs + margin + bursts);
}
