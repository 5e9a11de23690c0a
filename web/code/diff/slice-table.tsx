/** One slice of a file's diff, with the notes on its lines. */
import { useQuery } from '@tanstack/react-query';
import { UnfoldVertical } from 'lucide-react';
import type { ReactNode } from 'react';
import {
  type ChangeData,
  Decoration,
  Diff,
  getChangeKey,
  Hunk,
  type HunkTokens,
  type RenderGutter,
  type ViewType,
} from 'react-diff-view';
import type { FileChange } from '../../../protocol/git/browse.ts';
import { count } from '../../parts/format.ts';
import { stoppableThread } from '../../parts/thread.ts';
import { COMPUTED } from '../highlight/highlighted.tsx';
import type { Passage } from './diff-worker.ts';
import { type Place, placesOf } from './places.ts';
import type { FileReview, Note } from './review.ts';
import type { Gap, Slice } from './slices.ts';

/** The build fills it in. */
declare const DIFF_WORKER_URL: string;

const colour = stoppableThread<Passage, HunkTokens>(() => new Worker(DIFF_WORKER_URL, { type: 'module' }));

/** Each token is an element, so a longer passage stays plain. */
const COLOURED_CHARACTERS = 200_000;

const TYPES = {
  added: 'add',
  removed: 'delete',
  modified: 'modify',
  renamed: 'rename',
  changed: 'modify',
} as const;

interface Props {
  /** It changes when the file's slices do. */
  id: string;
  file: FileChange;
  slice: Slice;
  view: ViewType;
  /** Those that end in this slice, each with the line that it follows. */
  notes: { note: Note; change: ChangeData }[];
  /** Whether a line lies within what a note or the address names. */
  isMarked: (place: Place) => boolean;
  picking?: Pick<FileReview, 'sides' | 'onPick'>;
  onFill: (gap: Gap) => void;
}

function useTokens(id: string, path: string, { key, hunks }: Slice['passage']): HunkTokens | undefined {
  const { data } = useQuery({
    ...COMPUTED,
    queryKey: ['diff tokens', id, key],
    queryFn({ signal }) {
      const changes = hunks.flatMap((hunk) => hunk.changes);
      const characters = changes.reduce((sum, { content }) => sum + content.length, 0);
      return characters > COLOURED_CHARACTERS ? null : colour({ path, changes }, signal);
    },
  });
  return data ?? undefined;
}

export function SliceTable({ id, file, slice, view, notes, isMarked, picking, onFill }: Props) {
  const { hunk, heading } = slice;
  const gap = heading?.gap;
  const widgets: Record<string, ReactNode> = {};
  for (const [change, own] of Map.groupBy(notes, ({ change }) => change))
    widgets[getChangeKey(change)] = <Notes notes={own.map(({ note }) => note)} />;
  return (
    <Diff
      diffType={TYPES[file.status]}
      viewType={view}
      hunks={[hunk]}
      tokens={useTokens(id, file.path, slice.passage)}
      widgets={widgets}
      selectedChanges={hunk.changes.filter((change) => placesOf(change).some(isMarked)).map(getChangeKey)}
      renderGutter={gutterOf(slice.fillsGap ? undefined : picking)}
      optimizeSelection
    >
      {() => (
        <>
          {heading && (
            <Decoration>
              <div className="hunk-heading">
                {gap && <FillButton gap={gap} onClick={() => onFill(gap)} />}
                <span>{heading.text}</span>
              </div>
            </Decoration>
          )}
          <Hunk hunk={hunk} />
        </>
      )}
    </Diff>
  );
}

function gutterOf(picking: Props['picking']): RenderGutter {
  return ({ change, side, renderDefault }) => {
    const [number, [place]] = [renderDefault(), placesOf(change)];
    // An unchanged line has two numbers, and one button.
    const isOwnSide = (side === 'old') === (place.side === 'LEFT');
    if (!isOwnSide || !picking?.sides.includes(place.side)) return number;
    return (
      <button
        type="button"
        aria-label={`Comment on ${side === 'old' ? 'removed ' : ''}line ${place.line}`}
        onClick={({ shiftKey }) => picking.onPick(place, shiftKey)}
      >
        {number}
      </button>
    );
  };
}

export function Notes({ notes }: { notes: Note[] }) {
  return (
    <div className="line-notes">
      {notes.map(({ key, element }) => (
        <div key={key}>{element}</div>
      ))}
    </div>
  );
}

export function FillButton({ gap: { lines }, onClick }: { gap: Gap; onClick: () => void }) {
  return (
    <button type="button" onClick={onClick}>
      <UnfoldVertical size={14} />
      {lines ? `Show ${count(lines, 'line')}` : 'Show the rest'}
    </button>
  );
}
