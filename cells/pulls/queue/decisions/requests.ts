/** What people ask of a queue. Each leaves alone a queue that shows its effect already. Pure. */
import { ApiError } from '../../../../protocol/core/errors.ts';
import { LIMITS } from '../../../../protocol/core/limits.ts';
import type { Pusher } from '../../../../protocol/git/refs.ts';
import { repaired, withNotices, withoutEntry } from './edits.ts';
import { type Entry, entriesThrough, landingGroup, type Queue, type Removal } from './queue.ts';

export type Request = Omit<Entry, 'id' | 'judged' | 'built'>;

export const NEW_PUSH: Removal = { reason: 'new-push', message: 'Its head changed after it was queued.' };

/** Asking again keeps an entry's place, unless it has become urgent. */
export function withRequest(queue: Queue, request: Request): Queue {
  const { number, head, urgent, enqueuedAt } = request;
  const known = queue.entries.find((entry) => entry.number === number);
  const hasMerged = queue.ended.some((ended) => ended.number === number && ended.reason === 'merged');
  if (hasMerged || (known && isLanding(queue, known))) return queue;
  if (known?.head.sha === head.sha) {
    if (known.urgent || !urgent) return queue;
    return placed(
      { ...queue, entries: queue.entries.filter((entry) => entry !== known) },
      { ...known, urgent },
    );
  }

  const others = known ? withoutEntry(queue, known, NEW_PUSH, enqueuedAt) : queue;
  if (others.entries.length >= LIMITS.mergeQueueEntries) {
    const message = `the merge queue of ${queue.branch} is full, with ${LIMITS.mergeQueueEntries} pull requests`;
    throw new ApiError('too-large', message);
  }
  const entry = { ...request, id: others.serial + 1 };
  return placed(withNotices(others, [{ kind: 'enqueued', entry }]), entry);
}

/** An urgent entry goes behind those that were urgent before it, and those that are landing. */
function placed(queue: Queue, entry: Entry): Queue {
  const { entries } = queue;
  const place = entry.urgent
    ? entries.findLastIndex((other) => other.urgent || isLanding(queue, other)) + 1
    : entries.length;
  const why = `#${entry.number} went ahead in the merge queue`;
  return repaired({ ...queue, entries: entries.toSpliced(place, 0, entry) }, why);
}

export function withoutRequest(queue: Queue, number: number, by: Pusher, now: number): Queue {
  const entry = queue.entries.find((entry) => entry.number === number);
  if (!entry) return queue;
  if (isLanding(queue, entry))
    throw new ApiError('conflict', `#${number} has passed, and is being merged now`);
  return withoutEntry(
    queue,
    entry,
    { reason: 'requested', message: `${by.login} took it out of the queue.` },
    now,
    by,
  );
}

function isLanding(queue: Queue, entry: Entry): boolean {
  return queue.landing !== undefined && entriesThrough(queue, landingGroup(queue)).includes(entry);
}
