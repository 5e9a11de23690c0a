/** Finds pull requests through the tenant's index, without reading those that are not wanted. */
import pMap from 'p-map';
import type { Pusher } from '../../protocol/git/refs.ts';
import { includesRole, type RepositoryRole } from '../../protocol/git/repositories.ts';
import type { Association } from '../../protocol/pulls/objects.ts';
import type { Member } from '../identity/callers.ts';
import type { Cell } from '../platform/cell.ts';
import { ownedEntries } from '../platform/owned.ts';
import { FAN_OUT } from '../platform/runtime/batches.ts';
import { hostedWithId, type RepositoryRecord } from '../repositories/hosted/catalog.ts';
import type { RepositoryKey } from '../repositories/hosted/keys.ts';
import { roleOn } from '../repositories/rights.ts';
import { EntryFacets, PULL_ENTRY } from './core/entries.ts';
import { hasContributed } from './core/merged.ts';
import { listOpenPulls } from './core/open-pulls.ts';
import { isSame, type Pull } from './core/pull.ts';
import { PULL, PullFacets, readPulls } from './core/record.ts';
import type { Participant } from './reviews/writing.ts';

const LOT = 1000;
/** Of each of the two lists of one person. */
const MOST_OWN = 100;

/** The facets of the items whose listing begins with `prefix`. The index lags, so they only nominate. */
async function* facetsBelow(
  cell: Cell,
  tenant: string,
  prefix: string,
  backwards: boolean,
): AsyncGenerator<unknown> {
  for (let after: string | undefined; ; ) {
    const entries = await ownedEntries(cell, tenant, { kind: prefix, after, backwards, limit: LOT });
    for (const { facets } of entries) if (facets) yield JSON.parse(facets);
    after = entries[LOT - 1]?.cursor;
    if (!after) return;
  }
}

async function* indexed(
  cell: Cell,
  tenant: string,
  below: string,
  newestFirst = true,
): AsyncGenerator<PullFacets> {
  for await (const facets of facetsBelow(cell, tenant, `${PULL.name}#${below}`, newestFirst))
    yield PullFacets.parse(facets);
}

/** Closed ones and merged ones, by their numbers. The last to close come first, whatever those are. */
async function* closedPulls(
  cell: Cell,
  repository: RepositoryKey,
  newestFirst: boolean,
): AsyncGenerator<PullFacets> {
  const { tenant, id } = repository;
  // The index may still have one as open that has just been closed, or as closed that has just been reopened.
  const nominated = await Array.fromAsync(indexed(cell, tenant, `open#${id}`), ({ number }) => number);
  const open = new Set((await listOpenPulls(cell, repository)).map(({ number }) => number));
  const justClosed = await readPulls(
    cell,
    repository,
    nominated.filter((number) => !open.has(number)),
  );
  yield* justClosed.filter(({ state }) => state !== 'open');
  const known = open.union(new Set(nominated));
  for await (const facets of indexed(cell, tenant, `closed#${id}`, newestFirst))
    if (!known.has(facets.number)) yield facets;
}

export interface Selection {
  state: 'open' | 'closed' | 'merged' | 'all';
  sort: 'created' | 'updated' | 'comments';
  descending: boolean;
  matches(pull: PullFacets): boolean;
}

const RANKS: Record<Selection['sort'], (pull: PullFacets) => number> = {
  created: ({ number }) => number,
  updated: ({ updatedAt }) => updatedAt,
  comments: ({ conversation }) => conversation.comments,
};

/** Those from position `start` up to `end`. `total` is absent where it would take more reading to count them. */
export async function selectPulls(
  cell: Cell,
  repository: RepositoryKey,
  { state, sort, descending, matches }: Selection,
  [start, end]: [number, number],
): Promise<{ pulls: Pull[]; total?: number }> {
  const open = state === 'open' || state === 'all' ? await listOpenPulls(cell, repository) : [];
  const closed: PullFacets[] = [];
  let isWhole = true;
  for await (const pull of state === 'open' ? [] : closedPulls(cell, repository, descending)) {
    if (matches(pull) && (state !== 'merged' || pull.merged)) closed.push(pull);
    isWhole = sort !== 'created' || closed.length <= end + LOT;
    if (!isWhole) break;
  }
  const order = (a: PullFacets, b: PullFacets) =>
    (RANKS[sort](a) - RANKS[sort](b) || a.number - b.number) * (descending ? -1 : 1);
  const numbers = [...new Set([...open.filter(matches), ...closed].sort(order).map(({ number }) => number))];
  const wanted = numbers.slice(start, end);
  const pulls =
    state === 'open'
      ? wanted.flatMap((number) => open.find((pull) => pull.number === number) ?? [])
      : await readPulls(cell, repository, wanted);
  return { pulls, total: isWhole ? numbers.length : undefined };
}

/** What the author of a new pull request is to the repository. A first-time contributor's runs wait for approval. */
export async function associationOf(
  cell: Cell,
  repository: RepositoryKey,
  author: Pusher,
  role: RepositoryRole,
): Promise<Association> {
  if (includesRole(role, 'write')) return 'MEMBER';
  return (await hasContributed(cell, repository, author)) ? 'CONTRIBUTOR' : 'FIRST_TIME_CONTRIBUTOR';
}

export interface Found {
  repository: RepositoryRecord;
  pull: Pull;
}

/** Across the repositories that the member may read, the last to change first. A draft waits for nobody yet. */
export async function pullsFor(
  cell: Cell,
  member: Member,
  { author, teams }: Omit<Participant, 'isWriter'>,
): Promise<{ requested: Found[]; authored: Found[] }> {
  const isOwn = (pull: PullFacets) => isSame(pull.author, author);
  const isAsked = (pull: PullFacets) =>
    !isOwn(pull) &&
    pull.reviewers.some((asked) =>
      asked.kind === 'team' ? teams.includes(asked.id) : isSame(asked, author),
    );
  const nominated: PullFacets[] = [];
  for await (const pull of indexed(cell, member.tenant, 'open'))
    if (isOwn(pull) || isAsked(pull)) nominated.push(pull);

  const read = async ([id, own]: [number, PullFacets[]]): Promise<Found[]> => {
    const repository = await hostedWithId(cell, member.tenant, id);
    if (!repository || repository.archived || (await roleOn(cell, member, repository)) === 'none') return [];
    const pulls = await readPulls(
      cell,
      repository,
      own.map(({ number }) => number),
    );
    return pulls.filter(({ state }) => state === 'open').map((pull) => ({ repository, pull }));
  };
  const found = await pMap(
    Map.groupBy(nominated, ({ repositoryId }) => repositoryId),
    read,
    FAN_OUT,
  );
  const latest = found.flat().sort((a, b) => b.pull.updatedAt - a.pull.updatedAt);
  return {
    requested: latest.filter(({ pull }) => isAsked(pull) && !pull.draft).slice(0, MOST_OWN),
    authored: latest.filter(({ pull }) => isOwn(pull)).slice(0, MOST_OWN),
  };
}

export interface CommentSelection {
  sort: 'created' | 'updated';
  descending: boolean;
  since?: number;
}

/** The ids of the first `most` comments of a whole repository. One that has just been written may be missing. */
export async function selectComments(
  cell: Cell,
  { tenant, id }: RepositoryKey,
  type: 'comment' | 'review-comment',
  { sort, descending, since = 0 }: CommentSelection,
  most: number,
): Promise<number[]> {
  const found: EntryFacets[] = [];
  for await (const facets of facetsBelow(cell, tenant, `${PULL_ENTRY.name}#${type}#${id}`, descending)) {
    const comment = EntryFacets.parse(facets);
    if (comment.updatedAt >= since) found.push(comment);
    if (sort === 'created' && found.length === most) break;
  }
  if (sort === 'updated') found.sort((a, b) => (a.updatedAt - b.updatedAt) * (descending ? -1 : 1));
  return found.slice(0, most).map((comment) => comment.id);
}
