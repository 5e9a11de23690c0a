/** No job is queued before its needs have ended and its approval is given, and it sees what its needs put out. */
import * as z from 'zod';
import { GUARDED } from '../scenario/workflows.ts';
import { jobAt, markOf, nameOf } from '../world/history.ts';
import type { Invariant } from './invariant.ts';

const Need = z.object({ outputs: z.object({ by: z.string().optional() }) });

export const order: Invariant = ({ world, history }, fail) => {
  world.listen((fact) => {
    if (fact.kind !== 'job' || fact.before || fact.job.status.conclusion) return;
    const { run, planned } = fact.job;
    const name = nameOf(fact.job);
    for (const other of run.jobs.values()) {
      if (planned.after.includes(other.planned.path) && !other.status.conclusion) {
        fail(`job ${name} was queued before ${nameOf(other)} had ended`);
      }
      if (other.planned.after.includes(planned.path))
        fail(`job ${name} came after ${nameOf(other)}, which needs it`);
    }
    const unmet = planned.gates.find((path) => jobAt(run, path)?.status.conclusion !== 'success');
    if (unmet) fail(`job ${name} was queued, though ${unmet} did not succeed`);
    if (planned.spec.environment === GUARDED && !run.reviews.get(planned.path)) {
      fail(`job ${name} was queued without an approval`);
    }
  });

  world.listen((fact) => {
    if (fact.kind !== 'claimed') return;
    const job = history.job(fact.hold.assignment.job);
    for (const [key, paths] of job.planned.needs) {
      const { by } = Need.parse(fact.hold.assignment.frame.contexts.needs[key]).outputs;
      const sources = paths
        .filter((path) => job.run.planned.get(path)?.spec.outputs)
        .map((path) => jobAt(job.run, path));
      const isRight = by
        ? sources.some((source) => source && by === markOf(source.id, source.status.attempts))
        : sources.length === 0 || sources.some((source) => source?.status.conclusion !== 'success');
      if (!isRight) fail(`job ${nameOf(job)} was given "${by ?? ''}" as the output of ${key}`);
    }
  });
};
