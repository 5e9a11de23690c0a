/** What becomes of a queue, given what has happened outside it. Pure. */
import { isEqual, takeWhile } from 'es-toolkit';
import { MINUTE_MS } from '../../../../protocol/core/time.ts';
import { concludeBaseTest, forgetBrokenBase, removeCause, removeObstructed } from './blame.ts';
import { repaired, withGroup, withNotices, withoutEntry, withoutGroups } from './edits.ts';
import type { Facts } from './facts.ts';
import { beginLanding, settleLanding } from './landing.ts';
import { type Group, landingGroup, type Queue, type QueueSettings, type Removal, refOf } from './queue.ts';
import { NEW_PUSH } from './requests.ts';

/** How long the instance that stored a group has to push its branch, before it is taken to have crashed. */
const PUSH_MS = MINUTE_MS;
const DURATIONS_KEPT = 9;

type Rule = (queue: Queue, facts: Facts, settings: QueueSettings) => Queue;

const RULES: Rule[] = [
  followBase,
  removeUnfit,
  forgetBrokenBase,
  discardOutdated,
  recordResults,
  concludeBaseTest,
  discardBehindFailure,
  removeObstructed,
  removeCause,
  landPassed,
];

export function decide(queue: Queue, facts: Facts, settings: QueueSettings): Queue {
  const landing = landingGroup(queue);
  if (landing) return settleLanding(queue, landing, facts);
  return RULES.reduce((next, rule) => rule(next, facts, settings), queue);
}

/** A push may have broken the base for the entries that had passed their own checks before it. */
function followBase(queue: Queue, { refs }: Facts): Queue {
  const base = refs.get(refOf(queue));
  if (queue.entries.length === 0) return { ...queue, baseHealth: undefined };
  if (base === queue.base) return queue;
  const baseHealth = queue.entries.some(({ built }) => built) ? ({ state: 'doubted' } as const) : undefined;
  return repaired({ ...queue, base, baseHealth }, `${queue.branch} was pushed to`);
}

function removeUnfit(queue: Queue, { refs, verdicts, now }: Facts): Queue {
  const entries = queue.entries.map((entry) => {
    const verdict = verdicts.get(entry.id);
    return verdict && 'version' in verdict ? { ...entry, judged: verdict.version } : entry;
  });
  return entries.reduce(
    (next: Queue, entry) => {
      const verdict = verdicts.get(entry.id);
      if (verdict && 'removal' in verdict) return withoutEntry(next, entry, verdict.removal, now);
      return refs.get(entry.head.ref) === entry.head.sha ? next : withoutEntry(next, entry, NEW_PUSH, now);
    },
    { ...queue, entries },
  );
}

/** After a move, the new cell cannot see the old one's runs. And a failure may be of a check that no longer counts. */
function discardOutdated(queue: Queue, { refs, cell, checks, now }: Facts): Queue {
  const isOutdated = (group: Group) => {
    if (group.cell !== cell || (group.failure && !isEqual(checks, queue.checks))) return true;
    const isBeingPushed = group.startedAt === undefined && now < group.createdAt + PUSH_MS;
    return refs.get(refOf(group)) !== group.sha && !isBeingPushed;
  };
  return withoutGroups({ ...queue, checks }, isOutdated, 'its merge group is being made anew');
}

function recordResults(queue: Queue, facts: Facts, settings: QueueSettings): Queue {
  return queue.groups.reduce((next, group) => recordResult(next, group, facts, settings), queue);
}

function recordResult(
  queue: Queue,
  group: Group,
  { results, now }: Facts,
  { timeoutMs }: QueueSettings,
): Queue {
  const result = results.get(group.branch);
  if (!result || group.failure) return queue;
  if (result.state === 'failed') return failed(queue, group, result.removal);
  if (group.startedAt === undefined) return started(queue, group, now);
  if (result.state === 'passed') {
    if (group.passedAt !== undefined) return queue;
    const durations = [now - group.startedAt, ...queue.durations].slice(0, DURATIONS_KEPT);
    return withGroup({ ...queue, durations }, { ...group, passedAt: now });
  }
  if (now < group.startedAt + timeoutMs) return withGroup(queue, { ...group, passedAt: undefined });
  const message = `Its checks did not end within ${Math.ceil(timeoutMs / MINUTE_MS)} min.`;
  return failed(queue, group, { reason: 'timed-out', message });
}

/** One that stands on a failure is about to be discarded, and needs no run. */
function started(queue: Queue, waiting: Group, now: number): Queue {
  if (takeWhile(queue.groups, (other) => other !== waiting).some(({ failure }) => failure)) return queue;
  const group = { ...waiting, startedAt: now };
  return withNotices(withGroup(queue, group), [{ kind: 'checks-requested', group }]);
}

function failed(queue: Queue, group: Group, failure: Removal): Queue {
  const next = withGroup(queue, { ...group, failure, passedAt: undefined });
  if (group.startedAt === undefined) return next;
  return withNotices(next, [{ kind: 'runs-unwanted', group, why: 'its merge group has failed' }]);
}

/** They hold whatever has caused it. */
function discardBehindFailure(queue: Queue): Queue {
  const first = queue.groups.findIndex(({ failure }) => failure);
  const behind = first < 0 ? [] : queue.groups.slice(first + 1);
  return withoutGroups(queue, (group) => behind.includes(group), 'a merge group ahead of it has failed');
}

/** In order, so that an entry whose own run fails never lands because a later run was quicker. */
function landPassed(queue: Queue): Queue {
  const furthest = takeWhile(queue.groups, ({ passedAt }) => passedAt !== undefined).at(-1);
  return furthest ? beginLanding(queue, furthest) : queue;
}
