/** Sends announcements. The caller keeps a record of them until this has returned, and repeats it after a crash. */
import type { Announcement, JobAction, JobChanged, Listener } from '../../../protocol/ci/announcements.ts';
import { splitJobId } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import type { Audience } from './audience.ts';

export function jobChanged(tenant: string, job: string, action: JobAction): JobChanged {
  return { kind: 'job-changed', tenant, run: splitJobId(job).run, job, action };
}

export async function announce(cell: Cell, audience: Audience, news: Announcement[]): Promise<void> {
  const hears = (listener: Listener, { kind }: Announcement) =>
    audience[kind === 'run-changed' ? 'run' : 'job'].includes(listener);
  await Promise.all(
    [...new Set([...audience.run, ...audience.job])].map((listener) =>
      cell.queues.send(
        listener,
        news.filter((each) => hears(listener, each)).map((message) => ({ message, group: message.tenant })),
      ),
    ),
  );
}

/** The one change that does not pass through the job's run. */
export function announceStart(
  cell: Cell,
  { tenant, id, audience = [] }: { tenant: string; id: string; audience?: Listener[] },
): Promise<void> {
  return announce(cell, { run: [], job: audience }, [jobChanged(tenant, id, 'in_progress')]);
}
