import type { Cell } from '../../platform/cell.ts';
import type { Job } from '../jobs/job.ts';
import { watch } from '../jobs/lifecycle.ts';
import { changeJob } from '../jobs/store.ts';

/** So that the runner flushes at once, from its claim or its next heartbeat on. It writes twice a minute. */
export async function noteViewer(cell: Cell, job: Job | undefined): Promise<void> {
  const now = cell.clock.now();
  if (job && watch(job, now) !== job) await changeJob(cell, job, (job) => job && watch(job, now));
}
