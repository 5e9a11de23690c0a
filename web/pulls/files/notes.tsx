/** What stands on a pull request's diff: its threads, the viewer's unsent comments, and annotations. */
import { useRef, useState } from 'react';
import type { Annotation } from '../../../protocol/pulls/browse.ts';
import type { Thread } from '../../../protocol/pulls/objects.ts';
import { shortId } from '../../code/core/addresses.ts';
import { revealed } from '../../code/core/text.ts';
import type { Place } from '../../code/diff/places.ts';
import type { Note } from '../../code/diff/review.ts';
import { linesNamed, ReviewCommentEditor, ThreadCard } from '../comments/thread.tsx';
import { useDraftNames, useDrafts } from '../core/drafts.ts';
import { usePull, useThreads } from '../core/pull.ts';
import { AnnotationNote, useAnnotations } from './annotations.tsx';
import { draftNameOf, extended, type Lines, linesAt, type Subject, subjectIn } from './placing.ts';

export interface FileNote extends Note {
  path: string;
  /** It holds a draft, and so is shown even if its file is not. */
  isUnsent?: boolean;
}

/** `sides` are those whose lines are the pull request's own. The component must be keyed by the commits that are seen. */
export function useNotes(sides: Place['side'][]): FileNote[] {
  const [{ seen }, threads, names] = [usePull(), useThreads().data ?? [], useDraftNames()];
  const annotations = useAnnotations(seen.head).data?.annotations ?? [];
  // After a push the server places threads at the new head, while this page goes on showing the old one.
  const [placed] = useState(() => new Map<number, Lines>());
  const ifShown = (lines: Lines | undefined) =>
    lines?.place && sides.includes(lines.place.side) ? lines : undefined;

  function ofThread(thread: Thread): FileNote[] {
    const [first] = thread.comments;
    if (!first) return [];
    const known = placed.get(thread.id) ?? linesAt(seen.head, first);
    if (known) placed.set(thread.id, known);
    const [lines, isUnsent] = [ifShown(known), names.includes(`reply ${thread.id}`)];
    if (!lines && thread.resolved_by && !isUnsent) return [];
    const element = <ThreadCard thread={thread} quoting={!lines} />;
    return [{ key: `thread ${thread.id}`, path: first.path, ...lines, isUnsent, element }];
  }

  function ofDraft(name: string): FileNote[] {
    const subject = subjectIn(name);
    if (!subject) return [];
    const { path, commit, place, start } = subject;
    const lines = commit === seen.head ? ifShown({ place, start }) : undefined;
    return [{ key: name, path, ...lines, isUnsent: true, element: <NewThread subject={subject} /> }];
  }

  return [...annotations.map(ofAnnotation), ...threads.flatMap(ofThread), ...names.flatMap(ofDraft)];
}

function ofAnnotation(annotation: Annotation, n: number): FileNote {
  const { path, line, endLine } = annotation;
  return {
    key: `annotation ${n}`,
    path,
    place: { side: 'RIGHT', line: endLine },
    start: { side: 'RIGHT', line },
    element: <AnnotationNote annotation={annotation} where={linesNamed('RIGHT', endLine, line)} />,
  };
}

function NewThread({ subject }: { subject: Subject }) {
  const { commit, path, place, start } = subject;
  const lines = place ? `, ${linesNamed(place.side, place.line, start?.line)}` : '';
  const age = commit === usePull().seen.head ? '' : `, as it was at ${shortId(commit)}`;
  const name = revealed(path) + lines + age;
  return (
    <div className="card thread">
      <header className="muted">On {name}</header>
      <ReviewCommentEditor
        draft={draftNameOf(subject)}
        label={`Your comment on ${name}`}
        on={{
          commit_id: commit,
          path,
          ...place,
          subject_type: place ? 'line' : 'file',
          start_line: start?.line,
          start_side: start?.side,
        }}
      />
    </div>
  );
}

/** Begins a comment on a line or a file. With `extend`, the one that was begun last reaches to that line instead. */
export function useBeginComment(): (path: string, place?: Place, extend?: boolean) => void {
  const [{ seen }, drafts, last] = [usePull(), useDrafts(), useRef<Subject>(undefined)];
  return (path, place, extend) => {
    const earlier = last.current;
    const text = earlier && drafts.get(draftNameOf(earlier));
    const grows =
      extend && place && text !== undefined && earlier?.path === path && earlier.place?.side === place.side;
    const subject = grows ? extended(earlier, place) : { commit: seen.head, path, place };
    // Another draft on the same lines is not overwritten.
    if (grows && drafts.get(draftNameOf(subject)) === undefined) drafts.set(draftNameOf(earlier), undefined);
    drafts.begin(draftNameOf(subject), grows ? text : '');
    last.current = subject;
  };
}
