import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { immutable } from '../../cells/platform/cached.ts';

function cellWithClock() {
  const clock = { at: 0, now: () => clock.at };
  return { config: {}, clock, settings: { removalQuietMs: 1000 } };
}

test('what never changes is read once, until it is too old, and "none" is read again', async () => {
  const cell = cellWithClock();
  const reads = [];
  const read = immutable(async (_, key) => {
    reads.push(key);
    return key === 'none' ? undefined : { key };
  });
  for (const at of [0, 999, 1000]) {
    cell.clock.at = at;
    expect([await read(cell, 'some'), await read(cell, 'none')]).toEqual([{ key: 'some' }, undefined]);
  }
  expect(reads).toEqual(['some', 'none', 'none', 'some', 'none']);
});

test('what is too old to be used is let go, although there is room', async () => {
  setFlagsFromString('--expose-gc');
  const cell = cellWithClock();
  const read = immutable(async (_, key) => ({ key }));
  const held = [];
  for (const at of [0, 500, 1200]) {
    cell.clock.at = at;
    held.push(new WeakRef(await read(cell, String(at))));
  }
  await new Promise(setImmediate);
  runInNewContext('gc')();
  expect(held.map((each) => each.deref()?.key)).toEqual([undefined, '500', '1200']);
  expect(await read(cell, '500')).toBe(held[1].deref());
});
