/** Where threads and unsent comments belong in the diff of one head. Pure. */
import { attempt } from 'es-toolkit';
import * as z from 'zod';
import { type ReviewCommentObject, Side } from '../../../protocol/pulls/objects.ts';
import type { Note } from '../../code/diff/review.ts';

const Place = z.object({ side: Side, line: z.int() });

/** What a new thread is about. Without a `place`, that is the whole file. */
const Subject = z.object({
  commit: z.string(),
  path: z.string(),
  place: Place.optional(),
  start: Place.optional(),
});
export type Subject = z.infer<typeof Subject>;

export type Lines = Pick<Note, 'place' | 'start'>;

/** A new thread's draft is named by its subject, so that it is found again. */
export function draftNameOf({ commit, path, place, start }: Subject): string {
  return JSON.stringify({ commit, path, place, start });
}

/** Nothing for the name of any other draft. */
export function subjectIn(draftName: string): Subject | undefined {
  return Subject.safeParse(attempt(() => JSON.parse(draftName))[1]).data;
}

/** The lines from a subject's first one to `to`, which is on the same side. */
export function extended(subject: Subject, to: z.infer<typeof Place>): Subject {
  const from = subject.start ?? subject.place ?? to;
  const [start, place] = from.line < to.line ? [from, to] : [to, subject.place ?? to];
  return { ...subject, place, start: start.line === place.line ? undefined : start };
}

/** The server places a thread at the present head and at the one where it began. Nothing at any other, or if it is outdated. */
export function linesAt(head: string, first: ReviewCommentObject): Lines | undefined {
  const [line, start] =
    first.original_commit_id === head && first.commit_id !== head
      ? [first.original_line, first.original_start_line]
      : [first.commit_id === head ? first.line : null, first.start_line];
  if (!line || first.subject_type === 'file') return undefined;
  return {
    place: { side: first.side, line },
    start: start ? { side: first.start_side ?? first.side, line: start } : undefined,
  };
}
