/** The scheduler's pure decisions, closed into a loop with runners and delays on a virtual clock. */
import { expect, test } from 'vitest';
import { shardOf } from '../../cells/ids.ts';
import { fold } from '../../cells/scheduler/accounting.ts';
import { emptyLedger } from '../../cells/scheduler/ledger.ts';
import { chooseWindow, FIRM_MS } from '../../cells/scheduler/window.ts';

const WEIGHTS = { a: 1, b: 2, c: 4 };
const settingsOf = (tenant: string) => ({ weight: WEIGHTS[tenant], cap: 30_000 });

/** Each tenant's part of the runners' time, with all of them always backlogged. */
function shares(runners: number, jobMs: Record<string, number>, passMs: number, seconds: number) {
  const [callMs, to] = [0.4 * passMs, seconds * 1000];
  const used = { a: 0, b: 0, c: 0 };
  const tickets = { a: [], b: [], c: [] };
  const ready = [];
  const agenda = [];
  let [now, idle, made, rung, passing] = [0, runners, 0, false, false];
  let ledger = emptyLedger(0);
  let bell = Object.keys(WEIGHTS).map((tenant) => `queued ${tenant}`);

  const after = (ms: number, act: () => void) =>
    agenda.splice(agenda.findLastIndex(({ at }) => at <= now + ms) + 1, 0, { at: now + ms, act });

  function front(tenant: string, limit: number) {
    while (tickets[tenant].length < limit) {
      tickets[tenant].push({ tenant, job: `job${made++}`, epoch: 1, priority: 0, queuedAt: 0, spill: false });
    }
    return { tickets: tickets[tenant].slice(0, limit), more: true };
  }

  function pass() {
    const taken = bell;
    [bell, rung, passing] = [[], false, true];
    const news = {
      count: (kind, about) => taken.filter((item) => item === `${kind} ${about}`).length,
      subjects: (kind) => taken.filter((item) => item.startsWith(kind)).map((item) => item.split(' ')[1]),
    };
    const input = {
      ledger: fold(ledger, news, settingsOf, now),
      settingsOf,
      fronts: new Map(),
      claimed: [],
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
      passing = false;
      poll();
      if (rung) pass();
    });
  }

  function poll() {
    for (; idle > 0 && ready.length > 0; idle--) after(callMs, claim.bind(null, ready.shift()));
  }

  function claim({ id, ticket, madeAt }) {
    const place = tickets[ticket.tenant].indexOf(ticket);
    const stands = place >= 0 && (now - madeAt < FIRM_MS || ledger.offers.some((offer) => offer.id === id));
    const ms = stands ? jobMs[ticket.tenant] * (0.5 + shardOf(ticket.job, 1000) / 1000) + callMs : 0;
    if (stands) tickets[ticket.tenant].splice(place, 1);
    used[ticket.tenant] += Math.max(0, Math.min(ms, to - now));
    after(ms, () => {
      if (stands) bell.push(`ended ${ticket.tenant}`);
      idle++;
      poll();
    });
    bell.push(`${stands ? 'started' : 'refused'} ${id}`);
    rung = true;
    if (!passing) pass();
  }

  for (pass(); now < to; ) {
    const next = agenda.shift();
    now = next.at;
    next.act();
  }
  const total = used.a + used.b + used.c;
  return {
    busy: total / runners / to,
    error: Math.max(...Object.keys(used).map((t) => Math.abs(used[t] / total - WEIGHTS[t] / 7))),
  };
}

const ORDERS = [
  { a: 15_000, b: 1500, c: 150 },
  { a: 150, b: 1500, c: 15_000 },
  { a: 1500, b: 15_000, c: 150 },
];

test.each([
  [3, 100],
  [12, 20],
  [12, 400],
  [32, 100],
])(
  '%i runners are shared 1:2:4 by time, with jobs a hundredfold apart and passes of %i ms',
  (runners, passMs) => {
    for (const jobMs of ORDERS)
      expect(shares(runners, jobMs, passMs, 2000 / runners).error).toBeLessThan(0.03);
  },
);

test('jobs of ten seconds have their share beside jobs of ten minutes', () => {
  expect(shares(12, { a: 600_000, b: 600_000, c: 10_000 }, 100, 12_000).error).toBeLessThan(0.01);
});

test('slow passes widen the window, so that runners do not idle', () => {
  expect(shares(100, { a: 3000, b: 3000, c: 3000 }, 400, 180).busy).toBeGreaterThan(0.9);
});

test('a ticket whose claim has just been heard of is not offered again, and those behind it are read', () => {
  const tickets = Array.from({ length: 9 }, (_, n) => ({
    tenant: 'a',
    job: `job${n}`,
    epoch: 1,
    priority: 0,
    queuedAt: 0,
    spill: false,
  }));
  const settingsOf = () => ({ weight: 1, cap: 100 });
  const news = { count: () => 0, subjects: () => ['a'] };
  const ledger = fold(emptyLedger(0), news, settingsOf, 0);
  const input = {
    ledger,
    settingsOf,
    fronts: new Map(),
    claimed: tickets.slice(0, 5),
    spillAfterMs: 0,
    idleMs: 1e9,
  };
  let choice = chooseWindow(input);
  for (; choice.kind === 'read'; choice = chooseWindow(input))
    input.fronts.set('a', { tickets: tickets.slice(0, choice.limits.get('a')), more: true });
  expect(choice.send.map(({ ticket }) => ticket.job)).toEqual(['job5', 'job6']);
});
