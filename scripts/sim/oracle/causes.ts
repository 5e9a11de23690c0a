/**
 * Nothing befalls a job without a cause. This is what shows a job that was lost and then tidied away, an older
 * push that cancels a newer one, and a fork or a tenant that reaches into another's group.
 */
import { MAX_ATTEMPTS } from '../../../cells/ci/jobs/lifecycle.ts';
import { SKEW_MS } from '../core/faults.ts';
import { MINUTE } from '../core/timeline.ts';
import type { PlannedJob, Scope } from '../scenario/expand.ts';
import {
  groupKey,
  type History,
  isSurelyOlder,
  jobAt,
  markOf,
  nameOf,
  type SeenRun,
  type Status,
} from '../world/history.ts';
import type { Invariant } from './invariant.ts';

export const causes: Invariant = ({ world, scenario, history }, fail) => {
  const reported = new Map<string, string>();
  /** A time-out counts from when a write was decided. Under faults, that may be long before it landed. */
  const timedOut = ({ request }: SeenRun, { since }: Status, ms: number) =>
    world.timeline.now - (world.faults.counts.size > 0 ? (request?.sentAt ?? 0) : since) >= ms - 2 * SKEW_MS;

  world.listen((fact) => {
    if (fact.kind === 'reporting') {
      reported.set(markOf(fact.hold.assignment.job, fact.hold.assignment.attempt), fact.outcome.conclusion);
    }
    if (fact.kind !== 'job' || fact.before?.state === fact.job.status.state) return;
    const { job, before } = fact;
    const { state, conclusion, attempts } = job.status;
    const { environment, timeoutMinutes } = job.planned.spec;

    if (state === 'cancelling' || (conclusion === 'cancelled' && before?.state !== 'cancelling')) {
      const limit =
        before?.state === 'queued' ? scenario.settings.queueTimeoutMs : (timeoutMinutes ?? 360) * MINUTE;
      if (before && timedOut(job.run, before, limit)) return;
      if (!mayBeCancelled(history, job.run, job.planned, true)) {
        fail(`job ${nameOf(job)} was cancelled, by no request, time-out, failed sibling or newer rival`);
      }
    } else if (
      conclusion &&
      conclusion !== 'cancelled' &&
      reported.get(markOf(job.id, attempts)) !== conclusion
    ) {
      const lastChance = attempts === (environment ? 1 : MAX_ATTEMPTS);
      if (conclusion !== 'failure' || !lastChance)
        fail(`job ${nameOf(job)} ended as ${conclusion}, which no runner said`);
    }
  });

  return {
    async atRest() {
      for (const run of history.runs.values()) {
        for (const planned of run.planned.values()) {
          if (!run.jobs.has(planned.path) && !mayBeLeftOut(history, run, planned)) {
            fail(`job ${planned.path} of run ${run.id} was never queued, and nothing stood in its way`);
          }
        }
      }
    },
  };
};

function mayBeLeftOut(history: History, run: SeenRun, planned: PlannedJob): boolean {
  const succeeded = (path: string) => jobAt(run, path)?.status.conclusion === 'success';
  // A call can be cancelled just as its last job succeeds, and then counts as cancelled.
  const gates = planned.gates.flatMap((path) => run.planned.get(path) ?? []);
  return (
    succeeded(planned.path) ||
    run.reviews.get(planned.path) === false ||
    !planned.gates.every(succeeded) ||
    [planned, ...gates].some((job) => mayBeCancelled(history, run, job, false))
  );
}

/** A job that was `admitted` held its groups, so only `cancel-in-progress` can have displaced it. */
function mayBeCancelled(history: History, run: SeenRun, { scopes }: PlannedJob, admitted: boolean): boolean {
  return (
    run.cancelAsked ||
    scopes.some((scope) => failedFast(run, scope) || hasRival(history, run, scope, admitted))
  );
}

function failedFast(run: SeenRun, { path: own, matrix }: Scope): boolean {
  if (!matrix?.failFast) return false;
  return [...run.planned.keys()]
    .filter((path) => path.startsWith(`${matrix.name}[`) && !path.startsWith(own))
    .some((path) => run.jobs.get(path)?.status.conclusion === 'failure' || run.reviews.get(path) === false);
}

function hasRival(history: History, run: SeenRun, own: Scope, admitted: boolean): boolean {
  const keys = own.groups.map((group) => groupKey(run, group));
  const displaces = (rival: SeenRun, { path, groups }: Scope) =>
    (rival !== run || path !== own.path) &&
    groups.some(
      (group) =>
        keys.includes(groupKey(rival, group)) &&
        (group.policy === 'cancel-in-progress' || (group.policy === 'single' && !admitted)),
    );
  return [...history.runs.values()]
    .filter((rival) => !isSurelyOlder(rival, run))
    .some((rival) =>
      [...rival.planned.values()].some(({ scopes }) => scopes.some((scope) => displaces(rival, scope))),
    );
}
