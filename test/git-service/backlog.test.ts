import { expect, test } from 'vitest';
import { Backlog } from '../../services/git/workers/backlog.ts';

test('what comes for a subject while it is handled waits, and is handled together', () => {
  const backlog = new Backlog(4);
  backlog.add('acme', 'app', 1);
  const first = backlog.start();
  for (const item of [2, 3]) backlog.add('acme', 'app', item);
  expect(backlog.start()).toBeUndefined();
  backlog.end(first);
  expect(backlog.start().items).toEqual([2, 3]);
});

test("a tenant's flood takes half of the places, and the tenants take turns at the others", () => {
  const backlog = new Backlog(4);
  for (let n = 0; n < 100; n++) backlog.add('flood', `app-${n}`, n);
  expect([backlog.start(), backlog.start(), backlog.start()].map((turn) => turn?.tenant)).toEqual([
    'flood',
    'flood',
    undefined,
  ]);
  for (const subject of ['a1', 'a2', 'b1', 'c1']) backlog.add(subject[0], subject, 0);
  expect([backlog.start(), backlog.start(), backlog.start()].map((turn) => turn?.tenant)).toEqual([
    'a',
    'b',
    undefined,
  ]);
});

test('three tenants whose work is slow leave room for a fourth, if their share is small', () => {
  const backlog = new Backlog(8, 2);
  for (const tenant of ['a', 'b', 'c']) for (const subject of '1234') backlog.add(tenant, subject, 0);
  while (backlog.start());
  backlog.add('d', '1', 0);
  expect(backlog.start()?.tenant).toBe('d');
});
