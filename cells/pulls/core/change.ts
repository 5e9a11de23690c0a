/** Every write of a pull request. */
import { isDeepStrictEqual } from 'node:util';
import { deflateRawSync } from 'node:zlib';
import { omit } from 'es-toolkit';
import { ApiError } from '../../../protocol/core/errors.ts';
import { LIMITS } from '../../../protocol/core/limits.ts';
import { SECOND_MS } from '../../../protocol/core/time.ts';
import { type Pusher, WAGGLE } from '../../../protocol/git/refs.ts';
import type { Cell } from '../../platform/cell.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { nextId } from '../../repositories/hosted/keys.ts';
import { changeGitItem } from '../../tenancy/git-writes.ts';
import { type Effects, effectsOf } from './differences.ts';
import { type Entry, takeIds } from './entry.ts';
import { listLabels } from './labels.ts';
import { claimedBy, claimPair, PullExists } from './open-pulls.ts';
import { linksOf, precedesTestMerge, sendOutbox } from './outbox.ts';
import type { Pull } from './pull.ts';
import { noPull, type Owed, PULL, type PullRecord, pullKey } from './record.ts';

/** An item holds 400 KB. */
const PACKED_BYTES = 380_000;
const RECENT_CHANGES = 16;
/** No change is refused for lack of room in the timeline, which ends here. */
const MOST_ENTRIES = 2 * LIMITS.pullEntries;

/**
 * `events` and `timeline` are only for what the pull request's own fields do not show, such as `enqueued`. Those of
 * its state, head, base, title, body, draft, labels and reviewers follow from the difference, and so do its times.
 */
export interface Change extends Partial<Effects> {
  pull: Pull;
  /** By default Waggle. */
  by?: Pusher;
  /** The comments and reviews that it writes, and those that it deletes. */
  entries?: Entry[];
  deleted?: Entry[];
}

export type NewPull = Pick<Pull, 'title' | 'author' | 'association' | 'head' | 'base'> &
  Partial<Pick<Pull, 'body' | 'draft' | 'labels' | 'reviewers' | 'lastPush'>>;

/** A test merge holds only for the base that it was made on, and is not kept current while its pull request is closed. */
function settled(before: Pull | undefined, after: Pull, now: number): Pull {
  const isOutdated =
    before?.testMerge === after.testMerge && after.state === 'open' && claimedBy(before) !== claimedBy(after);
  return {
    ...after,
    testMerge: isOutdated ? undefined : after.testMerge,
    autoMerge: after.state === 'open' ? after.autoMerge : undefined,
    closedAt: after.state === 'open' ? undefined : (after.closedAt ?? now),
  };
}

/** A pull request that follows its parent to the parent's base still has the same changes. */
function revised(before: Pull | undefined, after: Pull, now: number): Pull {
  if (!before) return after;
  const isRetargeted =
    before.base.branch !== after.base.branch && isDeepStrictEqual(before.landedParents, after.landedParents);
  return isRetargeted ? { ...after, retargetedAt: now } : after;
}

function wakes(before: Pull | undefined, after: Pull, { events }: Effects): boolean {
  const decisive = (pull?: Pull) => pull && [pull.state, pull.draft, pull.head.sha, pull.base.branch];
  return (
    !isDeepStrictEqual(decisive(before), decisive(after)) ||
    events.some(({ event, action }) => event === 'pull_request_review' || action === 'auto_merge_enabled')
  );
}

async function recordOf(
  cell: Cell,
  repository: RepositoryRecord,
  id: string,
  stored: PullRecord | undefined,
  { pull: wanted, by = WAGGLE, events = [], timeline = [], entries = [], deleted = [] }: Change,
): Promise<PullRecord> {
  const [now, before, version] = [cell.clock.now(), stored?.pull, (stored?.version ?? 0) + 1];
  const labels = isDeepStrictEqual(before?.labels ?? [], wanted.labels)
    ? []
    : await listLabels(cell, repository);
  const effects = effectsOf(linksOf(cell, repository), labels, before, wanted, { events, timeline });
  const isNews = effects.events.length + effects.timeline.length > 0;
  const updated = {
    ...settled(before, revised(before, wanted, now), now),
    updatedAt: isNews ? now : wanted.updatedAt,
  };
  const notes = wanted.conversation.entries < MOST_ENTRIES ? effects.timeline : [];
  const { pull, first } = takeIds(updated, notes.length);
  const noted = notes.map(
    ({ event, fields = {} }, n): Entry => ({
      type: 'event',
      id: first + n,
      author: by,
      createdAt: now,
      event,
      fields,
    }),
  );
  const owed: Owed = {
    id,
    version,
    by,
    dueAt: now + cell.settings.followUpMs,
    pull: omit(pull, ['body']),
    entries: [...entries, ...noted],
    deleted,
    events: effects.events,
    releases: before?.state === 'open' && claimedBy(before) !== claimedBy(pull),
    wakes: wakes(before, pull, effects),
  };
  const owes = isNews || entries.length + deleted.length > 0;
  return {
    pull,
    version,
    recent: [...(stored?.recent ?? []), id].slice(-RECENT_CHANGES),
    outbox: [...(stored?.outbox ?? []), ...(owes ? [owed] : [])],
  };
}

function requireRoom(record: PullRecord): void {
  if (record.pull.reviewers.length > LIMITS.pullReviewers)
    throw new ApiError('too-large', `a pull request may wait for ${LIMITS.pullReviewers} reviewers`);
  const fits = (value: PullRecord) => deflateRawSync(JSON.stringify(value)).length <= PACKED_BYTES;
  if (fits(record)) return;
  if (fits({ ...record, outbox: record.outbox.slice(-1) }))
    throw new ApiError('unavailable', 'this pull request is changing too fast. Try again', {
      retryAfterMs: SECOND_MS,
    });
  throw new ApiError(
    'too-large',
    `one change may take ${PACKED_BYTES} bytes, compressed, with the description`,
  );
}

async function write(
  cell: Cell,
  repository: RepositoryRecord,
  number: number,
  decide: (stored: Pull | undefined) => Promise<Change | undefined>,
): Promise<Pull> {
  const id = randomId(cell.random, 12);
  const record = await changeGitItem(cell, PULL, pullKey(repository, number), async (stored) => {
    const change = stored?.recent.includes(id) ? undefined : await decide(stored?.pull);
    if (!change) return stored;
    const next = await recordOf(cell, repository, id, stored, change);
    requireRoom(next);
    if (stored && next.pull.state === 'open' && claimedBy(next.pull) !== claimedBy(stored.pull))
      await claimPair(cell, repository, next.pull, { number, version: next.version });
    return next;
  });
  if (!record) return noPull(number);
  if (record.recent.includes(id)) {
    // Other writers send their own, but this change may be the one that their events have waited for.
    const outbox = record.outbox.filter((owed) => owed.id === id || precedesTestMerge(owed));
    // The change is made, and a caller who was told otherwise would make it again. The sweeper finishes what fails here.
    await sendOutbox(cell, repository, { ...record, outbox }).catch((error: unknown) =>
      cell.log.warn("a pull request's outbox was left to the sweeper", {
        repository: repository.id,
        number,
        error,
      }),
    );
  }
  return record.pull;
}

/** Throws `PullExists` if one is open for this head and base. */
export async function openPull(cell: Cell, repository: RepositoryRecord, given: NewPull): Promise<Pull> {
  const [number, now] = [await claimPair(cell, repository, given), cell.clock.now()];
  const { body = '', draft = false, labels = [], reviewers = [] } = given;
  const pull: Pull = {
    ...given,
    id: nextId(cell),
    repositoryId: repository.id,
    number,
    state: 'open',
    body,
    draft,
    labels,
    reviewers,
    createdAt: now,
    updatedAt: now,
    conversation: { entries: 0, comments: 0, reviewComments: 0, bytes: 0 },
  };
  return write(cell, repository, number, async (stored) => {
    if (stored) throw new PullExists(given, number);
    return { pull, by: given.author };
  });
}

/**
 * `decide` may be called more than once, and must not itself change this pull request. It returns nothing to leave it
 * alone. Throws `PullExists` if the change would make it the second open one for its head and base.
 */
export function changePull(
  cell: Cell,
  repository: RepositoryRecord,
  number: number,
  decide: (pull: Pull) => Change | undefined | Promise<Change | undefined>,
): Promise<Pull> {
  return write(cell, repository, number, async (stored) => decide(stored ?? noPull(number)));
}
