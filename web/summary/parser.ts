import type { Root } from 'hast';
import { stoppableThread } from '../parts/thread.ts';

export interface Source {
  text: string;
  isComment?: boolean;
}

/** The build fills it in. */
declare const SUMMARY_WORKER_URL: string;

/** Null if the text cannot be formatted. */
export const parseAside = stoppableThread<Source, Root>(
  () => new Worker(SUMMARY_WORKER_URL, { type: 'module' }),
);
