/** Every accepted event makes its runs once. Every job ends once, stays so, and the API says as much. */
import { MAX_ATTEMPTS } from '../../../cells/ci/jobs/lifecycle.ts';
import { getEvent } from '../../../protocol/ci/events.ts';
import { getRun } from '../../../protocol/ci/runs.ts';
import type { Stage } from '../workload/stage.ts';
import { jobAt, nameOf, type SeenRun } from '../world/history.ts';
import type { Invariant } from './invariant.ts';

export const endsOnce: Invariant = (stage, fail) => {
  const { world, scenario, history, cell, cells, tokens } = stage;
  const firstRunsOf = (id: string) =>
    [...history.runs.values()].filter(({ event, previous }) => event.id === id && !previous);

  world.listen((fact) => {
    if (fact.kind === 'run-created') {
      const { id, event, workflow, request, previous } = fact.run;
      if (!request) fail(`nobody asked for run ${id}`);
      if (!previous && firstRunsOf(event.id).filter((run) => run.workflow === workflow).length > 1) {
        fail(`${event.id} started ${workflow.file} twice`);
      }
    } else if (fact.kind === 'write' && !fact.item && /^(job|run)#/.test(fact.pk)) {
      const followed = cells.some(({ dynamodb }) => dynamodb.items().some(({ pk }) => pk?.S === fact.pk));
      if (!followed) fail(`${fact.pk} was deleted`);
    } else if (fact.kind === 'job') {
      const { job, before } = fact;
      const { state, conclusion, attempts } = job.status;
      if (before?.conclusion && (before.conclusion !== conclusion || before.attempts !== attempts)) {
        fail(`job ${nameOf(job)} had ended as ${before.conclusion}, and is now ${conclusion ?? state}`);
      }
      if (attempts > (job.planned.spec.environment ? 1 : MAX_ATTEMPTS)) {
        fail(`job ${nameOf(job)} was started ${attempts} times`);
      }
      if (!conclusion && job.run.conclusion) fail(`job ${nameOf(job)} is ${state}, and its run has ended`);
    }
  });

  return {
    pending: () => [
      ...scenario.events
        .filter(({ id, workflows }) => firstRunsOf(id).length < workflows.length)
        .map(({ id }) => `${id} has not made its runs`),
      ...history
        .jobsIn('queued', 'running', 'cancelling')
        .map((job) => `job ${nameOf(job)} is ${job.status.state}`),
      ...[...history.runs.values()].flatMap((run) => {
        if (!run.conclusion) return `run ${run.id} has not ended`;
        const rerun = [...history.runs.values()].some(({ previous }) => previous === run);
        return run.rerunAsked && !rerun ? `run ${run.id} has not been re-run` : [];
      }),
    ],
    async atRest() {
      for (const { id, tenant } of scenario.events) {
        const { reply } = await cell.gateway.call(tokens.member(tenant), getEvent, { event: id });
        const listed = reply.state === 'processed' ? reply.runs.toSorted().join() : reply.reason;
        const made = firstRunsOf(id).map((run) => run.id);
        if (listed !== made.sort().join()) fail(`${id} made the runs ${made}, and the API says: ${listed}`);
      }
      for (const run of history.runs.values()) await checkView(stage, run, fail);
    },
  };
};

async function checkView({ cell, tokens, history }: Stage, run: SeenRun, fail: (message: string) => void) {
  const { reply: view } = await cell.gateway.call(tokens.member(run.event.tenant), getRun, { run: run.id });
  for (const { id, state, conclusion } of view.jobs) {
    const stored = history.jobs.get(id)?.status.conclusion;
    if (state !== 'completed' || (stored ? conclusion !== stored : conclusion === 'success')) {
      fail(`job ${id} ended as ${stored ?? 'never started'}, and the API says ${conclusion ?? state}`);
    }
  }
  const results = [...run.planned.keys()].map((path) => jobAt(run, path)?.status.conclusion);
  if (view.conclusion === 'success' && results.some((result) => result !== 'success')) {
    fail(`run ${run.id} succeeded, and not all of its jobs did`);
  }
  if (view.conclusion === 'failure' && results.every((result) => result === 'success')) {
    fail(`run ${run.id} failed, and all of its jobs succeeded`);
  }
}
