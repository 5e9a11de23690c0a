/** What the oracle gets to see, as it happens. */
import type { Attributes } from '../../../cells/platform/store/item.ts';
import type { HookRequest } from '../../../cells/webhooks/post.ts';
import type { Assignment, Outcome } from '../../../protocol/ci/runner.ts';
import type { SeenJob, SeenRun, Status } from './history.ts';

/** The invocation behind a call. */
export interface Writer {
  name: string;
  /** The bearer token of the request that it serves. */
  token?: string;
}

/** One runner's hold on one job, as the runner knows it. */
export interface Hold {
  pool: string;
  assignment: Assignment;
}

/** A machine that a provider has launched. */
export interface Box {
  cell: string;
  pool: string;
  id: string;
  token: string;
  provider: string;
  spot: boolean;
  launchedAt: number;
  up: boolean;
}

export type Fact =
  /** The table has committed a write. A deleted item is undefined. */
  | { kind: 'write'; cell: string; pk: string; sk: string; item: Attributes | undefined; by: Writer }
  /** That write changed a job. */
  | { kind: 'job'; job: SeenJob; before: Status | undefined; by: Writer }
  | { kind: 'run-created'; run: SeenRun }
  | { kind: 'approval-wanted'; run: SeenRun; job: string; path: string }
  /** A runner has heard that a request, sent at `sentAt`, won or renewed a lease. */
  | { kind: 'claimed' | 'renewed'; hold: Hold; sentAt: number; leaseMs: number }
  /** A runner is about to send its result, or has heard that it was taken. */
  | { kind: 'reporting' | 'reported'; hold: Hold; outcome: Outcome }
  | { kind: 'refused'; pool: string; offer: string }
  | { kind: 'polling'; runner: string; pool: string; cell?: string; idle: boolean }
  /** A hook's destination has a request, which stays open for `ms`. */
  | { kind: 'posted'; cell: string; hookRequest: HookRequest; ms: number; taken: boolean }
  | { kind: 'launched' | 'terminating'; box: Box }
  | { kind: 'move-advanced' | 'queue-advanced' }
  | { kind: 'second' };
