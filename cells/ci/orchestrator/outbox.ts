/** Carries out the entries of a run's outbox. Each is safe to repeat, and to interleave with another invocation's. */
import pMap from 'p-map';
import type { Announcement } from '../../../protocol/ci/announcements.ts';
import type { Cell } from '../../platform/cell.ts';
import { batches, FAN_OUT } from '../../platform/runtime/batches.ts';
import { Corrupt } from '../../platform/store/errors.ts';
import { ABSENT } from '../../platform/store/table.ts';
import { enqueue, followUp } from '../dispatch/follow-up.ts';
import { joinGroup, leaveGroup } from '../groups/store.ts';
import type { Job } from '../jobs/job.ts';
import { cancel, create, end, type JobOrder, NO_WORK } from '../jobs/lifecycle.ts';
import { changeJob, momentOf } from '../jobs/store.ts';
import { announce, jobChanged } from '../runs/announce.ts';
import { legOf } from '../runs/plan.ts';
import type { Effect, LegAddress, OutboxEntry } from '../runs/run.ts';
import type { Tree } from '../runs/tree.ts';
import type { Sources } from './sources.ts';

export async function carryOut(
  cell: Cell,
  tree: Tree,
  sources: Sources,
  entries: OutboxEntry[],
): Promise<void> {
  const effects = entries.map(({ effect }) => effect);
  await pMap(
    effects.filter((effect) => effect.kind === 'cancel'),
    (effect) => cancelJob(cell, tree, effect, effect.reason),
    FAN_OUT,
  );
  // In lots, so that the first jobs of a large matrix run while the last are being made.
  for (const lot of batches(
    effects.filter(({ kind }) => kind === 'start'),
    50,
  )) {
    const jobs = await pMap(lot, (address) => createJob(cell, tree, sources, address), FAN_OUT);
    await enqueue(cell, tree.run.tenant, jobs);
  }

  const { tenant, id: run, createdAt: askedAt } = tree.run;
  for (const { effect, number: turn } of entries) {
    const name = { run, node: effect.node, leg: effect.leg };
    if (effect.kind === 'leave') await leaveGroup(cell, tenant, effect.group, name);
    if (effect.kind === 'join' && tree.leg(effect).state !== 'done') {
      const { id, cancelInProgress, queue } = effect.group;
      await joinGroup(cell, tenant, id, { ...name, askedAt, turn, cancelInProgress, queue });
    }
  }

  // Last, so that no job waits for it, and the jobs that it tells of exist.
  const news = effects.flatMap((effect) => announcementOf(tree, effect) ?? []);
  if (tree.run.audience) await announce(cell, tree.run.audience, news);
}

function announcementOf(tree: Tree, effect: Effect): Announcement | undefined {
  const { tenant, id: run } = tree.run;
  if (effect.kind === 'announce-run') return { kind: 'run-changed', tenant, run, action: effect.action };
  return effect.kind === 'announce-job' ? jobChanged(tenant, tree.jobId(effect), effect.action) : undefined;
}

async function createJob(cell: Cell, tree: Tree, sources: Sources, address: LegAddress): Promise<Job> {
  const name = { tenant: tree.run.tenant, id: tree.jobId(address) };
  try {
    const order = { ...name, ...(await orderFor(tree, sources, address)) };
    return await changeJob(cell, name, (job) => job ?? create(order, momentOf(cell)), ABSENT);
  } catch (error) {
    if (!(error instanceof Corrupt)) throw error;
    const at = momentOf(cell);
    const failed = end(
      create({ ...name, ...NO_WORK }, at),
      { conclusion: 'failure', reason: error.message },
      at,
    );
    const job = await changeJob(cell, name, (job) => job ?? failed);
    await followUp(cell, job);
    return job;
  }
}

async function orderFor(
  tree: Tree,
  sources: Sources,
  address: LegAddress,
): Promise<Omit<JobOrder, 'tenant' | 'id'>> {
  const node = tree.node(address.node);
  const { labels, timeoutMinutes, environment } = legOf(await sources.plan(node), address.leg);
  return {
    plan: node.plan ?? '',
    labels,
    priority: (await sources.definition()).priority,
    timeoutMs: Math.round(timeoutMinutes * 60_000),
    repeatable: environment === undefined,
    ...(await sources.trust(tree)),
    audience: tree.run.audience?.job,
    rerunBy: tree.run.rerunBy,
    routes: await sources.route(tree, labels),
  };
}

/** A job that is not there yet is written as cancelled, so that a late start finds its place taken. */
async function cancelJob(cell: Cell, tree: Tree, address: LegAddress, reason: string): Promise<void> {
  const name = { tenant: tree.run.tenant, id: tree.jobId(address) };
  const job = await changeJob(cell, name, (job) => {
    const at = momentOf(cell);
    return cancel(job ?? create({ ...name, ...NO_WORK }, at), reason, at);
  });
  await followUp(cell, job);
}
