import type * as z from 'zod';
import { ApiError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import type { LogEntry, readLog as route } from '../../protocol/logs.ts';
import type { Cell } from '../cell.ts';
import { isLeased } from '../jobs/job.ts';
import { watch } from '../jobs/lifecycle.ts';
import { changeJob } from '../jobs/store.ts';
import { locateJob } from '../runs/locate.ts';
import type { Member } from '../tenants/authorize.ts';
import { getChunk, sizeOf } from './chunks.ts';

const CHUNKS_AT_ONCE = 8;
const CHUNKS_PER_REPLY = 64;
/** Lambda's 6 MB counts the reply after it has been escaped once more. */
const REPLY_BYTES = 2 * LIMITS.logChunkBytes;

export async function readLog(
  cell: Cell,
  member: Member,
  request: z.infer<typeof route.input>,
): Promise<z.infer<typeof route.reply>> {
  const { job, leg } = await locateJob(cell, member, request.job);
  const attempts = job?.attempts ?? [];
  const number = request.attempt ?? attempts.length;
  if (number > attempts.length)
    throw new ApiError('not-found', `job ${request.job} has no attempt ${number}`);
  const attempt = attempts[number - 1];
  if (!job || !attempt) {
    return {
      attempt: 0,
      entries: [],
      next: 0,
      complete: job?.state === 'completed' || leg?.state === 'done',
    };
  }

  const live = isLeased(job) && job.epoch === attempt.epoch;
  const now = cell.clock.now();
  // So that the runner flushes at once from its next heartbeat on.
  if (live && watch(job, now) !== job)
    await changeJob(cell, job, (job) => (isLeased(job) ? watch(job, now) : job));

  const last = Math.min(attempt.chunks, request.from + CHUNKS_PER_REPLY);
  const chunks: LogEntry[][] = [];
  for (let bytes = 0; bytes <= REPLY_BYTES && request.from + chunks.length < last; ) {
    const first = request.from + chunks.length;
    const length = Math.min(CHUNKS_AT_ONCE, last - first);
    for (const chunk of await Promise.all(
      Array.from({ length }, (_, n) => getChunk(cell, job, attempt.epoch, first + n)),
    )) {
      bytes += sizeOf(chunk);
      if (bytes <= REPLY_BYTES) chunks.push(chunk);
    }
  }
  const next = request.from + chunks.length;
  return { attempt: number, entries: chunks.flat(), next, complete: !live && next >= attempt.chunks };
}
