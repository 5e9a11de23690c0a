import { isValidCron } from '@actions/workflow-parser/model/converter/cron';
import { Cron } from 'croner';
import type { Schedule } from './model.ts';

/** Nothing for a day that never comes, such as 30 February. */
export function tickAfter({ cron, timezone = 'UTC' }: Schedule, after: number): number | undefined {
  // GitHub takes `20/15` for `20-59/15`.
  return new Cron(cron, { timezone, sloppyRanges: true }).nextRun(new Date(after))?.getTime();
}

/** GitHub's check lets through some that mean nothing, such as `1/2-3`. */
export function isCron(cron: string): boolean {
  return isValidCron(cron) && succeeds(() => new Cron(cron, { sloppyRanges: true }));
}

export function isTimeZone(timeZone: string): boolean {
  return succeeds(() => new Intl.DateTimeFormat('en', { timeZone }));
}

function succeeds(attempt: () => unknown): boolean {
  try {
    attempt();
    return true;
  } catch {
    return false;
  }
}
