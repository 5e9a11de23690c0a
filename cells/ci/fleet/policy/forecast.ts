/** A pool's next 15 minutes: the rate of its last 15, plus the bursts that come at this time every hour. */
import { FORECAST_SLOTS, type History, hourlyBurst, SLOT_MS, steadyPerSlot } from './history.ts';

/** With fewer jobs than this in 15 minutes, a warm machine would wait far longer than it saves. */
const RARE_JOBS = 3;

/** A rise or a fall that has lasted this many slots is the new rate. A shorter one may be a single large matrix. */
const CHANGE_SLOTS = 3;

interface Demand {
  jobs: number;
  /** The standard deviation of `jobs`. */
  spread: number;
}

/** From the steady rate alone, in the next `spanMs`. */
export function steadyDemand(history: History, spanMs: number): Demand {
  const mean = steadyPerSlot(history);
  if (mean * FORECAST_SLOTS < RARE_JOBS) return { jobs: 0, spread: 0 };
  const { steady } = history;
  // From the steps between neighbours, since distances from the mean would take a change of rate for noise.
  const steps = steady.reduce((sum, count, slot) => sum + (count - (steady[slot + 1] ?? count)) ** 2, 0);
  const noise = Math.sqrt(steps / (2 * FORECAST_SLOTS));
  const lately = Array.from({ length: CHANGE_SLOTS }, (_, slot) => steady[slot] ?? 0);
  const rate = Math.min(Math.max(mean, Math.min(...lately)), Math.max(...lately) + noise);
  const slots = Math.min(spanMs / SLOT_MS, FORECAST_SLOTS);
  return { jobs: rate * slots, spread: noise * Math.sqrt(slots) };
}

/** From hourly bursts, in the next `spanMs`. A slot counts whole, since cron's jobs come at its very start. */
export function burstDemand(history: History, spanMs: number): number {
  const intoSlot = (history.at % SLOT_MS) / SLOT_MS;
  const comeAlready = Math.max(0, history.open - steadyPerSlot(history) * intoSlot);
  let jobs = Math.max(0, hourlyBurst(history, 0) - comeAlready);
  const last = Math.min(intoSlot + spanMs / SLOT_MS, FORECAST_SLOTS);
  for (let ahead = 1; ahead <= last; ahead++) jobs += hourlyBurst(history, ahead);
  return jobs;
}
