/** Accepting an event needs S3 and SQS alone, so a sick table loses none. */

import pMap from 'p-map';
import * as z from 'zod';
import { EventView, Submission } from '../../../protocol/ci/events.ts';
import { DeliveryId, ForgeLink } from '../../../protocol/ci/github.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { EventId, Instant, RunId } from '../../../protocol/core/names.ts';
import { HostedEvent } from '../../../protocol/git/events.ts';
import type { Member } from '../../identity/callers.ts';
import type { Cell } from '../../platform/cell.ts';
import { RETENTION_MS } from '../../platform/config/topology.ts';
import { Sealed } from '../../platform/crypto/keyring.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { TableUnavailable } from '../../platform/store/errors.ts';
import { type Key, soleKey } from '../../platform/store/item.ts';
import type { Kind, Prefix } from '../../platform/store/kind.ts';
import { pathOf } from '../../platform/store/ownership.ts';
import { ABSENT } from '../../platform/store/table.ts';
import type { Transfer } from '../../platform/transfer.ts';
import { Location } from '../../repositories/links.ts';
import { admitRepository } from '../../repositories/repository-limit.ts';
import { HOSTED_FIELDS, RepositoryRef, type ResolvedRepository } from '../../repositories/scope.ts';
import { movedTo } from '../../tenancy/forwards.ts';
import { refuseNewWork } from '../../tenancy/standing.ts';
import { getTenant } from '../../tenancy/tenants.ts';
import { requireRoomForRun } from '../runs/unfinished.ts';
import { GivenSecrets, sealGiven } from '../secrets/given.ts';
import { counterOf, runCounterKey } from './run-numbers.ts';
import { asSentBy } from './sender.ts';

/** What an event that awaits the trigger is to be made of. */
export const Cause = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('delivery'), delivery: DeliveryId, event: z.string() }),
  z.object({ kind: z.literal('tick'), place: Location, file: z.string(), cron: z.string() }),
  z.object({
    kind: z.literal('hosted'),
    repositoryId: z.int(),
    report: HostedEvent,
    /** The name under `on` that it is for, since a pull request's event has two. */
    trigger: z.string().optional(),
  }),
]);
export type Cause = z.infer<typeof Cause>;

export const AcceptedEvent = z.object({
  ...Submission.shape,
  ...HOSTED_FIELDS,
  secrets: Sealed.optional(),
  receivedAt: Instant,
  /** The stored name for "trusted": it came from GitHub or from a tenant admin. */
  vouched: z.boolean(),
  // What bounds a sender does not bound GitHub.
  id: EventId,
  workflows: z.array(z.string()),
  changedFiles: z.array(z.string()).optional(),
  headMessage: z.string().optional(),
  /** Only the trigger sets it, from what GitHub has said. */
  fromForge: z
    .object({
      link: ForgeLink,
      addresses: z.object({ server: z.string(), api: z.string(), graphql: z.string() }),
      /** Its runs wait for a maintainer. */
      needsApproval: z.boolean(),
      refProtected: z.boolean().optional(),
      /** Of `workflows`, those whose text is not in `files`. */
      tooLarge: z.array(z.string()),
    })
    .optional(),
});
export type AcceptedEvent = z.infer<typeof AcceptedEvent>;

/** It holds an event's place until the trigger has read its workflows, so that a move waits for it as for any event. */
const AwaitedEvent = RepositoryRef.partial().extend({ id: EventId, receivedAt: Instant, cause: Cause });
export type AwaitedEvent = z.infer<typeof AwaitedEvent>;

/** It takes an event's place in a cell that its tenant is leaving, once the other cell is to start the event. */
const Ceded = z.object({ cededTo: z.string() });
const StoredEvent = z.union([AcceptedEvent, AwaitedEvent, Ceded]);

const PassedOver = EventView.options[1].shape.passedOver;

/** How far an event has got that takes more than one turn: its first workflows' results, and its filters' budget. */
const Progress = z.object({
  runs: z.array(RunId),
  passedOver: PassedOver,
  patternSteps: z.number(),
});
export type Progress = z.infer<typeof Progress>;

export function workflowsDone({ runs, passedOver }: Progress): number {
  return runs.length + passedOver.length;
}

const Receipt = z.object({
  view: EventView,
  at: Instant,
  progress: Progress.optional(),
  /** It says who may see the event, also after a move, which takes only the receipt along. */
  ref: RepositoryRef.optional(),
});
type Receipt = z.infer<typeof Receipt>;
export const RECEIPT = {
  name: 'event',
  owner: 'tenant',
  move: { pass: 'numbers', as: 'custom' },
  sealed: 'nothing',
  dueAt: 'never',
  schema: Receipt,
  packed: true,
  expiresAt: ({ at }) => at + RETENTION_MS,
} satisfies Kind<Receipt>;

/** Only the cell that started an event has a receipt that says so. One in the new cell can only say that it waits. */
export const RECEIPT_TRANSFER: Transfer = {
  store: (cell, items) => pMap(items, (item) => cell.table.raw.put(RECEIPT, item), FAN_OUT),
};

/** A move waits until each has started. Its receipt then stands for it. */
export const EVENTS: Prefix = {
  bucket: 'runs',
  name: 'events/',
  owner: 'tenant',
  move: 'never',
  sealed: { suffix: '', value: GivenSecrets },
  expires: true,
};

export const blobKey = (tenant: string, id: string) => `${pathOf(EVENTS, tenant)}${id}`;
export const receiptKey = (tenant: string, id: string): Key => soleKey(RECEIPT.name, tenant, id);

export async function acceptEvent(
  cell: Cell,
  sender: Member,
  repository: ResolvedRepository,
  given: Submission,
): Promise<void> {
  const [{ tenant }, submission] = [sender, asSentBy(sender, repository, given)];
  refuseNewWork(await getTenant(cell, tenant));
  const missing = submission.workflows.find((file) => !Object.hasOwn(submission.files, file));
  if (missing !== undefined)
    throw new ApiError('invalid', `"workflows" names ${missing}, which "files" lacks`);
  await requireRoom(cell, tenant, submission);

  await admitEvent(cell, tenant, {
    ...submission,
    secrets: await sealGiven(cell, tenant, submission.secrets),
    receivedAt: cell.clock.now(),
  });
}

/** While the table is sick, the event is accepted without the limits that only the table can check. */
async function requireRoom(
  cell: Cell,
  tenant: string,
  submission: Submission & RepositoryRef,
): Promise<void> {
  const counters = [...new Set(submission.workflows)].map((file) =>
    runCounterKey(tenant, counterOf(submission, file)),
  );
  try {
    await requireRoomForRun(cell, tenant, () => findEvent(cell, tenant, submission.id));
    // The catalog has its own limit.
    if (submission.hostedId === undefined)
      await admitRepository(cell, tenant, submission.repository, counters);
  } catch (error) {
    if (!(error instanceof TableUnavailable)) throw error;
  }
}

/** A repeat keeps the first one's time, and is queued again in case the first was not. */
export async function admitEvent(
  cell: Cell,
  tenant: string,
  event: AcceptedEvent | AwaitedEvent,
): Promise<void> {
  if (!(await cell.buckets.runs.create(blobKey(tenant, event.id), event))) {
    const first = await findEvent(cell, tenant, event.id);
    if (first && 'cededTo' in first) throw movedTo(tenant, first.cededTo);
  }
  await queueEvent(cell, tenant, event);
}

/** Puts the event in the place that was held for it. */
export async function fulfilEvent(cell: Cell, tenant: string, event: AcceptedEvent): Promise<void> {
  await cell.buckets.runs.put(blobKey(tenant, event.id), event);
  await queueEvent(cell, tenant, event);
}

export function queueEvent(cell: Cell, tenant: string, event: AcceptedEvent | AwaitedEvent): Promise<void> {
  const about = { tenant, event: event.id };
  return 'cause' in event
    ? cell.queues.send('triggers', [{ message: { kind: 'event', ...about }, group: tenant }])
    : cell.queues.send('intake', [{ message: { ...about, repository: event.repository }, group: tenant }]);
}

/** False if this cell has accepted the event. If true, it never will. */
export async function cedeEvent(cell: Cell, tenant: string, id: string, cededTo: string): Promise<boolean> {
  if (await cell.buckets.runs.create(blobKey(tenant, id), { cededTo })) return true;
  return 'cededTo' in (await cell.buckets.runs.get(blobKey(tenant, id), StoredEvent));
}

export function findEvent(
  cell: Cell,
  tenant: string,
  id: string,
): Promise<z.infer<typeof StoredEvent> | undefined> {
  return cell.buckets.runs.find(blobKey(tenant, id), StoredEvent);
}

export function readEvent(cell: Cell, tenant: string, id: string): Promise<AcceptedEvent> {
  return cell.buckets.runs.get(blobKey(tenant, id), AcceptedEvent);
}

export function findReceipt(cell: Cell, tenant: string, id: string): Promise<Receipt | undefined> {
  return cell.table.get(RECEIPT, receiptKey(tenant, id));
}

export async function readReceipt(cell: Cell, tenant: string, id: string): Promise<EventView | undefined> {
  return (await findReceipt(cell, tenant, id))?.view;
}

/** Of two invocations that have the same event, the one that got further counts. */
export async function noteProgress(
  cell: Cell,
  tenant: string,
  id: string,
  progress: Progress,
): Promise<void> {
  const done = workflowsDone(progress);
  const reason = `its workflows are read in turns, so that other events can start: ${done} so far`;
  await cell.table.change(
    RECEIPT,
    receiptKey(tenant, id),
    (receipt): Receipt =>
      receipt?.view.state === 'processed' || (receipt?.progress && workflowsDone(receipt.progress) >= done)
        ? receipt
        : { view: { state: 'waiting', reason }, at: cell.clock.now(), progress },
  );
}

/** An event of which no workflow was tried has started nothing, so it may be delivered again. */
export function isFinal(view: EventView | undefined): boolean {
  return view?.state === 'processed' && view.reason === undefined;
}

export async function writeReceipt(
  cell: Cell,
  tenant: string,
  id: string,
  view: EventView,
  event?: RepositoryRef,
): Promise<void> {
  const ref = event && RepositoryRef.parse(event);
  await cell.table.change(
    RECEIPT,
    receiptKey(tenant, id),
    (receipt) => (isFinal(receipt?.view) ? receipt : { view, at: cell.clock.now(), ref }),
    ABSENT,
  );
}
