import { describe, expect, test } from 'vitest';
import { Draft } from '../../cells/ci/runs/draft.ts';
import { HookSettings } from '../../cells/platform/config/webhooks.ts';
import { CLOSED, observed, paceOf } from '../../cells/webhooks/breaker.ts';
import { attempted, redelivered, viewOf } from '../../cells/webhooks/delivery.ts';
import { destinationOf } from '../../cells/webhooks/destination.ts';

const settings = HookSettings.parse({});
const HOUR = 3600_000;

describe('the breaker', () => {
  const after = (breaker, results: string, now = 0, probe = false) =>
    [...results].reduce(
      (was, mark) => observed(was, { healthy: mark === '+', probe, now }, settings),
      breaker,
    );
  const open = after(CLOSED, '-----');
  const ramping = after(open, '+', 10_000, true);

  test('opens on five failures in a row, and lets one probe through once it has waited', () => {
    expect(after(CLOSED, '----+----').state).toBe('closed');
    expect([9999, 10_000].map((now) => paceOf(open, now, settings).width)).toEqual([0, 1]);
  });

  test('is not moved by what was in flight when it opened', () => {
    expect(after(open, '--+')).toBe(open);
  });

  test('waits twice as long after each failed probe, up to five minutes', () => {
    const waits = ['-', '--', '----', '-'.repeat(2000)].map((probes) => after(open, probes, 0, true).probeAt);
    expect(waits).toEqual([20_000, 40_000, 160_000, 300_000]);
  });

  test('ramps from one request a second to four at once', () => {
    const paces = [0, 20, 40, 60].map((seconds) => paceOf(ramping, 10_000 + seconds * 1000, settings));
    expect(paces.map(({ width, gapMs }) => [width, Math.round(gapMs)])).toEqual([
      [1, 1000],
      [2, 444],
      [3, 111],
      [4, 0],
    ]);
  });

  test('opens again sooner and for longer during the ramp, and forgets once that is over', () => {
    expect(after(ramping, '--', 20_000)).toMatchObject({ state: 'open', probeAt: 40_000 });
    expect(after(ramping, '--', 70_000).state).toBe('closed');
    expect(after(ramping, '-----', 70_000)).toMatchObject({ state: 'open', probeAt: 80_000 });
  });
});

describe('a delivery', () => {
  const fresh = {
    ...{ id: crypto.randomUUID(), event: 'push', repository: 'acme/app', state: 'pending', attempts: [] },
    ...{ createdAt: 0, nextAt: 0, staleAt: 24 * HOUR, turn: 1, failures: 0 },
  };
  const attempt = (delivery, status: number, rest = {}) => ({
    ...{ turn: delivery.turn, at: delivery.nextAt, endedAt: delivery.nextAt, jitter: 1 },
    outcome: { kind: 'answered', status, response: '', ...rest },
  });
  const tried = (delivery, status: number, rest?) =>
    attempted(delivery, attempt(delivery, status, rest), settings);

  test.each([
    ['delivered', [200, 204]],
    ['failed', [301, 400, 401, 404]],
    ['pending', [408, 429, 500, 503]],
  ])('is %s after %j', (state, statuses) => {
    for (const status of statuses) expect(tried(fresh, status).state).toBe(state);
  });

  test('backs off from ten seconds to an hour until it expires, and keeps its last attempts', () => {
    const waits = [];
    let delivery = fresh;
    while (viewOf(delivery, delivery.nextAt).state === 'pending') {
      const next = tried(delivery, 500);
      waits.push(next.nextAt - delivery.nextAt);
      delivery = next;
    }
    expect([...waits.slice(0, 3), Math.max(...waits)]).toEqual([10_000, 20_000, 40_000, HOUR]);
    expect(viewOf(delivery, 24 * HOUR)).toMatchObject({
      state: 'expired',
      nextAt: undefined,
      attempts: { length: 20 },
    });
  });

  test.each([
    ['120', 120_000],
    [new Date(300_000).toUTCString(), 300_000],
    ['1', 10_000],
    ['9'.repeat(400), HOUR],
    ['soon', 10_000],
  ])('heeds Retry-After within bounds (%#)', (retryAfter, nextAt) => {
    expect(tried(fresh, 429, { retryAfter }).nextAt).toBe(nextAt);
  });

  test('takes one attempt once, although its write is repeated', () => {
    const once = tried(fresh, 500);
    expect(attempted(once, attempt(fresh, 500), settings)).toBe(once);
  });

  test('that is redelivered during an attempt is still sent again', () => {
    const next = attempted(redelivered(fresh, 5, settings), attempt(fresh, 200), settings);
    expect(next).toMatchObject({ state: 'pending', attempts: [{ status: 200 }], staleAt: 5 + 24 * HOUR });
  });
});

test('a host is one destination however it is spelt', () => {
  const urls = [
    'https://a.example/x',
    'https://A.example.:443/y',
    'https://a.example:8443/x',
    'https://b.example/x',
  ];
  expect(urls.map(destinationOf).map((id, _, all) => all.indexOf(id))).toEqual([0, 0, 2, 3]);
});

describe('what a run announces', () => {
  const node = (number: number, parent: number, legs: object[], call = false) => ({
    ...{ number, legs, call, parent: { node: parent, leg: 0 } },
  });
  const nodes = [
    { number: 0, call: true, legs: [{ state: 'done' }] },
    node(1, 0, [{ state: 'done' }, { state: 'done', attempt: 1 }, { state: 'held' }]),
    node(2, 0, [{ state: 'done' }], true),
    node(3, 2, [{ state: 'done', told: 'queued' }]),
    node(4, 0, [{ state: 'done' }], true),
  ];
  function told(audience) {
    const draft = new Draft({ nodes, audience, debts: [], nextDebt: 1 }, { by: 'me', now: 0, followUpMs: 1 });
    draft.announce();
    draft.announce();
    return draft.run.debts.map(({ errand }) => `${errand.node}-${errand.leg} ${errand.action}`);
  }

  test('each change once and in order, without kept jobs, and a call only if it had no jobs', () => {
    expect(told({ run: ['hooks'], job: ['checks'] })).toEqual([
      ...['0-0 requested', '1-0 completed', '3-0 completed', '4-0 completed', '0-0 completed'],
    ]);
  });

  test('only what somebody listens to', () => {
    expect(told({ run: ['hooks'], job: [] })).toEqual(['0-0 requested', '0-0 completed']);
    expect(told(undefined)).toEqual([]);
  });
});
