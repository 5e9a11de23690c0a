/** The lengths of time that an operator can set, in milliseconds. */
import * as z from 'zod';
import { DAY_MS } from './time.ts';

/** It is added to the time and stored, so the sum must stay a date. */
export const Duration = z
  .number()
  .min(0)
  .max(36_500 * DAY_MS, 'it may be 100 years at most');

/** A timer waits for it, and one that is set beyond 2³¹ ms fires at once. */
export const TimerDuration = z
  .number()
  .positive()
  .max(24 * DAY_MS, 'it may be 24 days at most');
