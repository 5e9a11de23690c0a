/**
 * Who pays for a failure or a conflict. A base that is broken would fail every entry in turn, so when there is cause to
 * doubt it, it is tested alone before an entry is removed. Pure.
 */
import { isEqual } from 'es-toolkit';
import { repaired, withoutEntry, withoutGroups } from './edits.ts';
import type { Facts } from './facts.ts';
import {
  batchOf,
  type Entry,
  isHeld,
  type Queue,
  type QueueSettings,
  type Removal,
  testsBaseAlone,
} from './queue.ts';

/**
 * An entry is blamed only once nothing but the base is ahead of it, and it has no run to share. Until then the cause
 * of a failure may be another entry, which may yet leave.
 */
function suspectIn(queue: Queue): { entry: Entry; failure: Removal } | undefined {
  const first = queue.groups.find((group) => !testsBaseAlone(group));
  if (!first?.failure) return undefined;
  const [entry, ...others] = batchOf(queue, first);
  return entry && others.length === 0 ? { entry, failure: first.failure } : undefined;
}

/** The entry that has failed, if it must wait for a test of the base alone. */
export function awaitingBaseTest(queue: Queue): Entry | undefined {
  const suspect = queue.baseHealth?.state === 'doubted' ? suspectIn(queue) : undefined;
  return suspect?.failure.reason === 'checks-failed' ? suspect.entry : undefined;
}

/** Only a failed check shows the base to be broken. It may well lack a workflow that the entry brings. */
export function concludeBaseTest(queue: Queue, { now }: Facts): Queue {
  const test = queue.groups.find(testsBaseAlone);
  if (!test) return queue;
  const rest = withoutGroups(queue, testsBaseAlone, `${queue.branch} no longer needs testing alone`);
  if (!awaitingBaseTest(queue)) return rest;
  if (test.failure?.reason === 'checks-failed')
    return { ...rest, baseHealth: { state: 'broken', since: now, failure: test.failure } };
  return test.failure || test.passedAt !== undefined ? { ...rest, baseHealth: undefined } : queue;
}

/** The check that it failed may no longer count. */
export function forgetBrokenBase(queue: Queue, { checks }: Facts): Queue {
  if (queue.baseHealth?.state !== 'broken' || isEqual(checks, queue.checks)) return queue;
  const entries = queue.entries.map((entry) => (isHeld(entry) ? { ...entry, built: undefined } : entry));
  return repaired(
    { ...queue, entries, baseHealth: { state: 'doubted' } },
    'the required checks have changed',
  );
}

/** Those that nothing but the base is ahead of: they do not merge with it, or have waited too long for its repair. */
export function removeObstructed(queue: Queue, { now }: Facts, { timeoutMs }: QueueSettings): Queue {
  const mayWait = queue.baseHealth?.state === 'broken' && now < queue.baseHealth.since + timeoutMs;
  let next = queue;
  for (const entry of queue.entries) {
    if (!entry.built?.obstacle) break;
    if (!(isHeld(entry) && mayWait)) next = withoutEntry(next, entry, entry.built.obstacle, now);
  }
  return next;
}

export function removeCause(queue: Queue, { now }: Facts): Queue {
  const suspect = suspectIn(queue);
  if (!suspect || awaitingBaseTest(queue)) return queue;
  const { entry, failure } = suspect;
  if (queue.baseHealth?.state === 'broken' && failure.reason === 'checks-failed')
    return withHeld(queue, entry, queue.baseHealth.failure);
  // If the next entry fails as well, something that is in no commit may have broken the base.
  return withoutEntry(
    { ...queue, baseHealth: queue.baseHealth ?? { state: 'doubted' } },
    entry,
    failure,
    now,
  );
}

/** It keeps its place and is passed over, since one behind it may repair the base. */
function withHeld(queue: Queue, held: Entry, { message, url }: Removal): Queue {
  const obstacle: Removal = {
    reason: 'base-broken',
    message: `${queue.branch} fails its checks without it. ${message}`,
    url,
  };
  const entries = queue.entries.map((entry) =>
    entry === held && entry.built ? { ...entry, built: { onto: entry.built.onto, obstacle } } : entry,
  );
  const why = `${queue.branch} is broken`;
  return repaired(
    withoutGroups({ ...queue, entries }, () => true, why),
    why,
  );
}
