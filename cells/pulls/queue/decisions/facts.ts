import type { Removal } from './queue.ts';

/** Whether an entry may still merge. `version` is what to remember as its `judged`. */
export type Verdict = { version: string } | { removal: Removal };

export type CheckResult = { state: 'pending' | 'passed' } | { state: 'failed'; removal: Removal };

/** The world outside a queue, as it was after the queue was read. */
export interface Facts {
  now: number;
  cell: string;
  refs: { get(ref: string): string | undefined };
  /** The names that the rules require. */
  checks: string[];
  /** By the id of an entry. */
  verdicts: ReadonlyMap<number, Verdict>;
  /** By the branch of a group, for those that exist and have not failed before. */
  results: ReadonlyMap<string, CheckResult>;
}
