/** Announcements of a run's changes: who hears them, and how they are sent. */

import * as z from 'zod';
import {
  type Announcement,
  type HookEvent,
  type JobAction,
  type JobChanged,
  Listener,
} from '../../../protocol/ci/announcements.ts';
import { splitJobId } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';

/** Who hears of a run's changes. It is fixed when the run is created, so that later steps look nothing up. */
export const Audience = z.object({ run: z.array(Listener), job: z.array(Listener) });
export type Audience = z.infer<typeof Audience>;

export const GITHUB_AUDIENCE: Audience = { run: ['checks', 'triggers'], job: ['checks'] };

interface Subscriber {
  subscriptions?: { events: HookEvent[] };
}

export function subscribes(tenant: Subscriber | undefined, event: HookEvent): boolean {
  return tenant?.subscriptions?.events.includes(event) ?? false;
}

/** With the tenant's hooks as they are now, which for a re-run may not be as they were. Nothing, if nobody listens. */
export function withHooks(given: Audience | undefined, tenant: Subscriber | undefined): Audience | undefined {
  const listeners = (earlier: Listener[] = [], event: HookEvent): Listener[] => {
    const others = earlier.filter((listener) => listener !== 'hooks');
    return subscribes(tenant, event) ? [...others, 'hooks'] : others;
  };
  const [run, job] = [listeners(given?.run, 'workflow_run'), listeners(given?.job, 'workflow_job')];
  return run.length + job.length > 0 ? { run, job } : undefined;
}

export function jobChanged(tenant: string, job: string, action: JobAction): JobChanged {
  return { kind: 'job-changed', tenant, run: splitJobId(job).run, job, action };
}

/** The caller keeps a record of them until this has returned, and repeats it after a crash. */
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
