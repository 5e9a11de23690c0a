/**
 * Turns an offer into a lease. The offer's message is deleted last: after a crash it comes round again,
 * and refusing it finishes whatever the first claim left undone.
 */
import type * as z from 'zod';
import type { claimOffer as route } from '../../../protocol/ci/runner.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import type { Cell } from '../../platform/cell.ts';
import { derivedId } from '../../platform/runtime/ids.ts';
import { Corrupt } from '../../platform/store/errors.ts';
import type { Stored } from '../../platform/store/item.ts';
import { isActive } from '../../tenancy/standing.ts';
import { getTenant } from '../../tenancy/tenants.ts';
import type { Runner } from '../fleet/identity.ts';
import { mayClaim, spendOn, spent as spentToken } from '../fleet/identity.ts';
import type { Machine } from '../fleet/machine.ts';
import { markTaken } from '../fleet/roster.ts';
import { assignmentFor } from '../jobs/assignment.ts';
import { mintTokens } from '../jobs/credentials.ts';
import { isLeased, type Job, type LeasedJob, type QueuedJob } from '../jobs/job.ts';
import { end, requeue, start } from '../jobs/lifecycle.ts';
import { changeJob, momentOf, readJob } from '../jobs/store.ts';
import { announceStart } from '../runs/announce.ts';
import { type NewsKind, wakeScheduler } from '../scheduler/inbox.ts';
import { readLedger } from '../scheduler/ledger.ts';
import { getPool, readPools } from '../scheduler/pools.ts';
import { deleteOffer, Offer, RECALL } from '../scheduler/ready-queue.ts';
import { admits, type Pool, routesFor, serves } from '../scheduler/routing.ts';
import { takeSlot } from '../scheduler/slots.ts';
import { deleteTicket } from '../scheduler/tickets.ts';
import { FIRM_MS } from '../scheduler/window.ts';
import { followUp, freeSlot, ticketsOf } from './follow-up.ts';

type Request = z.infer<typeof route.input>;
type Reply = z.infer<typeof route.reply>;

const REFUSALS = {
  stale: 'the job has been taken, cancelled or requeued',
  withdrawn: 'the scheduler has made another offer instead',
  capped: 'the tenant is at its cap, or suspended',
  reusable: "a fork's job is for a single-use runner",
};

type Verdict = { kind: 'leased'; job: LeasedJob } | { kind: keyof typeof REFUSALS; job?: Job };

interface Claim {
  pool: Pool;
  offer: Offer;
  runner: string;
  claim: string;
  /** A single-use runner's, and the hash of its request. */
  machine?: Stored<Machine>;
  request: string;
}

export async function claimOffer(cell: Cell, runner: Runner, request: Request): Promise<Reply> {
  const { machine } = runner;
  const hash = derivedId(16, request.offer, request.receipt, request.claimId);
  // Before anything is touched: even a refused claim deletes an offer.
  if (machine && !mayClaim(machine.value, hash)) throw spentToken();
  const pool = await getPool(cell, runner.pool);
  const offer = parseOffer(request.offer);
  const notOurs = () => new ApiError('invalid', `that is not an offer of pool "${pool.name}"`);
  if (!offer) {
    await deleteOffer(cell, pool.name, request.receipt);
    if (request.offer === RECALL) return { claimed: false, reason: 'its tenant is moving', recalled: true };
    throw notOurs();
  }

  const { tenant, job: id, epoch } = offer.ticket;
  const tokens = mintTokens({ tenant, id, epoch }, runner.token, request.claimId);
  const claim = { pool, offer, runner: request.runner, claim: tokens.claim, machine, request: hash };
  const verdict = await decide(cell, claim);
  // The offer stands, and comes round again for one of the pool's own machines.
  if (verdict.kind === 'reusable') return { claimed: false, reason: REFUSALS.reusable };
  const retired = retire(cell, claim, verdict, request.receipt);
  if (verdict.kind !== 'leased') {
    await retired;
    if (!admits(pool, tenant)) throw notOurs();
    return { claimed: false, reason: REFUSALS[verdict.kind] };
  }

  // The lease stands whatever becomes of the tidying, which the offer's return would finish.
  const tidied = retired.catch((error: unknown) => cell.log.warn('offer not retired', { job: id, error }));
  try {
    const assignment = await assignmentFor(cell, verdict.job, tokens);
    cell.metrics?.addMetric('QueueTime', 'Milliseconds', cell.clock.now() - verdict.job.queuedAt);
    return { claimed: true, assignment: { ...assignment, containerLimits: pool.containers } };
  } catch (error) {
    if (!(error instanceof Corrupt)) throw error;
    await failUnrunnable(cell, verdict.job, error);
    return { claimed: false, reason: 'the job cannot be read, and has failed' };
  } finally {
    await tidied;
  }
}

function parseOffer(body: string): Offer | undefined {
  try {
    return Offer.parse(JSON.parse(body));
  } catch {
    return undefined;
  }
}

async function decide(cell: Cell, claim: Claim): Promise<Verdict> {
  const { pool, offer, machine, request } = claim;
  const stored = await readJob(cell, { tenant: offer.ticket.tenant, id: offer.ticket.job });
  if (!stored || !isOpen(stored.value, offer)) return verdictOn(stored?.value, claim);
  if (!serves(pool, stored.value)) {
    // Only a pool that the job was sent to may send it on, or a made-up offer could void its real ones.
    const sentHere = stored.value.routes.some((route) => route.pool === pool.name);
    return { kind: 'stale', job: sentHere ? await reroute(cell, stored, offer) : stored.value };
  }
  if (await isWithdrawn(cell, claim)) return { kind: 'withdrawn' };
  if (stored.value.fork && !machine) return { kind: 'reusable' };

  const { tenant, id, epoch } = stored.value;
  const owner = await getTenant(cell, tenant);
  const slot =
    isActive(owner) && (await takeSlot(cell, owner, { job: id, epoch, pool: pool.name }, offer.held));
  if (!slot) return { kind: 'capped' };

  // Last, so that a refusal leaves the machine its token. Its slot may be a rival's too, so the audit frees that.
  if (machine && !(await spendOn(cell, machine, { tenant, job: id, epoch, request }))) throw spentToken();

  const attempt = {
    ...{ pool: pool.name, shard: slot.shard, runner: claim.runner, claim: claim.claim },
    ...(machine && { machine: machine.value.id, spot: machine.value.launch?.spot || undefined }),
  };
  const job = await changeJob(
    cell,
    stored.value,
    (job) => (isOpen(job, offer) ? start(job, attempt, momentOf(cell)) : job),
    stored,
  );
  // A rival in the same pool may have won with this very slot.
  const winner = isLeased(job) && job.epoch === epoch ? job.attempts.at(-1) : undefined;
  if (winner?.pool !== slot.pool || winner.shard !== slot.shard) await freeSlot(cell, tenant, slot);
  return verdictOn(job, claim);
}

function isOpen(job: Job | undefined, { ticket }: Offer): job is QueuedJob {
  return job?.state === 'queued' && job.epoch === ticket.epoch;
}

function verdictOn(job: Job | undefined, { claim }: Claim): Verdict {
  return isLeased(job) && job.attempts.at(-1)?.claim === claim
    ? { kind: 'leased', job }
    : { kind: 'stale', job };
}

async function isWithdrawn(cell: Cell, { pool, offer }: Claim): Promise<boolean> {
  if (cell.clock.now() - offer.madeAt < FIRM_MS) return false;
  const { value: ledger } = await readLedger(cell, pool.name);
  return !ledger.offers.some(({ id }) => id === offer.id);
}

/** The pool's labels, owner or kind of runners have changed since the job queued. */
async function reroute(cell: Cell, stored: Stored<Job>, offer: Offer): Promise<Job | undefined> {
  // The remembered list could send it straight back here.
  const routes = routesFor(await readPools(cell), stored.value);
  const job = await changeJob(
    cell,
    stored.value,
    (job) => (isOpen(job, offer) ? requeue(job, routes, momentOf(cell)) : job),
    stored,
  );
  if (job) await followUp(cell, job);
  return job;
}

async function retire(
  cell: Cell,
  { pool, offer, machine }: Claim,
  verdict: Verdict,
  receipt: string,
): Promise<void> {
  const { job } = verdict;
  const spent = verdict.kind === 'leased' || (verdict.kind === 'stale' && !isAhead(offer, job));
  const elsewhere =
    verdict.kind === 'leased' ? ticketsOf(verdict.job).filter(([name]) => name !== pool.name) : [];
  const deleted = Promise.all([
    spent && deleteTicket(cell, pool.name, offer.ticket),
    ...elsewhere.map(([name, ticket]) => deleteTicket(cell, name, ticket)),
  ]);

  const startedHere = job?.attempts.some(
    ({ epoch, pool: name }) => epoch === offer.ticket.epoch && name === pool.name,
  );
  const kind: NewsKind = verdict.kind === 'capped' ? 'capped' : startedHere ? 'started' : 'refused';
  const tell = async (): Promise<void> => {
    // Or the scheduler would offer the job again. It overlooks only the ticket of one that has started.
    if (kind !== 'started') await deleted;
    if (verdict.kind === 'leased' && machine?.value.launch) await markTaken(cell, machine.value);
    const leased = verdict.kind === 'leased' ? [{ kind: 'leased', about: offer.ticket.tenant } as const] : [];
    await wakeScheduler(cell, pool.name, { kind, about: offer.id }, ...leased);
  };
  await Promise.all([deleted, tell(), job && startedHere && announceStart(cell, job)]);
  await deleteOffer(cell, pool.name, receipt);
}

/** No scheduler offers an epoch that is yet to come. Deleting its ticket could strand the job. */
function isAhead({ ticket }: Offer, job: Job | undefined): boolean {
  return job !== undefined && job.state !== 'completed' && ticket.epoch > job.epoch;
}

async function failUnrunnable(cell: Cell, leased: LeasedJob, error: Corrupt): Promise<void> {
  cell.log.error('job cannot be read', { job: leased.id, error });
  const job = await changeJob(cell, leased, (job) =>
    isLeased(job) && job.epoch === leased.epoch
      ? end(job, { conclusion: 'failure', reason: error.message }, momentOf(cell))
      : job,
  );
  if (job) await followUp(cell, job);
}
