/**
 * A run as it is stored: a tree in one item. A node is one job of a workflow file, and its legs are that
 * job's matrix. A leg that calls a reusable workflow has the callee's jobs as child nodes. The run itself
 * is such a leg, the root, so groups, cancelling and conclusions work alike at every depth.
 */

import * as z from 'zod';
import { JobAction, RunAction } from '../../../protocol/ci/announcements.ts';
import { ForgeLink } from '../../../protocol/ci/github.ts';
import { Usage } from '../../../protocol/ci/records.ts';
import { Conclusion, Instant, RunId, TenantName } from '../../../protocol/core/names.ts';
import { HOSTED_FIELDS } from '../../repositories/scope.ts';
import { Policy } from '../groups/group.ts';
import { Audience } from './announce.ts';

export const Group = Policy.extend({ id: z.string(), name: z.string() });
export type Group = z.infer<typeof Group>;

export const Leg = z.object({
  /** In the order that a leg passes through them. `checking` and `opening` are stored only between two turns of planning. */
  state: z.enum(['held', 'checking', 'approval', 'timer', 'group', 'opening', 'active', 'done']),
  conclusion: Conclusion.optional(),
  reason: z.string().optional(),
  /** It ended at once because no pool has its labels. */
  unmatched: z.boolean().optional(),
  /** `continue-on-error`. */
  tolerant: z.boolean().optional(),
  environment: z.string().optional(),
  approvalExpiresAt: Instant.optional(),
  review: z.enum(['approved', 'rejected']).optional(),
  reviewedBy: z.string().optional(),
  reviewedAt: Instant.optional(),
  /** When its environment's wait timer ends. It runs while the leg waits for its approval too. */
  notBefore: Instant.optional(),
  /** Taken in order: a call's own, then its callee's. */
  groups: z.array(Group).optional(),
  /** How many of them it has asked for, and how many it holds. */
  joined: z.int().optional(),
  holds: z.int().optional(),
  cancel: z.object({ reason: z.string(), force: z.boolean() }).optional(),
  /** The earlier attempt of the run whose result it keeps. */
  attempt: z.int().optional(),
  /** The last of its changes that the run has undertaken to announce. */
  told: z.union([RunAction, JobAction]).optional(),
});
export type Leg = z.infer<typeof Leg>;

export const LegAddress = z.object({ node: z.int(), leg: z.int() });
export type LegAddress = z.infer<typeof LegAddress>;

export const Node = z.object({
  number: z.int(),
  /** `caller/key` inside a reusable workflow. */
  key: z.string(),
  /** What it is called until it has a plan, where that is not its key. */
  name: z.string().optional(),
  parent: LegAddress.optional(),
  needs: z.array(z.int()),
  call: z.boolean(),
  /** Empty until its needs have ended. A node that was skipped or could not be planned has one leg and no plan. */
  legs: z.array(Leg),
  plan: z.string().optional(),
  failFast: z.boolean().optional(),
  maxParallel: z.int().optional(),
  /** Its `if` holds in a cancelled run too. */
  survivesCancel: z.boolean().optional(),
  hasOutputs: z.boolean().optional(),
});
export type Node = z.infer<typeof Node>;

export const Effect = z.discriminatedUnion('kind', [
  LegAddress.extend({ kind: z.literal('start') }),
  LegAddress.extend({ kind: z.literal('cancel'), reason: z.string() }),
  LegAddress.extend({ kind: z.literal('join'), group: Group }),
  LegAddress.extend({ kind: z.literal('leave'), group: z.string() }),
  LegAddress.extend({ kind: z.literal('announce-run'), action: RunAction }),
  LegAddress.extend({ kind: z.literal('announce-job'), action: JobAction }),
]);
export type Effect = z.infer<typeof Effect>;

/** An effect that was stored with the change that caused it. Its writer carries it out; after `dueAt`, anyone does. */
export interface OutboxEntry {
  number: number;
  by: string;
  dueAt: number;
  effect: Effect;
}

export const Run = z.object({
  tenant: TenantName,
  id: RunId,
  number: z.int(),
  repository: z.string(),
  ...HOSTED_FIELDS,
  workflow: z.string(),
  file: z.string(),
  title: z.string().optional(),
  subject: z.string().optional(),
  pull: z.int().optional(),
  actor: z.string().optional(),
  /** Who asked for this attempt, if it is a re-run. */
  rerunBy: z.string().optional(),
  event: z.string(),
  ref: z.string(),
  sha: z.string(),
  forge: ForgeLink.optional(),
  /** When the cell received the event, or the request for this attempt. */
  createdAt: Instant,
  firstCreatedAt: Instant,
  endedAt: Instant.optional(),
  nodes: z.array(Node),
  nextNode: z.int(),
  /** The outbox and its next number, under their stored names. The functions below read and write them. */
  debts: z.array(z.object({ number: z.int(), by: z.string(), dueAt: Instant, errand: Effect })),
  nextDebt: z.int(),
  audience: Audience.optional(),
  /** The runner time of its jobs that have ended. */
  used: z.array(Usage).optional(),
  /** It was changed outside the orchestrator. If that has not come by then, the sweeper wakes it again. */
  lookBy: Instant.optional(),
  /** How many runs it stands for in the count of its tenant's unfinished ones. Most have none. */
  sampleWeight: z.int().optional(),
  /** The stored name for "suspended": a move is taking it to another cell as it is, and nothing may change it here. */
  shelved: z.boolean().optional(),
});
export type Run = z.infer<typeof Run>;

export const ROOT: LegAddress = { node: 0, leg: 0 };

export function rootNode(groups: Group[]): Node {
  return { number: 0, key: '', needs: [], call: true, legs: [{ state: 'held', groups }] };
}

/** The author of the outbox entries that the API writes. The next orchestrator to come carries them out. */
export const ANYONE = '';

/** A re-run's numbers go on from those of the `earlier` attempt. */
export function emptyOutbox(earlier?: Run): Pick<Run, 'debts' | 'nextDebt'> {
  return { debts: [], nextDebt: earlier?.nextDebt ?? 1 };
}

export function outboxOf(run: Run): OutboxEntry[] {
  return run.debts.map(({ errand: effect, ...entry }) => ({ ...entry, effect }));
}

/** Its outbox is empty and no job is queued or running, so it waits only for approvals or groups. */
export function isAtRest(run: Run): boolean {
  const { lookBy, nodes } = run;
  const hasJobOut = nodes.some(({ call, legs }) => !call && legs.some(({ state }) => state === 'active'));
  return outboxOf(run).length === 0 && lookBy === undefined && !hasJobOut;
}

export function addToOutbox(run: Run, { by, dueAt, effect }: Omit<OutboxEntry, 'number'>): void {
  run.debts.push({ number: run.nextDebt++, by, dueAt, errand: effect });
}

/** The run itself if it has none of these entries, so that nothing is written. */
export function withoutEntries(run: Run, entries: OutboxEntry[]): Run {
  const numbers = new Set(entries.map(({ number }) => number));
  const left = run.debts.filter(({ number }) => !numbers.has(number));
  return left.length === run.debts.length ? run : { ...run, debts: left };
}

export const isSuspended = (run: Run): boolean => run.shelved === true;

export const withSuspended = (run: Run, suspended: boolean): Run => ({
  ...run,
  shelved: suspended || undefined,
});
