/** One file of a diff. */
import { useQuery } from '@tanstack/react-query';
import { ChevronDown, ChevronRight } from 'lucide-react';
import { type MouseEvent, type ReactNode, useMemo, useState } from 'react';
import { Link } from 'react-router';
import type { FileChange } from '../../../protocol/git/browse.ts';
import { IconButton } from '../../parts/buttons.tsx';
import { number } from '../../parts/format.ts';
import { Loaded } from '../../parts/states.tsx';
import { Badge } from '../../parts/status.tsx';
import { usePathTo } from '../core/repository.ts';
import { revealed } from '../core/text.ts';
import { COMPUTED } from '../highlight/highlighted.tsx';
import { Patch, type PatchProps } from './patch.tsx';
import type { Target } from './places.ts';
import type { Review } from './review.ts';
import { Notes } from './slice-table.tsx';
import { LINE_PIXELS, useScrollTarget, Windowed } from './windowed.tsx';

/** As in the style sheet. */
const HEADER_PIXELS = 42;

const BADGES = {
  added: <Badge tone="good">Added</Badge>,
  removed: <Badge tone="bad">Removed</Badge>,
  renamed: <Badge tone="busy">Renamed</Badge>,
  changed: <Badge tone="warn">Changed its type</Badge>,
  modified: null,
};

/** No line of a diff shows these. */
const MODES: Record<string, string> = {
  100644: 'Made a plain file',
  100755: 'Made executable',
  120000: 'Symbolic link',
  160000: 'Submodule',
};

export function LineCounts({ additions, deletions }: Pick<FileChange, 'additions' | 'deletions'>) {
  return (
    <span className="figure">
      <span className="status good">+{number(additions)}</span>{' '}
      <span className="status bad">−{number(deletions)}</span>
    </span>
  );
}

/** The header stays in view over a long file. To fold the file from there would skip as much of what follows it. */
function scrollToTop({ target, currentTarget: header }: MouseEvent): void {
  const card = header.parentElement;
  if (!card || !(target instanceof Element && target.closest('button, label'))) return;
  scrollBy(0, card.getBoundingClientRect().top + card.clientTop - header.getBoundingClientRect().top);
}

interface Props extends Pick<PatchProps, 'id' | 'file' | 'head' | 'view' | 'isSmall'> {
  review?: Review;
  /** If the address names this file. */
  target?: Target;
}

/** What the reader has chosen is kept here, since what is below is drawn only near the view. */
export function ChangedFile({ review: reviewing, target, ...shown }: Props) {
  const { id, file, head, view, isSmall } = shown;
  const review = reviewing?.of(file);
  const viewed = review?.viewed ?? false;
  const [to, scrollTo, [gaps, setGaps]] = [usePathTo(), useScrollTarget('start'), useState<number[]>([])];
  const [choice, choose] = useState({ viewed, open: !viewed || target?.place !== undefined });
  if (choice.viewed !== viewed) choose({ viewed, open: !viewed });
  const { open } = choice;
  const { path, previousPath, status, newMode, patch } = file;
  const name = revealed(previousPath ? `${previousPath} → ${path}` : path);
  const lines = useMemo(() => patch?.split('\n').length ?? 2, [patch]);
  const text = useMemo(() => `${name}\n\n${open ? revealed(patch ?? '') : ''}`, [name, open, patch]);
  return (
    <Windowed
      id={`${id} ${view} ${open}`}
      estimate={HEADER_PIXELS + (open ? lines * LINE_PIXELS : 0)}
      text={text}
      pinned={isSmall || target !== undefined}
    >
      <div className="card changed-file" ref={target && !target.place ? scrollTo : undefined}>
        <header onClickCapture={scrollToTop}>
          <IconButton
            icon={open ? ChevronDown : ChevronRight}
            label={`${open ? 'Fold' : 'Unfold'} ${name}`}
            onClick={() => choose({ open: !open, viewed })}
          />
          <h3 className="mono">
            {status === 'removed' ? (
              name
            ) : (
              <Link to={to('blob', head, path)} data-row>
                {name}
              </Link>
            )}
          </h3>
          {BADGES[status]}
          {newMode && <Badge tone="warn">{MODES[newMode]}</Badge>}
          <div className="actions">
            {!file.binary && <LineCounts {...file} />}
            {review?.actions}
          </div>
        </header>
        {open && (
          <Body
            {...shown}
            review={review}
            patchOf={reviewing?.patchOf}
            linked={target?.place}
            gaps={gaps}
            onFill={({ newStart }) => setGaps([...gaps, newStart])}
          />
        )}
      </div>
    </Windowed>
  );
}

function whyNoDiff({ binary, additions, deletions }: FileChange): string {
  if (binary) return 'This file is binary, or too large to compare.';
  return additions + deletions === 0 ? 'No line has changed.' : 'This diff is too large to show.';
}

function Body({ patchOf, ...props }: PatchProps & Partial<Pick<Review, 'patchOf'>>) {
  const { id, file, review } = props;
  const isLeftOut = patchOf !== undefined && !file.patch && file.additions + file.deletions > 0;
  const fetched = useQuery({
    ...COMPUTED,
    queryKey: ['patch', id],
    queryFn: async ({ signal }) => (await patchOf?.(file, signal)) ?? '',
    enabled: isLeftOut,
  });
  const drawn = (patch: string | undefined): ReactNode =>
    patch ? (
      <Patch {...props} patch={patch} />
    ) : (
      <>
        {review && <Notes notes={review.notes} />}
        <p className="padded muted">{whyNoDiff(file)}</p>
      </>
    );
  return isLeftOut ? <Loaded query={fetched}>{drawn}</Loaded> : drawn(file.patch);
}
