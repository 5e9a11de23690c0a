import type { Cell } from '../../platform/cell.ts';
import { RETENTION_MS } from '../../platform/config/topology.ts';
import { copyItemAside } from '../../platform/dead-letters.ts';
import { CorruptItem, decode, type Key, type Stored, soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import type { ABSENT } from '../../platform/store/table.ts';
import type { Transfer } from '../../platform/transfer.ts';
import { Job } from './job.ts';
import { create, end, type Moment, NO_WORK } from './lifecycle.ts';

export const JOB = {
  name: 'job',
  owner: 'tenant',
  move: { pass: 'history', as: 'custom' },
  sealed: 'nothing',
  schema: Job,
  dueAt: (job) => job.dueAt,
  expiresAt: (job) => (job.state === 'completed' ? job.endedAt + RETENTION_MS : undefined),
} satisfies Kind<Job>;

export type JobName = Pick<Job, 'tenant' | 'id'>;

function jobKey({ tenant, id }: JobName): Key {
  return soleKey(JOB.name, tenant, id);
}

export function momentOf({ clock, settings }: Cell): Moment {
  return { now: clock.now(), settings };
}

/** A job that cannot be read is set aside and failed, so that its run goes on. */
export async function readJob(cell: Cell, name: JobName): Promise<Stored<Job> | undefined> {
  try {
    return await cell.table.read(JOB, jobKey(name));
  } catch (error) {
    if (!(error instanceof CorruptItem)) throw error;
    await copyItemAside(cell, error);
    await cell.table.replace(
      JOB,
      jobKey(name),
      failedStandIn(name, momentOf(cell)),
      error.attributes.revision?.S,
    );
    return cell.table.read(JOB, jobKey(name));
  }
}

function failedStandIn({ tenant, id }: JobName, at: Moment): Job {
  const blank = create({ tenant, id, ...NO_WORK }, at);
  const reason = 'its record was damaged and has been set aside: see `waggle dlq list`';
  return { ...end(blank, { conclusion: 'failure', reason }, at), dueAt: at.now };
}

/** By id. A job that does not exist is left out. */
export async function readJobs(cell: Cell, tenant: string, ids: string[]): Promise<Map<string, Job>> {
  const keys = new Map(ids.map((id) => [jobKey({ tenant, id }).pk, id]));
  const jobs = new Map<string, Job>();
  for (const item of await cell.table.raw.getMany([...keys.values()].map((id) => jobKey({ tenant, id })))) {
    const id = keys.get(item.pk?.S ?? '') ?? '';
    try {
      jobs.set(id, decode(JOB, item).value);
    } catch {
      const mended = await readJob(cell, { tenant, id });
      if (mended) jobs.set(id, mended.value);
    }
  }
  return jobs;
}

export async function changeJob<Next extends Job | undefined>(
  cell: Cell,
  name: JobName,
  decide: (job: Job | undefined) => Next,
  known?: Stored<Job> | typeof ABSENT,
): Promise<Next> {
  try {
    return await cell.table.change(JOB, jobKey(name), decide, known);
  } catch (error) {
    if (!(error instanceof CorruptItem)) throw error;
    return cell.table.change(JOB, jobKey(name), decide, await readJob(cell, name));
  }
}

/** The job's run has taken its result, which was the last of its follow-up. */
export function settleJob(cell: Cell, name: JobName): Promise<void> {
  return cell.table.settle(JOB, jobKey(name));
}

/** A job is in the due index until it has ended and all that follows from its end is done. */
export const JOB_TRANSFER: Transfer = {
  isExportable: (item) => item.dueAt !== undefined && decode(JOB, item).value.state === 'completed',
  pack: async (_cell, item) =>
    item.dueAt ? { waiting: `job ${decode(JOB, item).value.id} has not ended` } : { items: [item] },
};
