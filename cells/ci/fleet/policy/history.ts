/** What a pool remembers of its arrivals: counts by the half minute, about 1 KB in all. */
import * as z from 'zod';
import { HOUR_MS } from '../../../../protocol/core/time.ts';

export const SLOT_MS = 30_000;
const HOUR_SLOTS = HOUR_MS / SLOT_MS;

/** The forecast looks this far back for its rate, and this far ahead. */
export const FORECAST_MS = 15 * 60_000;
export const FORECAST_SLOTS = FORECAST_MS / SLOT_MS;

/** The median of three hours believes a burst that came twice, and forgives one that failed to come. */
const HOURS = 3;
const KEPT_SLOTS = HOURS * HOUR_SLOTS;

const Count = z.int().min(0);

export const History = z.object({
  /** When the pool was last evaluated. */
  at: z.number(),
  /** How many jobs waited then. */
  queued: Count,
  lastArrivalAt: z.number(),
  /** Arrivals so far in the slot that holds `at`. */
  open: Count,
  /** Each past slot's arrivals, less the hourly burst that was expected in it. Newest first. */
  steady: z.array(Count).max(FORECAST_SLOTS),
  /** By how much each past slot's arrivals exceeded the steady rate. Newest first, without trailing zeros. */
  excess: z.array(Count).max(KEPT_SLOTS),
});
export type History = z.infer<typeof History>;

export function emptyHistory(now: number): History {
  return { at: now, queued: 0, lastArrivalAt: 0, open: 0, steady: [], excess: [] };
}

function slotOf(time: number): number {
  return Math.floor(time / SLOT_MS);
}

/** The mean arrivals in a slot, hourly bursts aside. A new pool's unknown past counts as quiet. */
export function steadyPerSlot({ steady }: Pick<History, 'steady'>): number {
  return steady.reduce((sum, count) => sum + count, 0) / FORECAST_SLOTS;
}

/** The jobs beyond the steady rate that came at this time of past hours. Slot 0 is the open one. */
export function hourlyBurst({ excess }: Pick<History, 'excess'>, slotsAhead: number): number {
  const hoursAgo = (hours: number) => excess[hours * HOUR_SLOTS - 1 - slotsAhead] ?? 0;
  const [a, b, c] = [hoursAgo(1), hoursAgo(2), hoursAgo(3)];
  return Math.max(Math.min(a, b), Math.min(Math.max(a, b), c));
}

/** Whatever arrived since the last evaluation has either started or is still queued. */
export function record(history: History, now: number, queued: number, started: number): History {
  const arrived = Math.max(0, started + queued - history.queued);
  // Two Lambdas' clocks may disagree.
  const at = Math.max(now, history.at);
  const lastArrivalAt = arrived > 0 ? at : history.lastArrivalAt;

  // Nobody knows when in the gap they came, so each slot gets its share.
  const arrivedBy = (time: number) => Math.round((arrived * (time - history.at)) / (at - history.at));
  const first = Math.max(slotOf(history.at), slotOf(at) - KEPT_SLOTS);
  const forgotten = first > slotOf(history.at);
  let past = forgotten ? emptyHistory(at) : history;
  let counted = forgotten ? arrivedBy(first * SLOT_MS) : 0;
  for (let slot = first; slot < slotOf(at); slot++) {
    const byItsEnd = arrivedBy((slot + 1) * SLOT_MS);
    past = closeSlot(past, past.open + byItsEnd - counted);
    counted = byItsEnd;
  }
  return { ...past, at, queued, lastArrivalAt, open: past.open + arrived - counted };
}

function closeSlot(history: History, count: number): History {
  const usual = steadyPerSlot(history);
  // What chance alone explains is no burst.
  const isBurst = count > usual + 2 * Math.sqrt(usual);
  const excess = [isBurst ? Math.round(count - usual) : 0, ...history.excess.slice(0, KEPT_SLOTS - 1)];
  const steady = count - Math.min(hourlyBurst(history, 0), excess[0] ?? 0);
  return {
    ...history,
    open: 0,
    steady: [steady, ...history.steady.slice(0, FORECAST_SLOTS - 1)],
    excess: excess.slice(0, excess.findLastIndex((jobs) => jobs > 0) + 1),
  };
}
