/** The steps that the queue's decisions are made of. Each keeps the chain whole, and notes what must follow it. Pure. */
import { takeWhile } from 'es-toolkit';
import type { Pusher } from '../../../../protocol/git/refs.ts';
import type { EndedEntry } from '../../../../protocol/pulls/merge-queue.ts';
import {
  type Entry,
  entriesThrough,
  type Group,
  hasCommit,
  type Notice,
  type Queue,
  type Removal,
  testsBaseAlone,
} from './queue.ts';

const ENDED_KEPT = 50;

export function withNotices(queue: Queue, notices: Notice[]): Queue {
  const added = notices.map((notice, n) => ({ serial: queue.serial + n + 1, notice }));
  return { ...queue, serial: queue.serial + added.length, outbox: [...queue.outbox, ...added] };
}

export function withEnded(
  queue: Queue,
  { number, title }: Entry,
  ending: Omit<EndedEntry, 'number' | 'title'>,
): Queue {
  return { ...queue, ended: [{ number, title, ...ending }, ...queue.ended].slice(0, ENDED_KEPT) };
}

export function withGroup(queue: Queue, changed: Group): Queue {
  return {
    ...queue,
    groups: queue.groups.map((group) => (group.branch === changed.branch ? changed : group)),
  };
}

export function withoutEntry(queue: Queue, entry: Entry, removal: Removal, now: number, by?: Pusher): Queue {
  const rest = { ...queue, entries: queue.entries.filter(({ id }) => id !== entry.id) };
  const told = withNotices(rest, [{ kind: 'removed', entry, removal, by }]);
  return repaired(
    withEnded(told, entry, { ...removal, endedAt: now }),
    `#${entry.number} left the merge queue`,
  );
}

/** `why` is what their cancelled runs will say. */
export function withoutGroups(queue: Queue, isDiscarded: (group: Group) => boolean, why: string): Queue {
  const groups = queue.groups.filter((group) => !isDiscarded(group));
  const notices = queue.groups.filter(isDiscarded).flatMap((group): Notice[] => {
    if (group.startedAt === undefined) return [];
    const reason = queue.entries.some(({ id }) => id === group.last) ? 'invalidated' : 'dequeued';
    const destroyed: Notice = { kind: 'destroyed', group, reason };
    return group.failure ? [destroyed] : [{ kind: 'runs-unwanted', group, why }, destroyed];
  });
  // Only a group's branch keeps the commits of the chain from being collected.
  const held = entriesThrough(queue, groups.at(-1)).length;
  const skipped = takeWhile(queue.entries.slice(held), (entry) => !hasCommit(entry)).length;
  return withNotices(builtUpTo({ ...queue, groups }, held + skipped), notices);
}

/** After the base has moved, or an entry has come or gone: drops all that no longer stands on what is ahead of it. */
export function repaired(queue: Queue, why: string): Queue {
  let tip = queue.base;
  const standing = takeWhile(queue.entries, ({ built }) => {
    if (!built || built.onto !== tip) return false;
    tip = built.commit ?? tip;
    return true;
  });
  const isFallen = (group: Group) =>
    testsBaseAlone(group) ? group.sha !== queue.base : !standing.some(({ id }) => id === group.last);
  return withoutGroups(builtUpTo(queue, standing.length), isFallen, why);
}

function builtUpTo(queue: Queue, count: number): Queue {
  const entries = queue.entries.map((entry, n) => {
    const { built, ...unbuilt } = entry;
    return built && n >= count ? unbuilt : entry;
  });
  return { ...queue, entries };
}
