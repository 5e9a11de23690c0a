/** When a schedule fires. Pure. */
import * as z from 'zod';
import { Instant } from '../../../protocol/core/names.ts';
import { tickAfter } from '../../../workflow/parse/cron.ts';

export const Timer = z.object({
  file: z.string(),
  cron: z.string(),
  timezone: z.string().optional(),
  nextAt: Instant,
});
export type Timer = z.infer<typeof Timer>;
export type Schedule = Omit<Timer, 'nextAt'>;

/** As on GitHub. */
const SHORTEST_INTERVAL_MS = 5 * 60_000;
const MOST_AT_ONCE = 25;

/** A schedule that was there before keeps its next tick, so that a push neither skips nor repeats one. */
export function rescheduled(timers: Timer[], schedules: Schedule[], now: number): Timer[] {
  const nameOf = ({ file, cron, timezone }: Schedule) => JSON.stringify([file, cron, timezone]);
  const known = new Map(timers.map((timer) => [nameOf(timer), timer]));
  const distinct = new Map(schedules.map((schedule) => [nameOf(schedule), schedule]));
  return [...distinct].flatMap(([name, schedule]) => known.get(name) ?? armed(schedule, now));
}

/** The others stay due for the next sweep, so that no repository keeps the cell's sweeper past its time-out. */
export function firstDue(timers: Timer[], now: number): Timer[] {
  const due = timers.filter(({ nextAt }) => nextAt <= now);
  return due.sort((a, b) => a.nextAt - b.nextAt).slice(0, MOST_AT_ONCE);
}

/** Ticks that an outage has let pass are not made up for, beyond the one that has just fired. */
export function afterFiring(timer: Timer, now: number): Timer[] {
  return armed(timer, Math.max(now, timer.nextAt + SHORTEST_INTERVAL_MS - 1));
}

function armed(schedule: Schedule, after: number): Timer[] {
  const nextAt = tickAfter(schedule, after);
  return nextAt === undefined ? [] : [{ ...schedule, nextAt }];
}
