/** Keeps a ledger in step with what happened since its last pass. Pure. */
import type { TenantSettings } from '../../../protocol/admin/admin.ts';
import { sum } from '../../../protocol/core/numbers.ts';
import type { News } from './inbox.ts';
import type { Lane, Ledger } from './ledger.ts';
import { afterRounds, QUANTUM_MS } from './round-robin.ts';
import type { Holder } from './slots.ts';
import { withWaits } from './waits.ts';

export type SettingsOf = (tenant: string) => Pick<TenantSettings, 'weight' | 'cap'>;

/** The window of offers holds about this much time of claims, which is how long a newcomer waits behind it. */
const DEMAND_MS = { least: 300, most: 1500 };
const TURNOVER_MS = 1000;
const IDLE_LANE_MS = 60_000;
const RECOUNT_MS = 30_000;
export const CAPPED_RECOUNT_MS = 4000;

/** Every tenant whose settings `fold` needs. */
export function tenantsIn(ledger: Ledger, news: News): string[] {
  return [
    ...new Set([
      ...ledger.lanes.map(({ tenant }) => tenant),
      ...news.subjects('queued'),
      ...news.subjects('leased'),
    ]),
  ];
}

export function fold(ledger: Ledger, news: News, settingsOf: SettingsOf, now: number): Ledger {
  const elapsed = Math.max(0, now - ledger.at);
  const lanes = new Map(charged(ledger, elapsed, settingsOf).map((lane) => [lane.tenant, lane]));

  for (const tenant of news.subjects('queued')) {
    const lane = lanes.get(tenant) ?? newLane(tenant, settingsOf(tenant).weight);
    lanes.set(tenant, { ...lane, waiting: true, activeAt: now });
  }

  const offers = [];
  const claims = [];
  for (const offer of ledger.offers) {
    const { tenant } = offer.ticket;
    const lane = lanes.get(tenant) ?? newLane(tenant, settingsOf(tenant).weight);
    if (news.count('started', offer.id)) claims.push({ tenant, waitedMs: now - offer.ticket.queuedAt });
    else if (news.count('capped', offer.id)) lanes.set(tenant, { ...lane, waiting: true, countedAt: 0 });
    else if (news.count('refused', offer.id)) lanes.set(tenant, { ...lane, waiting: true });
    else offers.push(offer);
  }

  // Not counted from the offers: a pass may withdraw one while it is being claimed, and its job would run uncharged.
  const leasedTo = news.subjects('leased');
  for (const tenant of leasedTo) {
    const lane = lanes.get(tenant) ?? newLane(tenant, settingsOf(tenant).weight);
    lanes.delete(tenant);
    lanes.set(tenant, { ...lane, running: lane.running + news.count('leased', tenant), activeAt: now });
  }

  const offering = new Set(offers.map(({ ticket }) => ticket.tenant));
  return {
    ...ledger,
    folded: ledger.folded + 1,
    at: now,
    offers,
    started: ledger.started + sum(leasedTo, (tenant) => news.count('leased', tenant)),
    waits: withWaits(ledger.waits, claims, now),
    demand: decay(ledger.demand, elapsed, demandMs(elapsed)) + ledger.offers.length - offers.length,
    lanes: [...lanes.values()]
      .filter((lane) => lane.waiting || offering.has(lane.tenant) || now - lane.activeAt < IDLE_LANE_MS)
      .map((lane) => {
        const ended = news.count('ended', lane.tenant);
        const turnover = decay(lane.turnover, elapsed, TURNOVER_MS) + ended;
        return { ...lane, running: Math.max(0, lane.running - ended), turnover };
      }),
  };
}

/** Tenants with a backlog are charged for the runners they held. The others' deficits are reset, as in any deficit round robin. */
function charged({ lanes, offers }: Ledger, elapsed: number, settingsOf: SettingsOf): Lane[] {
  const offering = new Set(offers.map(({ ticket }) => ticket.tenant));
  const backlogged = lanes.filter(
    (lane) => offering.has(lane.tenant) || (lane.waiting && room(lane, settingsOf(lane.tenant).cap) > 0),
  );
  const deficits = afterRounds(
    backlogged.map(({ tenant, deficit, running }) => ({
      deficit: deficit - running * elapsed,
      weight: settingsOf(tenant).weight,
    })),
  );
  const deficitOf = new Map(backlogged.map((lane, index) => [lane, deficits[index]]));
  return lanes.map((lane) => ({
    ...lane,
    deficit: deficitOf.get(lane) ?? QUANTUM_MS * settingsOf(lane.tenant).weight,
  }));
}

function newLane(tenant: string, weight: number): Lane {
  const unknown = { running: 0, elsewhere: 0, countedAt: 0, turnover: 0, activeAt: 0 };
  return { tenant, waiting: false, deficit: QUANTUM_MS * weight, ...unknown };
}

/** An offer takes about three passes to be made, claimed and heard of. If the window held less, runners would idle. */
function demandMs(sinceLastPass: number): number {
  return Math.min(Math.max(3 * sinceLastPass, DEMAND_MS.least), DEMAND_MS.most);
}

/** Rounded, since the digits would be most of a packed ledger. */
function decay(count: number, elapsed: number, lifeMs: number): number {
  return Math.floor(count * Math.exp(-elapsed / lifeMs) * 10) / 10;
}

/** How many more jobs the tenant may start. */
export function room({ running, elsewhere }: Lane, cap: number): number {
  return cap - running - elsewhere;
}

export function needsRecount(lane: Lane, news: News, cap: number, now: number): boolean {
  if (!lane.waiting) return false;
  const age = now - lane.countedAt;
  // Ends in other pools are not reported here. A millisecond for each slot bounds what a large tenant's recounts read.
  const inDoubt = news.count('freed', lane.tenant) > 0 || lane.elsewhere > 0;
  if (inDoubt && room(lane, cap) <= 0) return age >= cap || cap <= 100;
  return age >= (room(lane, cap) <= 0 ? CAPPED_RECOUNT_MS : RECOUNT_MS);
}

/** Corrects what repeated or missed news did to a lane's counts. */
export function recounted(ledger: Ledger, lane: Lane, pool: string, holders: Holder[]): Lane {
  // These are counted when the news of their start comes.
  const onOffer = new Set(ledger.offers.map(({ ticket }) => `${ticket.job}#${ticket.epoch}#${pool}`));
  const settled = holders.filter((holder) => !onOffer.has(`${holder.job}#${holder.epoch}#${holder.pool}`));
  const here = settled.filter((holder) => holder.pool === pool).length;
  // The slots run ahead of the news: a busy lane has ends on their way, which must not count twice.
  const running = Math.min(Math.max(lane.running, here), here + Math.floor(lane.turnover / 2));
  return { ...lane, running, elsewhere: settled.length - here, countedAt: ledger.at };
}
