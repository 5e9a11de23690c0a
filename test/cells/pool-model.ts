/** The scheduler's pure decisions, closed into a loop with runners and delays on a virtual clock. */

import { fold } from '../../cells/ci/scheduler/accounting.ts';
import { emptyLedger } from '../../cells/ci/scheduler/ledger.ts';
import { chooseWindow, FIRM_MS } from '../../cells/ci/scheduler/window.ts';
import { shardOf } from '../../cells/platform/runtime/ids.ts';

interface ModelTenant {
  weight: number;
  jobMs: number;
  /** It sends one job at a time, this long after the last one's end. Without it, it is always backlogged. */
  pauseMs?: number;
}

interface Model {
  runners: number;
  tenants: Record<string, ModelTenant>;
  passMs: number;
  seconds: number;
  /** How far a job's time may be from its tenant's mean, as a part of that. */
  spread?: number;
}

export function runModel({ runners, tenants, passMs, seconds, spread = 0.5 }: Model) {
  const [callMs, to, names] = [0.4 * passMs, seconds * 1000, Object.keys(tenants)];
  const backlogged = names.filter((name) => tenants[name].pauseMs === undefined);
  const settingsOf = (tenant: string) => ({ weight: tenants[tenant].weight, cap: 30_000 });
  const used = Object.fromEntries(names.map((name) => [name, 0]));
  const tickets = Object.fromEntries(names.map((name) => [name, []]));
  const [ready, agenda, waits, leased] = [[], [], [], new Set()];
  let [now, idle, made, woken, passing] = [0, runners, 0, false, false];
  let ledger = emptyLedger(0);
  /** What a claim reads: a pass stores its ledger when it ends. */
  let stored = ledger;
  let inbox = [];

  const after = (ms: number, act: () => void) =>
    agenda.splice(agenda.findLastIndex(({ at }) => at <= now + ms) + 1, 0, { at: now + ms, act });

  function wake(news: string) {
    inbox.push(news);
    woken = true;
    if (!passing) pass();
  }

  const newTicket = (tenant: string) =>
    tickets[tenant].push({ tenant, job: `job${made++}`, epoch: 1, priority: 0, queuedAt: now, spill: false });

  function submit(tenant: string) {
    newTicket(tenant);
    wake(`queued ${tenant}`);
  }

  function front(tenant: string, limit: number) {
    while (backlogged.includes(tenant) && tickets[tenant].length < limit) newTicket(tenant);
    return { tickets: tickets[tenant].slice(0, limit), more: tickets[tenant].length >= limit };
  }

  function pass() {
    const taken = inbox;
    [inbox, woken, passing] = [[], false, true];
    const news = {
      count: (kind, about) => taken.filter((item) => item === `${kind} ${about}`).length,
      subjects: (kind) =>
        [...new Set(taken)].filter((item) => item.startsWith(kind)).map((item) => item.split(' ')[1]),
    };
    const input = {
      ledger: fold(ledger, news, settingsOf, now),
      settingsOf,
      fronts: new Map(),
      claimed: ledger.offers.flatMap(({ id, ticket }) => (news.count('started', id) ? ticket : [])),
      spillAfterMs: 0,
      idleMs: 1e9,
    };
    let choice = chooseWindow(input);
    for (; choice.kind === 'read'; choice = chooseWindow(input)) {
      for (const [tenant, limit] of choice.limits) input.fronts.set(tenant, front(tenant, limit));
    }
    ledger = choice.ledger;
    after(passMs, () => {
      ready.push(...choice.send);
      [stored, passing] = [ledger, false];
      poll();
      if (woken) pass();
    });
  }

  function poll() {
    for (; idle > 0 && ready.length > 0; idle--) after(callMs / 2, claim.bind(null, ready.shift()));
  }

  /** A claim checks its offer first, and tells the scheduler only once it has the slot and the lease. */
  function claim({ id, ticket, madeAt }) {
    const stands = now - madeAt < FIRM_MS || stored.offers.some((offer) => offer.id === id);
    const wins = stands && !leased.has(ticket);
    if (wins) leased.add(ticket);
    after(callMs / 2, () => {
      if (wins) start(ticket);
      else release();
      wake(`${leased.has(ticket) ? 'started' : 'refused'} ${id}`);
    });
  }

  function start(ticket) {
    const { tenant, job, queuedAt } = ticket;
    const { jobMs, pauseMs } = tenants[tenant];
    const ms = jobMs * (1 - spread + (2 * spread * shardOf(job, 1000)) / 1000) + callMs;
    tickets[tenant].splice(tickets[tenant].indexOf(ticket), 1);
    used[tenant] += Math.min(ms, to - now);
    inbox.push(`leased ${tenant}`);
    after(ms, () => {
      inbox.push(`ended ${tenant}`);
      release();
    });
    if (pauseMs === undefined) return;
    waits.push(now - queuedAt);
    after(ms + pauseMs, () => submit(tenant));
  }

  function release() {
    idle++;
    poll();
  }

  inbox = backlogged.map((tenant) => `queued ${tenant}`);
  pass();
  for (const tenant of names) if (!backlogged.includes(tenant)) submit(tenant);
  while (now < to) {
    const next = agenda.shift();
    now = next.at;
    next.act();
  }

  const total = (of: string[], amount) => of.reduce((sum, tenant) => sum + amount(tenant), 0);
  const [time, weight] = [(tenant) => used[tenant], (tenant) => tenants[tenant].weight];
  const errorOf = (tenant) =>
    time(tenant) / total(backlogged, time) - weight(tenant) / total(backlogged, weight);
  return {
    used,
    busy: total(names, time) / runners / to,
    /** The furthest that a backlogged tenant's part of those tenants' time is from its due. */
    error: Math.max(...backlogged.map((tenant) => Math.abs(errorOf(tenant)))),
    /** From queued to claimed, for the tenants that send one job at a time. */
    meanWaitMs: waits.reduce((sum, ms) => sum + ms, 0) / waits.length,
  };
}
