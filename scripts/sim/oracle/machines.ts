/** A machine runs one job, is never terminated while it holds that job's lease, and is terminated in the end. */
import type { Box } from '../world/facts.ts';
import { isLeased, nameOf, type SeenJob } from '../world/history.ts';
import type { Invariant } from './invariant.ts';

export const machines: Invariant = ({ world, scenario, cells }, fail) => {
  const byToken = new Map<string | undefined, Box>();
  const work = new Map<Box, { job: SeenJob; epoch: number }>();
  const lostSpot = new Set<SeenJob>();
  /** Those whose items say that they may take a job, or have one. */
  const inService = new Set<string>();

  const checkMaximum = ({ cell, pool }: Box) => {
    const max = scenario.pools.find(({ name }) => name === pool)?.machines?.max ?? 0;
    const { length } = [...byToken.values()].filter(
      (box) => box.up && box.cell === cell && box.pool === pool && inService.has(box.id),
    );
    if (length > max) fail(`pool ${pool} has ${length} machines, and its maximum is ${max}`);
  };
  const started = (box: Box, job: SeenJob) => {
    if (work.has(box)) fail(`machine ${box.id} got a second job, ${nameOf(job)}`);
    if (box.spot && lostSpot.has(job)) fail(`job ${nameOf(job)} lost a spot machine, and got another`);
    if (box.spot) lostSpot.add(job);
    work.set(box, { job, epoch: job.status.epoch });
  };
  const terminated = new Set<Box>();

  world.listen((fact) => {
    if (fact.kind === 'write' && fact.pk.startsWith('machine#')) {
      const id = fact.pk.split('#')[2] ?? '';
      if (/"state":"(booting|idle|busy)"/.test(fact.item?.content?.S ?? '')) inService.add(id);
      else inService.delete(id);
    } else if (fact.kind === 'launched') {
      byToken.set(fact.box.token, fact.box);
      checkMaximum(fact.box);
    } else if (fact.kind === 'job' && !isLeased(fact.before) && isLeased(fact.job.status)) {
      const box = byToken.get(fact.by.token);
      if (box && terminated.has(box))
        fail(`machine ${box.id} got job ${nameOf(fact.job)} after it was terminated`);
      if (box) started(box, fact.job);
    } else if (fact.kind === 'terminating') {
      terminated.add(fact.box);
      const { job, epoch } = work.get(fact.box) ?? {};
      if (job && isLeased(job.status) && job.status.epoch === epoch)
        fail(`machine ${fact.box.id} was terminated while it ran job ${nameOf(job)}`);
    }
  });

  return {
    pending: () =>
      cells.flatMap(({ cloud, dynamodb }) => [
        ...[...cloud.boxes.values()].flatMap(({ id, up }) => (up ? `machine ${id} is still up` : [])),
        ...dynamodb
          .items()
          .flatMap(({ pk, sk }) => (/^fleet#.*#/.test(pk?.S ?? '') ? `${pk?.S} holds ${sk?.S}` : [])),
      ]),
  };
};
