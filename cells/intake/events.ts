/** Accepting an event needs S3 and SQS alone, so a sick table loses none. */
import * as z from 'zod';
import { ApiError } from '../../protocol/errors.ts';
import { EventView, Submission } from '../../protocol/events.ts';
import { Instant } from '../../protocol/names.ts';
import type { Cell } from '../cell.ts';
import { sealGiven } from '../secrets/given.ts';
import { Sealed } from '../secrets/keyring.ts';
import { TableUnavailable } from '../store/errors.ts';
import { type Kind, soleKey } from '../store/item.ts';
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

const Receipt = z.object({ view: EventView, at: Instant });
const RECEIPT: Kind<z.infer<typeof Receipt>> = {
  schema: Receipt,
  packed: true,
  expiresAt: ({ at }) => at + RETENTION_MS,
};

const blobKey = (tenant: string, id: string) => `tenants/${tenant}/events/${id}`;
const receiptKey = (tenant: string, id: string) => soleKey('event', tenant, id);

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
  await cell.buckets.runs.create(blobKey(tenant, event.id), event);
  await cell.queues.send('intake', [
    { message: { tenant, repository: event.repository, event: event.id }, group: tenant },
  ]);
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
  if (!receipt && !(await cell.buckets.runs.find(blobKey(tenant, id), z.unknown()))) {
    throw new ApiError('not-found', `there is no event ${id}`);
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
