/** What a page may add to a diff. A pull request's adds comments and annotations. */
import type { ReactNode } from 'react';
import type { FileChange } from '../../../protocol/git/browse.ts';
import type { Place } from './places.ts';

/** It is drawn below its line, or at the top of the file if it has none or the diff does not show it. */
export interface Note {
  key: string;
  place?: Place;
  /** The first of several lines, which are marked. */
  start?: Place;
  element: ReactNode;
}

export interface FileReview {
  notes: Note[];
  /** The sides whose line numbers can be pressed. */
  sides: Place['side'][];
  /** `extend` is true with the shift key. */
  onPick(place: Place, extend: boolean): void;
  /** For the file's header. */
  actions: ReactNode;
  /** A file that has been viewed is folded. */
  viewed: boolean;
}

export interface Review {
  of(file: FileChange): FileReview;
  /** For a file whose patch was too large to come with the list. */
  patchOf(file: FileChange, signal: AbortSignal): Promise<string | undefined>;
}
