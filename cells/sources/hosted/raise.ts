/** Hands an event of a hosted repository to workflows and to webhooks. */

import { triggersOf } from '../../../forge/github/events.ts';
import { type Delivered, HookEvent } from '../../../protocol/ci/announcements.ts';
import { JsonObject } from '../../../protocol/core/names.ts';
import { type ApiEvent, type HostedEvent, isQueueBranch } from '../../../protocol/git/events.ts';
import { NO_OBJECT } from '../../../protocol/git/refs.ts';
import { payloadText } from '../../../workflow/plan/github-context.ts';
import { admitEvent } from '../../ci/intake/events.ts';
import { eventIdOf, storeDelivery } from '../../ci/intake/github-deliveries.ts';
import { subscribes } from '../../ci/runs/announce.ts';
import type { Cell } from '../../platform/cell.ts';
import { derivedId } from '../../platform/runtime/ids.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { refOf } from '../../repositories/scope.ts';
import { findTenant } from '../../tenancy/tenants.ts';
import { currentTenant } from '../../tenancy/whereabouts.ts';
import { putReceived } from '../github/records.ts';
import { withEnvelope } from './envelope.ts';

/** `id` is the same whenever the event is raised again, in whichever cell. So it starts its runs once. */
export type Raised<Event extends HostedEvent = HostedEvent> = Event & { id: string; at: number };

export function raisedId({ id }: RepositoryRecord, ...cause: (string | number)[]): string {
  return derivedId(26, id, ...cause);
}

/** For the REST API. `id` names what has happened among all that does on the repository. Safe to repeat. */
export async function raiseEvent(
  cell: Cell,
  repository: RepositoryRecord,
  { id, ...event }: ApiEvent & { id: string },
): Promise<void> {
  const raised = { ...event, id: raisedId(repository, event.event, id), at: cell.clock.now() };
  const retest = retestOf(event);
  await Promise.all([
    queueForWorkflows(cell, repository, raised),
    retest &&
      queueForWorkflows(cell, repository, { ...raised, ...retest, id: raisedId(repository, raised.id) }),
    queueForHooks(cell, repository, raised),
  ]);
}

/**
 * What workflows hear of a change of base, besides its `edited`. The checks that ran against the old base no longer
 * count, and workflows with a filter on branches may apply for the first time. On GitHub that takes another push.
 */
function retestOf({ event, sender, payload }: ApiEvent): ApiEvent | undefined {
  const { changes, ...rest } = payload;
  if (event !== 'pull_request' || !JsonObject.safeParse(changes).data?.base) return undefined;
  const head = payloadText(payload, 'pull_request', 'head', 'sha');
  return { event, sender, payload: { ...rest, action: 'synchronize', before: head, after: head } };
}

/** A job's token causes these on purpose, or they are tested all the same. Whatever else it causes starts nothing, or a job that pushes would loop. */
const HEARD_FROM_JOBS = ['repository_dispatch', 'pull_request', 'merge_group'];

/** The merge queue's branches come and go with every group. */
function startsWorkflows(report: HostedEvent): boolean {
  if (report.sender.kind === 'job') return HEARD_FROM_JOBS.includes(report.event);
  if (!('update' in report && isQueueBranch(report.update.ref))) return true;
  return report.event === 'push' && report.update.after !== NO_OBJECT;
}

export async function queueForWorkflows(
  cell: Cell,
  repository: RepositoryRecord,
  { id, at, ...report }: Raised,
): Promise<void> {
  if (!startsWorkflows(report)) return;
  // A push may be announced after its tenant has moved. A run from before the move would be taken for the old cell's.
  const arrivedAt = (await currentTenant(cell, repository.tenant))?.arrival?.since ?? 0;
  const [{ tenant }, { event, sender }] = [repository, report];
  const facts = { ...refOf(repository), receivedAt: Math.max(at, arrivedAt) };
  const subject = 'update' in report ? { ref: report.update.ref } : { action: actionOf(report.payload) };
  const cause = { kind: 'hosted' as const, repositoryId: repository.id, report };
  await Promise.all([
    ...triggersOf(event).map((trigger) =>
      admitEvent(cell, tenant, { ...facts, id: eventIdOf(id, trigger), cause: { ...cause, trigger } }),
    ),
    putReceived(cell, tenant, { ...facts, ...subject, id, event, sender: sender.login }),
  ]);
}

function actionOf({ action }: JsonObject): string | undefined {
  return typeof action === 'string' ? action : undefined;
}

async function queueForHooks(
  cell: Cell,
  repository: RepositoryRecord,
  raised: Raised<ApiEvent>,
): Promise<void> {
  const { tenant } = repository;
  const event = HookEvent.safeParse(raised.event).data;
  if (!event || !subscribes(await findTenant(cell, tenant), event)) return;
  const payload = withEnvelope(cell, repository, raised.sender, raised.payload);
  const message = await storeForHooks(cell, repository, { ...raised, event }, payload);
  await cell.queues.send('hooks', [{ message, group: tenant }]);
}

/** A payload may be far larger than a message or an item, so it is stored as one of GitHub's deliveries is. */
export async function storeForHooks(
  cell: Cell,
  repository: RepositoryRecord,
  { id, at: receivedAt, event }: { id: string; at: number; event: HookEvent },
  payload: JsonObject,
): Promise<Delivered> {
  const { tenant } = repository;
  await storeDelivery(cell, tenant, { id, event, receivedAt, body: JSON.stringify(payload) });
  const action = actionOf(payload);
  return { kind: 'push', tenant, delivery: id, event, action, receivedAt, ...refOf(repository) };
}
