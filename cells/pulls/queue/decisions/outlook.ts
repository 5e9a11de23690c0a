/** What each entry waits for, and when it should merge. Pure. */
import { median } from 'es-toolkit';
import type { MergeGroup, QueueEntry } from '../../../../protocol/pulls/merge-queue.ts';
import { awaitingBaseTest } from './blame.ts';
import {
  batchOf,
  type Entry,
  entriesThrough,
  type Group,
  isHeld,
  type Queue,
  type QueueSettings,
} from './queue.ts';

/** The run that it spoils, in part, and the one that finds it. */
const RUNS_LOST_TO_A_FAILURE = 1.5;
const NAMES_SHOWN = 3;

export interface Sight {
  now: number;
  /** By the branch of a group. */
  checks: ReadonlyMap<string, MergeGroup['checks']>;
  /** How long a run is taken to last until one of the queue's own has passed. */
  guessedRunMs?: number;
}

export function outlookOf(queue: Queue, sight: Sight, settings: QueueSettings): QueueEntry[] {
  const runMs = queue.durations.length > 0 ? median(queue.durations) : sight.guessedRunMs;
  const estimates = runMs === undefined ? [] : estimatesOf(queue, runMs, sight.now, settings);
  const reaches = queue.groups.map((group) => entriesThrough(queue, group).length);
  return queue.entries.map((entry, n) => {
    const { number, title, author, head, urgent, enqueuedAt } = entry;
    const group = entry.built?.commit ? queue.groups[reaches.findIndex((reach) => n < reach)] : undefined;
    const shown = group && {
      branch: group.branch,
      sha: group.sha,
      numbers: batchOf(queue, group).map(({ number }) => number),
      startedAt: group.startedAt ?? group.createdAt,
      checks: sight.checks.get(group.branch) ?? [],
    };
    return {
      number,
      title,
      author,
      sha: head.sha,
      place: n + 1,
      urgent,
      enqueuedAt,
      ...(group && shown ? standingIn(queue, group, shown) : standingOutside(queue, entry, settings)),
      estimatedAt: entry.built?.obstacle ? undefined : estimates[n],
      group: shown,
    };
  });
}

type Standing = Pick<QueueEntry, 'state' | 'waitsFor'>;

function standingIn(queue: Queue, group: Group, { checks, numbers }: MergeGroup): Standing {
  if (group.failure) {
    const what = awaitingBaseTest(queue)
      ? `the run that will show whether ${queue.branch} fails without it`
      : 'the runs that will show which entry is the cause';
    return { state: 'isolating', waitsFor: `Its run failed, and it waits for ${what}.` };
  }
  if (group.passedAt !== undefined) {
    const isFirst = queue.landing !== undefined || queue.groups[0] === group;
    return {
      state: 'passed',
      waitsFor: isFirst ? 'It is being merged.' : 'It has passed, and waits for the entries ahead of it.',
    };
  }
  const unfinished = checks.filter(({ state }) => state !== 'passed').map(({ name }) => `"${name}"`);
  const what = unfinished.length > 0 ? listed(unfinished) : 'its checks';
  const shared =
    numbers.length > 1 ? `, in one run for ${listed(numbers.map((number) => `#${number}`))}` : '';
  return { state: 'testing', waitsFor: `It waits for ${what}${shared}.` };
}

function standingOutside(queue: Queue, entry: Entry, { runs }: QueueSettings): Standing {
  const waiting = (waitsFor: string): Standing => ({ state: 'waiting', waitsFor });
  const obstacle = entry.built?.obstacle?.message;
  if (isHeld(entry)) return waiting(`It waits for its base to be repaired, since ${obstacle}`);
  if (obstacle)
    return waiting(`It does not merge with the entries ahead of it, and leaves if they land. ${obstacle}`);
  if (queue.groups.some(({ failure }) => failure))
    return waiting('It waits until the cause of a failure ahead of it is found.');
  if (queue.groups.length >= runs) return waiting(`It waits for a free run: the queue has ${runs} at once.`);
  return waiting('It waits to be merged with the base and the entries ahead of it.');
}

function listed(names: string[]): string {
  const rest = names.length - NAMES_SHOWN;
  return new Intl.ListFormat('en-GB').format(
    rest > 0 ? [...names.slice(0, NAMES_SHOWN), `${rest} more`] : names,
  );
}

/** As if every run took `runMs`, and the entries ahead failed as often as those before them did. */
function estimatesOf(queue: Queue, runMs: number, now: number, { runs, batchSize }: QueueSettings): number[] {
  const landsAt: number[] = [];
  const freeAt: number[] = [];
  let latest = now;
  const land = (count: number, endsAt: number) => {
    latest = Math.max(latest, endsAt);
    landsAt.push(...Array.from({ length: count }, () => latest));
    freeAt.push(latest);
  };
  for (const group of queue.groups) {
    const endsAt = group.passedAt ?? (group.failure ? now : (group.startedAt ?? now)) + runMs;
    land(entriesThrough(queue, group).length - landsAt.length, endsAt);
  }
  if (queue.groups.some(({ failure }) => failure))
    freeAt.splice(0, Infinity, ...Array.from({ length: runs }, () => latest));
  while (freeAt.length < runs) freeAt.unshift(now);
  while (landsAt.length < queue.entries.length) land(batchSize, (freeAt.shift() ?? now) + runMs);

  const failures = queue.ended.filter(
    ({ reason }) => reason === 'checks-failed' || reason === 'timed-out',
  ).length;
  const merges = queue.ended.filter(({ reason }) => reason === 'merged').length;
  // A round's worth of entries that passed is assumed, so that one early failure is not taken for the rule.
  const lossMs = (failures / (failures + merges + runs * batchSize)) * RUNS_LOST_TO_A_FAILURE * runMs;
  return landsAt.map((at, ahead) => Math.round(at + ahead * lossMs));
}
