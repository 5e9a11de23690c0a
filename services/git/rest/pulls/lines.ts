/** Between the lines that a request names, and the places of threads. */
import { LRUCache } from 'lru-cache';
import pMap from 'p-map';
import * as z from 'zod';
import { diffBaseOf } from '../../../../cells/pulls/core/diff-base.ts';
import { listEntries } from '../../../../cells/pulls/core/entries.ts';
import type { ReviewComment } from '../../../../cells/pulls/core/entry.ts';
import { type Place, reviewCommentObject } from '../../../../cells/pulls/core/entry-objects.ts';
import type { Pull } from '../../../../cells/pulls/core/pull.ts';
import { readPull } from '../../../../cells/pulls/core/record.ts';
import { anchorAt, placeOf, type Range } from '../../../../cells/pulls/reviews/anchors.ts';
import { Diffs } from '../../../../cells/pulls/reviews/diffs.ts';
import { keepCommit } from '../../../../cells/pulls/reviews/keep.ts';
import { threadOf } from '../../../../cells/pulls/reviews/list.ts';
import type { NewComment } from '../../../../cells/pulls/reviews/reviews.ts';
import { Side } from '../../../../protocol/pulls/objects.ts';
import { unprocessable } from '../core/errors.ts';
import { omissible } from '../core/input.ts';
import { commitIdOf } from '../core/lookups.ts';
import type { RepositoryCall } from '../core/route.ts';
import { Body, type Opened, openPullOf } from './calls.ts';

/** Each may run git. */
const AT_ONCE = { concurrency: 4 };

const Line = omissible(z.int().positive());

export const OnLines = z.object({
  body: Body,
  path: z.string().min(1),
  line: Line,
  side: omissible(Side),
  start_line: Line,
  start_side: omissible(Side),
  position: Line,
  subject_type: omissible(
    z
      .string()
      .toLowerCase()
      .pipe(z.enum(['line', 'file'])),
  ),
});
type OnLines = z.infer<typeof OnLines>;

/** By the thread and the range, which decide it. Clients poll threads, and following one takes several runs of git. */
const places = new LRUCache<string, { place: Place | undefined }>({ max: 20_000 });

/** Somebody may still be reading a head that a force-push has just replaced. */
async function isOwnCommit(
  { context, repository }: RepositoryCall,
  { git, pull }: Opened & { pull: Pull },
  commit: string,
) {
  if (commit === pull.head.sha) return true;
  const events = await listEntries(context.cell, repository, pull.number, 'event');
  const former = events.flatMap(({ event, fields: { before } }) =>
    event.endsWith('pushed') && typeof before === 'string' ? before : [],
  );
  const recorded = (await readPull(context.cell, repository, pull.number))?.head.sha ?? [];
  const heads = [pull.head.sha, recorded, ...former].flat().map((head) => `^${head}\n`);
  return (
    (await git.lines(['rev-list', '--max-count=1', '--ignore-missing', commit, '--stdin'], heads.join('')))
      .length === 0
  );
}

/** The diff that a review is of, which is kept while the pull request is open, and its comments with their anchors. */
export async function reviewed(
  call: RepositoryCall,
  number: number,
  commitId: string | undefined,
  given: OnLines[],
): Promise<Range & { comments: NewComment[] }> {
  const opened = await openPullOf(call, number);
  const { copy, git, pull } = opened;
  const commit = commitId ? await commitIdOf(git, commitId, 422) : pull.head.sha;
  if (!(await isOwnCommit(call, opened, commit)))
    unprocessable(`commit_id ${commit} is not part of the pull request`);
  const range = { commit, base: await diffBaseOf(copy, { ...pull, head: { ...pull.head, sha: commit } }) };
  const diffs = new Diffs(copy, call.context.signal);
  const anchored = async ({
    body,
    path,
    line,
    side = 'RIGHT',
    start_line,
    start_side = side,
    position,
    subject_type,
  }: OnLines) => {
    if (subject_type === 'file') return { body, anchor: await anchorAt(diffs, range, { path }) };
    if (!line && !position) unprocessable('a comment needs a line, a position, or the subject_type "file"');
    const [end, start] = [
      line ? { side, line } : undefined,
      start_line ? { side: start_side, line: start_line } : undefined,
    ];
    return { body, anchor: await anchorAt(diffs, range, { path, start, end, position }) };
  };
  const comments = await pMap(given, anchored, AT_ONCE);
  if (pull.state === 'open') await keepCommit(call.context, call.repository, number, commit);
  return { ...range, comments };
}

/** Gives GitHub's object for each of a pull request's comments, at its place in the diff as that is now. */
export async function placed<Comment extends ReviewComment>(
  call: RepositoryCall,
  number: number,
  comments: Comment[],
) {
  if (comments.length === 0) return [];
  const { copy, pull } = await openPullOf(call, number);
  const now: Range = { commit: pull.head.sha, base: await diffBaseOf(copy, pull) };
  const diffs = new Diffs(copy, call.context.signal);
  const show = async (comment: Comment) => {
    const key = [call.repository.tenant, pull.id, threadOf(comment), now.base, now.commit].join();
    const { place } = places.get(key) ?? { place: await placeOf(diffs, comment.anchor, now) };
    places.set(key, { place });
    return { comment, object: reviewCommentObject(call.links, comment, place) };
  };
  return pMap(comments, show, AT_ONCE);
}

export async function objectsOf(call: RepositoryCall, number: number, comments: ReviewComment[]) {
  return (await placed(call, number, comments)).map(({ object }) => object);
}
