import * as z from 'zod';
import { Instant, JobId } from './names.ts';
import { route } from './route.ts';

export const LogEntry = z.object({
  /** Counts steps as they start, from 0 for the job's set-up. */
  step: z.int().min(0),
  at: Instant,
  /** Plain output has no kind. `begin` carries a step's name, and `end` its conclusion. */
  kind: z
    .enum(['begin', 'end', 'command', 'group', 'endgroup', 'debug', 'notice', 'warning', 'error'])
    .optional(),
  /** One or more whole lines, without the last line break. */
  text: z.string(),
});
export type LogEntry = z.infer<typeof LogEntry>;

/** An attempt's chunks are numbered from 0 and sent in order. A repeat is dropped, and a gap refused. */
export const LogChunk = z.object({ sequence: z.int().min(0), entries: z.array(LogEntry) });
export type LogChunk = z.infer<typeof LogChunk>;

export const readLog = route({
  summary: "Read a job's log from a chunk onwards",
  method: 'GET',
  path: '/v1/jobs/:job/log',
  access: 'read',
  jobPermission: 'actions',
  input: z.strictObject({
    job: JobId,
    /** The latest by default. */
    attempt: z.coerce.number().int().min(1).optional(),
    from: z.coerce.number().int().min(0).default(0),
  }),
  reply: z.object({
    /** 0 when the job has not started. */
    attempt: z.int(),
    entries: z.array(LogEntry),
    /** The `from` of the next call. */
    next: z.int(),
    /** The attempt is over and this is the end of its log. */
    complete: z.boolean(),
  }),
});
