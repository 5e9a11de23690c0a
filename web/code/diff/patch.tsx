/** One file's hunks, and the unchanged lines between them that were asked for. */
import { useMemo } from 'react';
import type { ViewType } from 'react-diff-view';
import { browse, type FileChange } from '../../../protocol/git/browse.ts';
import { Failure, Notice } from '../../parts/states.tsx';
import { useRead } from '../core/api.ts';
import { linesOf } from '../core/text.ts';
import { parsePatch } from './parse.ts';
import { nameOfPlace, type Place } from './places.ts';
import type { FileReview, Note } from './review.ts';
import { FillButton, Notes, SliceTable } from './slice-table.tsx';
import { type Gap, indexOf, rowsOf, slicesOf } from './slices.ts';
import { LINE_PIXELS, useScrollTarget, Windowed } from './windowed.tsx';

export interface PatchProps {
  /** It changes when the patch does. */
  id: string;
  file: FileChange;
  /** The commit that has the file as it is afterwards. */
  head: string;
  view: ViewType;
  /** The whole diff is small enough to be drawn at once. */
  isSmall: boolean;
  review?: FileReview;
  /** The line that the address names. */
  linked?: Place;
  /** The `newStart` of each gap that is to be filled. */
  gaps: number[];
  onFill: (gap: Gap) => void;
}

function covers({ place, start = place }: Pick<Note, 'place' | 'start'>, { side, line }: Place): boolean {
  if (place?.side !== side) return false;
  return line <= place.line && line >= (start?.side === side ? start.line : place.line);
}

export function Patch(props: PatchProps & { patch: string }) {
  const { id, file, head, patch, view, isSmall, review, linked, gaps, onFill } = props;
  const whole = useRead(browse, { at: `${head}/${file.path}` }, { enabled: gaps.length > 0 });
  const text = whole.data?.content.kind === 'file' ? whole.data.content.text : undefined;
  const { hunks, ending } = useMemo(() => parsePatch(patch, view), [patch, view]);
  const { slices, rest } = useMemo(
    () => slicesOf(hunks, text === undefined ? undefined : { source: linesOf(text), gaps }),
    [hunks, text, gaps],
  );
  const lines = useMemo(() => indexOf(slices), [slices]);
  const texts = useMemo(
    () => slices.map(({ hunk }) => hunk.changes.map(({ content }) => content).join('\n')),
    [slices],
  );

  const scrollTo = useScrollTarget('center');
  const anchor = linked && { key: 'linked', place: linked, element: <span ref={scrollTo} /> };
  const notes: Note[] = [...(anchor ? [anchor] : []), ...(review?.notes ?? [])];
  const located = notes.map((note) => ({ note, at: note.place && lines.get(nameOfPlace(note.place)) }));
  const placed = Map.groupBy(
    located.flatMap(({ note, at }) => (at ? [{ note, ...at }] : [])),
    ({ slice }) => slice,
  );
  const others = located.filter(({ at }) => !at).map(({ note }) => note);
  return (
    <>
      {others.length > 0 && <Notes notes={others} />}
      {slices.map((slice, n) => (
        <Windowed
          key={slice.key}
          id={`${id} ${view} ${slice.key}`}
          estimate={rowsOf(slice, view) * LINE_PIXELS}
          text={texts[n] ?? ''}
          pinned={(isSmall && !slice.fillsGap) || placed.get(slice)?.some(({ note }) => note === anchor)}
        >
          <SliceTable
            id={`${id} ${view} ${slices.length}`}
            file={file}
            slice={slice}
            view={view}
            notes={placed.get(slice) ?? []}
            isMarked={(place) => notes.some((note) => covers(note, place))}
            picking={review}
            onFill={onFill}
          />
        </Windowed>
      ))}
      {rest && (
        <div className="hunk-heading">
          <FillButton gap={rest} onClick={() => onFill(rest)} />
        </div>
      )}
      {ending && <p className="padded muted">{ending}</p>}
      <Failure error={whole.error} />
      {whole.data && text === undefined && <Notice>This file is too large to show its other lines.</Notice>}
    </>
  );
}
