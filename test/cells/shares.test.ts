import { expect, test } from 'vitest';
import { fold } from '../../cells/ci/scheduler/accounting.ts';
import { emptyLedger } from '../../cells/ci/scheduler/ledger.ts';
import { chooseWindow } from '../../cells/ci/scheduler/window.ts';
import { runModel } from './pool-model.ts';

/** Weights 1:2:4, all always backlogged. */
function shares(runners: number, { a, b, c }: Record<string, number>, passMs: number, seconds: number) {
  const tenants = { a: { weight: 1, jobMs: a }, b: { weight: 2, jobMs: b }, c: { weight: 4, jobMs: c } };
  return runModel({ runners, tenants, passMs, seconds });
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

test.each([
  [10, 0],
  [10, 0.03],
  [30, 0.03],
  [100, 0.5],
])(
  'weights of 3:1 hold beside a tenant that sends one job at a time, with passes of %i ms and a spread of %f',
  (passMs, spread) => {
    for (const third of [
      { jobMs: 1000, pauseMs: 0 },
      { jobMs: 50, pauseMs: 500 },
    ]) {
      const tenants = {
        a: { weight: 3, jobMs: 1000 },
        b: { weight: 1, jobMs: 1000 },
        c: { weight: 1, ...third },
      };
      const { error, meanWaitMs } = runModel({ runners: 8, tenants, passMs, spread, seconds: 90 });
      expect(error).toBeLessThan(0.01);
      expect(meanWaitMs).toBeLessThan(2000);
    }
  },
);

test('a job is counted as running although its offer was withdrawn during the claim', () => {
  const news = {
    count: (kind) => (kind === 'leased' ? 1 : 0),
    subjects: (kind) => (kind === 'leased' ? ['a'] : []),
  };
  const ledger = fold(emptyLedger(0), news, () => ({ weight: 1, cap: 100 }), 0);
  expect(ledger).toMatchObject({ offers: [], started: 1, lanes: [{ tenant: 'a', running: 1 }] });
});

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
  const news = { count: () => 0, subjects: (kind) => (kind === 'queued' ? ['a'] : []) };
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
