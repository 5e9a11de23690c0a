/** A pull request's diff, whole or since an earlier head. */
import { useQuery } from '@tanstack/react-query';
import { MessageSquarePlus } from 'lucide-react';
import { Link, useLocation } from 'react-router';
import { MINUTE_MS } from '../../../protocol/core/time.ts';
import type { FileChange } from '../../../protocol/git/browse.ts';
import { getDiff } from '../../../protocol/pulls/browse.ts';
import { isRefusal } from '../../api/queries.ts';
import { shortId } from '../../code/core/addresses.ts';
import { call, type Input, type Reply, readOf } from '../../code/core/api.ts';
import { usePathTo, useRepository } from '../../code/core/repository.ts';
import { revealed } from '../../code/core/text.ts';
import { ChangedFiles } from '../../code/diff/changes.tsx';
import { type Place, targetIn } from '../../code/diff/places.ts';
import type { Review } from '../../code/diff/review.ts';
import { useAddress } from '../../parts/address.ts';
import { IconButton } from '../../parts/buttons.tsx';
import { Failure, Loaded, Notice } from '../../parts/states.tsx';
import { ReviewButton } from '../comments/review-dialog.tsx';
import { useDraftNames, useDrafts } from '../core/drafts.ts';
import { useIsMe, useMay, usePull, useThreads, useTimeline } from '../core/pull.ts';
import { reviewsIn } from '../core/reviews.ts';
import { useBeginComment, useNotes } from './notes.tsx';

export function FilesPage() {
  const [[{ since }], { seen }, repository] = [useAddress(), usePull(), useRepository()];
  const input = { base: seen.base, head: seen.head, since };
  const query = useQuery({ ...readOf(repository, getDiff, input), staleTime: 'static', gcTime: MINUTE_MS });
  return (
    <>
      <Range />
      {since && isRefusal(query.error, 'not-found', 'invalid') ? (
        <Notice>
          The repository does not have the commit {revealed(shortId(since))}, so only all changes can be
          shown.
        </Notice>
      ) : (
        <Loaded query={query}>
          {(diff) => <Files key={seen.base + seen.head} input={input} diff={diff} />}
        </Loaded>
      )}
    </>
  );
}

function Range() {
  const [[{ since = '' }, change], { seen }, isMe] = [useAddress(), usePull(), useIsMe()];
  const [timeline, threads] = [useTimeline(), useThreads()];
  const items = timeline.data ?? [];
  const reviewed = reviewsIn(items, threads.data ?? []).findLast(({ user }) => isMe(user))?.commit_id;
  const earlier = items.flatMap((item) => ('before' in item && item.before) || []).reverse();
  const others = [...new Set([...earlier, since])].filter((sha) => sha && sha !== reviewed);
  return (
    <>
      <div className="path-bar">
        <select
          aria-label="Changes to show"
          value={since}
          onChange={({ target }) => change({ since: target.value })}
        >
          <option value="">All changes</option>
          {reviewed && <option value={reviewed}>Since my last review, at {shortId(reviewed)}</option>}
          {others.map((sha) => (
            <option key={sha} value={sha}>
              Since {shortId(sha)}
            </option>
          ))}
        </select>
        <span className="muted">
          up to <span className="mono">{shortId(seen.head)}</span>
          {since && ', without what came from the base'}
        </span>
        {reviewed && reviewed !== seen.head && since !== reviewed && (
          <button type="button" className="link" onClick={() => change({ since: reviewed })}>
            Show what has changed since your last review
          </button>
        )}
      </div>
      <Failure error={threads.data ? undefined : threads.error} />
    </>
  );
}

/** A mark lasts until the file changes. */
const viewedMarkOf = ({ sha, path }: FileChange): string => `viewed ${sha} ${encodeURIComponent(path)}`;

function Files({ input, diff }: { input: Input<typeof getDiff>; diff: Reply<typeof getDiff> }) {
  const [{ full_name }, to, may, target] = [
    useRepository(),
    usePathTo(),
    useMay(),
    targetIn(useLocation().hash),
  ];
  const [drafts, names, begin] = [useDrafts(), new Set(useDraftNames()), useBeginComment()];
  // Since an earlier head, the old side is not the pull request's base.
  const sides: Place['side'][] = input.since ? ['RIGHT'] : ['LEFT', 'RIGHT'];
  const notes = useNotes(sides);
  const [byPath, paths] = [
    Map.groupBy(notes, ({ path }) => path),
    new Set(diff.files.map(({ path }) => path)),
  ];

  const review: Review = {
    of(file) {
      const [{ path }, mark] = [file, viewedMarkOf(file)];
      const viewed = names.has(mark);
      return {
        notes: byPath.get(path) ?? [],
        sides: may.comment ? sides : [],
        onPick: (place, extend) => begin(path, place, extend),
        viewed,
        actions: (
          <>
            <label className="viewed">
              <input
                type="checkbox"
                checked={viewed}
                onChange={() => drafts.set(mark, viewed ? undefined : '')}
              />
              Viewed
            </label>
            {may.comment && (
              <IconButton
                icon={MessageSquarePlus}
                label={`Comment on ${revealed(path)}`}
                disabled={viewed}
                onClick={() => begin(path)}
              />
            )}
          </>
        ),
      };
    },
    async patchOf({ path, previousPath }, signal) {
      const { files } = await call(full_name, getDiff, { ...input, path, previousPath }, signal);
      return files.find((file) => file.path === path)?.patch;
    },
  };

  return (
    <>
      {diff.conflicted && (
        <Notice>
          The earlier head conflicts with today’s base. There the old side shows both versions, between git’s
          markers.
        </Notice>
      )}
      {target && !paths.has(target.path) && (
        <Notice>
          {revealed(target.path)} is not among these changes.{' '}
          <Link to={to('blob', input.head, target.path) + (target.place ? `#L${target.place.line}` : '')}>
            Open the file
          </Link>
        </Notice>
      )}
      {notes.map(
        ({ key, path, isUnsent, element }) => isUnsent && !paths.has(path) && <div key={key}>{element}</div>,
      )}
      <ChangedFiles changes={diff} head={input.head} review={review} actions={<ReviewButton />} />
    </>
  );
}
