/** A runner's writes. Blobs go to keys of the attempt's own, and become visible only through the fenced write. */
import type * as z from 'zod';
import type { LogChunk } from '../../../protocol/ci/logs.ts';
import type * as routes from '../../../protocol/ci/runner.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import type { Cell } from '../../platform/cell.ts';
import { authentic, fenced, type JobCredential } from '../jobs/credentials.ts';
import type { Job } from '../jobs/job.ts';
import { complete, mayRenew, paceOf, renew, withLog } from '../jobs/lifecycle.ts';
import { putReport } from '../jobs/reports.ts';
import { changeJob, momentOf, readJob } from '../jobs/store.ts';
import { storeChunk } from '../logs/chunks.ts';
import { followUp } from './follow-up.ts';

export async function heartbeat(
  cell: Cell,
  credential: JobCredential,
  chunk: LogChunk | undefined,
): Promise<z.infer<typeof routes.heartbeat.reply>> {
  const stored = await readJob(cell, credential);
  const size = await storeChunk(cell, fenced(stored?.value, credential), chunk);
  const job = await changeJob(
    cell,
    credential,
    (current) => {
      const [job, at] = [fenced(current, credential), momentOf(cell)];
      if (!mayRenew(job, at.now))
        throw new ApiError('revoked', `job ${job.id} was cancelled and did not stop`);
      return withLog(renew(job, at), size);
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
    const [size, reported] = await Promise.all([
      storeChunk(cell, leased, chunk),
      putReport(cell, leased, report),
    ]);
    job = await changeJob(
      cell,
      credential,
      (current) =>
        current && isRepeat(current)
          ? current
          : complete(withLog(fenced(current, credential), size), outcome, reported, momentOf(cell)),
      stored,
    );
  }
  await followUp(cell, job);
}
