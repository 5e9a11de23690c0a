/** A run without its jobs. Pure. */

import * as z from 'zod';
import { maybe } from '../../../forge/payloads.ts';
import { RunSummary } from '../../../protocol/ci/runs.ts';
import { JsonObject, splitRunId } from '../../../protocol/core/names.ts';
import { HOSTED_FIELDS } from '../../repositories/scope.ts';
import type { Leg, Run } from './run.ts';
import { Tree } from './tree.ts';

/** What runs are filtered by. The index keeps a copy, which is rewritten whenever one of them changes. */
export const Facets = RunSummary.pick({ repository: true, ref: true, state: true, conclusion: true }).extend({
  ...HOSTED_FIELDS,
  /** One of its jobs waits for an approval. An earlier release's entries do not say. */
  hasReview: z.boolean().optional(),
});
export type Facets = z.infer<typeof Facets>;

export function facetsOf(run: Run): Facets {
  const summary = summaryOf(run);
  const hasReview = summary.awaitsApproval !== undefined;
  return Facets.parse({ ...summary, scope: run.scope, hostedId: run.hostedId, hasReview });
}

export function summaryOf(run: Run): RunSummary {
  const { root } = new Tree(run);
  const { id, number, repository, workflow, file, title, event, ref, sha, createdAt, endedAt } = run;
  return {
    ...{ id, number, repository, workflow, file, title, event, ref, sha, createdAt, endedAt },
    subject: run.subject,
    pull: run.pull,
    actor: run.actor,
    attempt: splitRunId(id).attempt,
    state: runState(root),
    conclusion: root.conclusion ?? null,
    reason: reasonOf(root),
    needsApproval: root.state === 'approval' || undefined,
    awaitsApproval: run.nodes.flatMap(({ legs }) => legs).find(({ state }) => state === 'approval')
      ?.environment,
  };
}

function reasonOf({ state, groups, reason }: Leg): string | undefined {
  if (state === 'approval') return "it waits for a maintainer's approval";
  return state === 'group' ? `it waits for concurrency group "${groups?.[0]?.name}"` : reason;
}

function runState({ state, cancel }: Leg): RunSummary['state'] {
  if (state === 'done') return 'completed';
  if (state !== 'active') return 'waiting';
  return cancel ? 'cancelling' : 'running';
}

/** A run's item is rewritten often, and billed by its size. */
const SUBJECT_CHARACTERS = 100;

const Pull = z.object({ title: z.string(), number: maybe(z.int()) });
const Commit = z.object({ message: z.string() });

const Context = z.object({
  actor: maybe(z.string()),
  event: z
    .object({
      pull_request: maybe(Pull),
      issue: maybe(Pull.extend({ pull_request: JsonObject })),
      merge_group: maybe(z.object({ head_ref: z.string(), head_commit: Commit })),
      head_commit: maybe(Commit),
    })
    .catch({}),
});

/** What a list says of a run besides its workflow: who started it, and with which change. */
export function captionOf(github: JsonObject): Pick<Run, 'actor' | 'subject' | 'pull'> {
  const { actor, event } = Context.parse(github);
  const [pull, group] = [event.pull_request ?? event.issue, event.merge_group];
  const [line] = (pull?.title ?? (group ?? event).head_commit?.message ?? '').split('\n', 1);
  const queued = /\/pr-(\d{1,9})-[^/]*$/.exec(group?.head_ref ?? '')?.[1];
  return {
    actor,
    subject: line?.slice(0, SUBJECT_CHARACTERS).toWellFormed() || undefined,
    pull: queued ? Number(queued) : pull?.number,
  };
}
