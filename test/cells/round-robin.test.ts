import { expect, test } from 'vitest';
import { afterRounds, type Contender, nextTurns, QUANTUM_MS } from '../../cells/ci/scheduler/round-robin.ts';

const lane = (tenant: string, rest: Partial<Contender> = {}): Contender => ({
  ...{
    tenant,
    weight: 1,
    deficit: QUANTUM_MS * (rest.weight ?? 1),
    running: 0,
    load: 0,
    offered: 0,
    wants: Infinity,
  },
  ...rest,
});
const tally = (turns: string[]) =>
  Object.fromEntries([...Map.groupBy(turns, String)].map(([k, v]) => [k, v.length]));

test('runners are shared in proportion to weight', () => {
  const lanes = [lane('a'), lane('b', { weight: 2 }), lane('c', { weight: 4 })];
  expect(tally(nextTurns(lanes, 70))).toEqual({ a: 10, b: 20, c: 40 });
});

test('a tenant that has its share running is passed over, whatever its deficit', () => {
  const lanes = [lane('hog', { load: 10 }), lane('other', { load: 2, deficit: -1e9 })];
  expect(nextTurns(lanes, 8)).toEqual(Array(8).fill('other'));
});

test('what one tenant cannot use goes to the others', () => {
  const lanes = [
    lane('small', { weight: 100, wants: 1 }),
    lane('capped', { wants: 0 }),
    lane('big', { load: 50 }),
  ];
  expect(nextTurns(lanes, 4)).toEqual(['small', 'big', 'big', 'big']);
  expect(nextTurns([lane('a', { wants: 2 })], 10)).toHaveLength(2);
});

test('one runner is shared by time, although jobs differ a hundredfold', () => {
  const tenants = [
    { ...lane('a'), ms: 300_000, used: 0 },
    { ...lane('b', { weight: 2 }), ms: 3000, used: 0 },
    { ...lane('c', { weight: 4 }), ms: 30_000, used: 0 },
  ];
  for (let start = 0; start < 20_000; start++) {
    const [turn] = nextTurns(tenants, 1);
    const [tenant] = tenants.splice(
      tenants.findIndex(({ tenant }) => tenant === turn),
      1,
    );
    tenants.push({ ...tenant, used: tenant.used + tenant.ms, deficit: tenant.deficit - tenant.ms });
    for (const [index, deficit] of afterRounds(tenants).entries()) tenants[index].deficit = deficit;
  }
  const total = tenants.reduce((sum, { used }) => sum + used, 0);
  for (const { used, weight } of tenants) expect(used / total).toBeCloseTo(weight / 7, 2);
});
