/** Who hears of a run's changes. It is fixed when the run is created, so that later steps look nothing up. Pure. */
import * as z from 'zod';
import { type HookEvent, Listener } from '../../../protocol/ci/announcements.ts';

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
