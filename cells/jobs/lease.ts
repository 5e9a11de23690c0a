/** A runner's writes. Blobs go to keys of the attempt's own, and become visible only through the fenced write. */
import type * as z from 'zod';
import { ApiError } from '../../protocol/errors.ts';
import type { LogChunk } from '../../protocol/logs.ts';
import type * as routes from '../../protocol/runner.ts';
import type { Cell } from '../cell.ts';
import { putChunk } from '../logs/chunks.ts';
import { authentic, fenced, type JobCredential } from './credentials.ts';
import { followUp } from './follow-up.ts';
import type { Job, LeasedJob } from './job.ts';
import { complete, mayRenew, paceOf, renew, withChunks } from './lifecycle.ts';
import { putReport } from './reports.ts';
import { changeJob, momentOf, readJob } from './store.ts';

export async function heartbeat(
  cell: Cell,
  credential: JobCredential,
  chunk: LogChunk | undefined,
): Promise<z.infer<typeof routes.heartbeat.reply>> {
  const stored = await readJob(cell, credential);
  const chunks = await storeChunk(cell, fenced(stored?.value, credential), chunk);
  const job = await changeJob(
    cell,
    credential,
    (current) => {
      const [job, at] = [fenced(current, credential), momentOf(cell)];
      if (!mayRenew(job, at.now))
        throw new ApiError('revoked', `job ${job.id} was cancelled and did not stop`);
      return withChunks(renew(job, at), chunks);
    },
    stored,
  );
  return { pace: paceOf(job, momentOf(cell)), cancel: job.state === 'cancelling' ? job.reason : undefined };
}

export async function completeJob(
  cell: Cell,
  credential: JobCredential,
  { outcome, report, chunk }: z.infer<typeof routes.completeJob.input>,
): Promise<void> {
  const isRepeat = (job: Job) =>
    job.state === 'completed' && job.endedIn === 'runner' && job.epoch === credential.epoch;
  const stored = await readJob(cell, credential);
  let job = authentic(stored?.value, credential);

  if (!isRepeat(job)) {
    const leased = fenced(job, credential);
    const [chunks, reported] = await Promise.all([
      storeChunk(cell, leased, chunk),
      putReport(cell, leased, report),
    ]);
    job = await changeJob(
      cell,
      credential,
      (current) =>
        current && isRepeat(current)
          ? current
          : complete(withChunks(fenced(current, credential), chunks), outcome, reported, momentOf(cell)),
      stored,
    );
  }
  await followUp(cell, job);
}

/** Returns how many chunks the attempt has with this one. */
async function storeChunk(cell: Cell, job: LeasedJob, chunk: LogChunk | undefined): Promise<number> {
  const expected = job.attempts.at(-1)?.chunks ?? 0;
  if (!chunk || chunk.sequence < expected) return expected;
  if (chunk.sequence > expected) {
    throw new ApiError('invalid', `log chunk ${chunk.sequence} came before chunk ${expected}`);
  }
  await putChunk(cell, job, chunk);
  return expected + 1;
}
