import * as z from 'zod';
import { AddressRange } from '../../../protocol/ci/hooks.ts';
import { Duration, TimerDuration } from '../../../protocol/core/durations.ts';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../protocol/core/time.ts';

const ms = (usual: number) => Duration.positive().default(usual);
const day = ms(24 * HOUR_MS);

export const HookSettings = z.strictObject({
  /** Ranges that hooks may reach although they are not public. They are open to every tenant of the cell. */
  allow: z.array(AddressRange).default([]),
  /** For one attempt, from the look-up to the end of the answer. */
  timeoutMs: TimerDuration.default(10 * SECOND_MS),
  /** The wait after a delivery's first failure. It doubles with each, up to an hour. */
  retryMs: ms(10 * SECOND_MS),
  /** The wait for an open breaker's first probe. It doubles with each, up to five minutes. */
  probeMs: ms(10 * SECOND_MS),
  /** How long a destination that has recovered takes to get its full load. */
  rampMs: ms(MINUTE_MS),
  /** How long a delivery is worth trying. News of a job is stale soonest. */
  shelfMs: z
    .strictObject({
      push: day,
      create: day,
      delete: day,
      release: day,
      pull_request: day,
      pull_request_review: day,
      pull_request_review_comment: day,
      issue_comment: day,
      merge_group: day,
      workflow_run: day,
      workflow_job: ms(HOUR_MS),
    })
    .prefault({}),
});
export type HookSettings = z.infer<typeof HookSettings>;
