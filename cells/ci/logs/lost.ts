/**
 * The log of an attempt whose runner was lost ends with a line that says so. That line is in no chunk, and
 * readers add it: an object for it could be overwritten by a heartbeat that was still under way. Pure.
 */
import type { LogEntry } from '../../../protocol/ci/logs.ts';
import type { Attempt } from '../jobs/job.ts';

const TEXT = 'The runner was lost before it reported a result. The last output of the job may be missing.';

/** How many of a log's lines its runner sent. */
export function sentLines({ lines, lost }: Attempt): number {
  return lost ? lines - 1 : lines;
}

/** It belongs to the step of the line before it. */
export function lostLine(
  { startedAt, endedAt = startedAt }: Attempt,
  before: LogEntry | undefined,
): LogEntry {
  return { step: before?.step ?? 0, at: endedAt, kind: 'error', text: TEXT };
}
