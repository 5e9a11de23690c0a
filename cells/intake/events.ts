/** Accepting an event needs S3 and SQS alone, so a sick table loses none. */
import * as z from 'zod';
import { ApiError } from '../../protocol/errors.ts';
import { EventView, Submission } from '../../protocol/events.ts';
import { Instant } from '../../protocol/names.ts';
import type { Cell } from '../cell.ts';
import { movedTo } from '../moves/forwards.ts';
import { sealGiven } from '../secrets/given.ts';
import { Sealed } from '../secrets/keyring.ts';
import { TableUnavailable } from '../store/errors.ts';
import { type Key, type Kind, soleKey } from '../store/item.ts';
import { ABSENT } from '../store/table.ts';
import type { Member } from '../tenants/authorize.ts';
import { refuseNewWork } from '../tenants/standing.ts';
import { getTenant } from '../tenants/tenants.ts';
import { RETENTION_MS } from '../topology.ts';
import { viewBreaker } from './breaker-board.ts';

const AcceptedEvent = z.object({
  ...Submission.shape,
  secrets: Sealed.optional(),
  receivedAt: Instant,
  vouched: z.boolean(),
});
export type AcceptedEvent = z.infer<typeof AcceptedEvent>;

/** It takes an event's place in a cell that its tenant is leaving, once the other cell is to start the event. */
const Ceded = z.object({ cededTo: z.string() });
const StoredEvent = z.union([AcceptedEvent, Ceded]);

const Receipt = z.object({ view: EventView, at: Instant });
const RECEIPT: Kind<z.infer<typeof Receipt>> = {
  schema: Receipt,
  packed: true,
  expiresAt: ({ at }) => at + RETENTION_MS,
};

const blobKey = (tenant: string, id: string) => `tenants/${tenant}/events/${id}`;
export const receiptKey = (tenant: string, id: string): Key => soleKey('event', tenant, id);

export async function acceptEvent(
  cell: Cell,
  { tenant, role }: Member,
  submission: Submission,
): Promise<void> {
  refuseNewWork(await getTenant(cell, tenant));
  const missing = submission.workflows.find((file) => !Object.hasOwn(submission.files, file));
  if (missing !== undefined)
    throw new ApiError('invalid', `"workflows" names ${missing}, which "files" lacks`);

  const event: AcceptedEvent = {
    ...submission,
    secrets: await sealGiven(cell, tenant, submission.secrets),
    receivedAt: cell.clock.now(),
    vouched: role === 'tenant-admin',
  };
  // A repeat keeps the first one's time, and is queued again in case the first was not.
  if (!(await cell.buckets.runs.create(blobKey(tenant, event.id), event))) {
    const first = await findEvent(cell, tenant, event.id);
    if (first && 'cededTo' in first) throw movedTo(tenant, first.cededTo);
  }
  await queueEvent(cell, tenant, event);
}

export function queueEvent(cell: Cell, tenant: string, { id, repository }: AcceptedEvent): Promise<void> {
  return cell.queues.send('intake', [{ message: { tenant, repository, event: id }, group: tenant }]);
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

export async function readReceipt(cell: Cell, tenant: string, id: string): Promise<EventView | undefined> {
  return (await cell.table.get(RECEIPT, receiptKey(tenant, id)))?.view;
}

/** Once an event has been processed, its receipt is final. */
export async function writeReceipt(cell: Cell, tenant: string, id: string, view: EventView): Promise<void> {
  await cell.table.change(
    RECEIPT,
    receiptKey(tenant, id),
    (receipt) => (receipt?.view.state === 'processed' ? receipt : { view, at: cell.clock.now() }),
    ABSENT,
  );
}

export async function viewEvent(cell: Cell, tenant: string, id: string): Promise<EventView> {
  const receipt = await readReceipt(cell, tenant, id).catch((error: unknown) => {
    // Intake is stuck on the same table, which is what the answer will say.
    if (!(error instanceof TableUnavailable)) throw error;
  });
  if (receipt?.state === 'processed') return receipt;
  if (!receipt) {
    const event = await cell.buckets.runs.find(blobKey(tenant, id), Ceded.partial());
    if (!event || event.cededTo) throw new ApiError('not-found', `there is no event ${id}`);
  }

  const { mode, state, workers } = await viewBreaker(cell);
  if (state === 'closed') return receipt ?? { state: 'waiting', reason: 'it is in the intake queue' };
  const cause =
    mode === 'open' ? 'an operator opened it' : workers.find((worker) => worker.state === state)?.cause;
  return {
    state: 'waiting',
    reason: `the intake breaker is ${state} (${cause}): the event is kept, and starts later`,
  };
}
