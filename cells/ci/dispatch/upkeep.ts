/** What the sweeper does for jobs and for the slots that they hold. */
import type { Cell } from '../../platform/cell.ts';
import { isActive } from '../../tenancy/standing.ts';
import { findTenant } from '../../tenancy/tenants.ts';
import { authentic, type JobCredential } from '../jobs/credentials.ts';
import { isLeased, type Job } from '../jobs/job.ts';
import { requeue, review, surrender, ticketed } from '../jobs/lifecycle.ts';
import { changeJob, type JobName, momentOf, readJob, readJobs } from '../jobs/store.ts';
import { routeFinder } from '../scheduler/pools.ts';
import { endLoans } from '../scheduler/shared-cap.ts';
import { closeAudit, readShard, type Slot } from '../scheduler/slots.ts';
import { followUp, freeSlot } from './follow-up.ts';

export async function sweepJob(cell: Cell, name: JobName, graceUntil: number): Promise<void> {
  const stored = await readJob(cell, name);
  if (stored?.dueAt === undefined || stored.dueAt > cell.clock.now()) return;

  const routes = await routeFinder(cell)(stored.value);
  const held = stored.value.state === 'queued' && !isActive(await findTenant(cell, name.tenant));
  const job = await changeJob(
    cell,
    name,
    (job) => job && review(job, { ...momentOf(cell), routes, graceUntil, held }),
    stored,
  );
  if (!job) return;
  if (isLeased(stored.value) && !isLeased(job) && !(job.state === 'completed' && job.endedIn === 'runner')) {
    cell.log.warn('lease lapsed', { job: job.id, epoch: stored.value.epoch, now: job.state });
    cell.metrics?.addMetric('LapsedLeases', 'Count', 1);
  }

  await followUp(cell, job);
  if (job.state !== 'queued' || !job.owing) return;
  await changeJob(cell, name, (current) =>
    current?.state === 'queued' && current.epoch === job.epoch && current.dueAt === job.dueAt
      ? ticketed(current, momentOf(cell))
      : current,
  );
}

/** The lease lapses now, with all that follows from it. */
export async function handBack(cell: Cell, credential: JobCredential): Promise<void> {
  const { epoch } = await changeJob(cell, credential, (stored) => {
    const job = authentic(stored, credential);
    return isLeased(job) && job.epoch === credential.epoch ? surrender(job, cell.clock.now()) : job;
  });
  if (epoch === credential.epoch) await sweepJob(cell, credential, 0);
}

/** Frees the slots of claims that died between taking one and starting the job. */
export async function auditSlots(cell: Cell, tenant: string, shard: number): Promise<void> {
  const seen = await readShard(cell, tenant, shard);
  await endLoans(cell, tenant, [seen]);
  const slots = seen.jobs;
  const jobs = await readJobs(
    cell,
    tenant,
    slots.map(({ job }) => job),
  );
  for (const slot of slots) {
    const holder = jobs.get(slot.job);
    const job = isClaimable(holder, slot) ? await voidClaim(cell, holder, slot) : holder;
    if (!isHeldBy(job, slot)) await freeSlot(cell, tenant, slot);
  }
  await closeAudit(cell, tenant, shard);
}

function isClaimable(
  job: Job | undefined,
  slot: Pick<Slot, 'epoch'>,
): job is Extract<Job, { state: 'queued' }> {
  return job?.state === 'queued' && job.epoch === slot.epoch;
}

function isHeldBy(job: Job | undefined, { epoch, pool, shard }: Slot): boolean {
  const attempt = isLeased(job) ? job.attempts.at(-1) : undefined;
  return attempt?.epoch === epoch && attempt.pool === pool && attempt.shard === shard;
}

/** The claim may only be slow. A new epoch makes sure that it cannot start the job once its slot is gone. */
export async function voidClaim(
  cell: Cell,
  name: JobName,
  slot: Pick<Slot, 'epoch'>,
): Promise<Job | undefined> {
  const job = await changeJob(cell, name, (job) =>
    isClaimable(job, slot) ? requeue(job, job.routes, momentOf(cell)) : job,
  );
  if (job?.state === 'queued') await followUp(cell, job);
  return job;
}
