/**
 * Chooses a pool's unclaimed offers. Pure.
 *
 * The ready queue is first come, first served, so it is kept short: its length follows the rate of
 * claims. An offer that nobody has taken for a second is decided afresh, and stays only if it would be
 * made again. That is how a quiet tenant or an urgent job gets ahead when every runner is busy.
 */
import { sum } from '../../../protocol/core/numbers.ts';
import { derivedId } from '../../platform/runtime/ids.ts';
import { CAPPED_RECOUNT_MS, room, type SettingsOf } from './accounting.ts';
import type { Ledger, OpenOffer } from './ledger.ts';
import { type Contender, nextTurns } from './round-robin.ts';
import type { Ticket } from './tickets.ts';

/** An offer this young is never withdrawn, so its claim need not read the ledger. */
export const FIRM_MS = 1000;

const SMALLEST_WINDOW = 2;
const LARGEST_WINDOW = 100;
/** In case the message was lost. The wait doubles, so a pool without runners gathers few repeats. */
const RESEND_MS = 20_000;

/** The front of a tenant's tickets, and whether there may be others behind it. */
export interface Front {
  tickets: Ticket[];
  more: boolean;
}

export interface WindowInput {
  ledger: Ledger;
  settingsOf: SettingsOf;
  fronts: ReadonlyMap<string, Front>;
  /** The tickets whose claims this pass has heard of. Their deletion may still be under way. */
  claimed: Ticket[];
  spillAfterMs: number;
  /** The longest that a pool goes without a pass. */
  idleMs: number;
}

type WindowChoice =
  /** Read this many tickets of these tenants, and ask again. */
  { kind: 'read'; limits: Map<string, number> } | { kind: 'chosen'; ledger: Ledger; send: OpenOffer[] };

export function chooseWindow(input: WindowInput): WindowChoice {
  const { ledger, fronts } = input;
  const now = ledger.at;
  const firm = ledger.offers.filter(({ madeAt }) => now - madeAt < FIRM_MS);
  const supplies = new Map(ledger.lanes.map(({ tenant }) => [tenant, supplyOf(input, firm, tenant)]));
  const size = sizeOf(ledger);
  const turns = nextTurns(contenders(input, firm, supplies), size - firm.length);

  const limits = new Map<string, number>();
  for (const [tenant, { length: needed }] of Map.groupBy(turns, (tenant) => tenant)) {
    if (needed <= (supplies.get(tenant)?.free.length ?? 0)) continue;
    const read = fronts.get(tenant)?.tickets.length ?? 0;
    limits.set(tenant, Math.max(offersOf(firm, tenant) + needed + 2, 2 * read));
  }
  if (limits.size > 0) return { kind: 'read', limits };

  const earlier = new Map(ledger.offers.map((offer) => [nameOf(offer.ticket), offer]));
  const held = new Map(ledger.lanes.map((lane) => [lane.tenant, lane.running + lane.elsewhere + size]));
  const chosen = turns
    .flatMap((tenant) => supplies.get(tenant)?.free.shift() ?? [])
    .map((ticket): OpenOffer => {
      const standing = earlier.get(nameOf(ticket));
      if (standing) return isOverdue(standing, now) ? { ...standing, sentAt: now } : standing;
      const id = derivedId(8, nameOf(ticket), ledger.folded);
      return { id, ticket, madeAt: now, sentAt: now, held: held.get(ticket.tenant) ?? 0 };
    });

  const lanes = ledger.lanes.map((lane) => {
    const { free = [], unread = false, early = false } = supplies.get(lane.tenant) ?? {};
    return { ...lane, waiting: unread || early || free.length > 0 };
  });
  const next = { ...ledger, lanes, offers: [...firm, ...chosen] };
  return {
    kind: 'chosen',
    ledger: { ...next, dueAt: nextPass(input, next, [...supplies.values()], size) },
    send: chosen.filter((offer) => !ledger.offers.includes(offer)),
  };
}

function sizeOf({ demand }: Ledger): number {
  return Math.min(SMALLEST_WINDOW + Math.round(demand), LARGEST_WINDOW);
}

/** What a tenant has to put on offer. */
interface Supply {
  free: Ticket[];
  /** There may be tickets that have not been read. */
  unread: boolean;
  /** There are tickets that may not spill into this pool yet. */
  early: boolean;
}

function supplyOf(input: WindowInput, firm: OpenOffer[], tenant: string): Supply {
  const { ledger, fronts, claimed, spillAfterMs } = input;
  const front = fronts.get(tenant);
  if (!front) {
    const reconsidered = offersOf(ledger.offers, tenant) > offersOf(firm, tenant);
    const waiting = ledger.lanes.some((lane) => lane.tenant === tenant && lane.waiting);
    return { free: [], unread: waiting || reconsidered, early: false };
  }
  const taken = new Set([...firm.map(({ ticket }) => ticket), ...claimed].map(nameOf));
  const ripe = front.tickets.filter(({ spill, queuedAt }) => !spill || ledger.at - queuedAt >= spillAfterMs);
  const early = ripe.length < front.tickets.length;
  // A ticket whose job changed pools can stand twice in one pool.
  const free = ripe.filter((ticket) => !taken.has(nameOf(ticket)) && taken.add(nameOf(ticket)));
  return { free, unread: front.more && !early, early };
}

function contenders(
  { ledger, settingsOf }: WindowInput,
  firm: OpenOffer[],
  supplies: Map<string, Supply>,
): Contender[] {
  const turnover = Math.max(
    1,
    sum(ledger.lanes, (lane) => lane.turnover),
  );
  const size = sizeOf(ledger);
  return ledger.lanes.map((lane) => {
    const { weight, cap } = settingsOf(lane.tenant);
    const { free = [], unread = false } = supplies.get(lane.tenant) ?? {};
    const offered = offersOf(firm, lane.tenant);
    // In a full pool each claim follows an end, so the tenants with short jobs lose runners as the window drains.
    // The guess is rough, so it is doubled: where it is in doubt who has their share, the deficits decide.
    const ending = (2 * size * lane.turnover) / turnover;
    return {
      tenant: lane.tenant,
      weight,
      deficit: lane.deficit,
      running: lane.running,
      load: lane.running + offered - ending,
      offered,
      wants: Math.min(unread ? Infinity : free.length, room(lane, cap) - offered),
    };
  });
}

/** Soon, if the window has room that only time can fill. An earlier date is kept, since moving it costs two writes. */
function nextPass(
  { idleMs, spillAfterMs }: WindowInput,
  ledger: Ledger,
  supplies: Supply[],
  size: number,
): number {
  const starved = ledger.offers.length < size && ledger.lanes.some(({ waiting }) => waiting);
  const soon = supplies.some(({ early }) => early) ? spillAfterMs : CAPPED_RECOUNT_MS;
  const wanted = ledger.at + Math.min(idleMs, starved ? soon : Infinity);
  return ledger.dueAt > ledger.at ? Math.min(ledger.dueAt, wanted) : wanted;
}

function isOverdue({ madeAt, sentAt }: OpenOffer, now: number): boolean {
  return now - sentAt >= Math.max(RESEND_MS, sentAt - madeAt);
}

function offersOf(offers: OpenOffer[], tenant: string): number {
  return offers.filter(({ ticket }) => ticket.tenant === tenant).length;
}

function nameOf({ tenant, job, epoch }: Ticket): string {
  return `${tenant}#${job}#${epoch}`;
}
