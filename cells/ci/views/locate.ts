/** Finds a run or a job for a caller. What is not the caller's does not exist. */
import { ApiError } from '../../../protocol/core/errors.ts';
import { splitJobId } from '../../../protocol/core/names.ts';
import type { Member } from '../../identity/callers.ts';
import type { Cell } from '../../platform/cell.ts';
import type { Job } from '../jobs/job.ts';
import { readJob } from '../jobs/store.ts';
import type { Leg, LegAddress, Node, Run } from '../runs/run.ts';
import { readRun } from '../runs/store.ts';
import { Tree } from '../runs/tree.ts';

type Viewer = Pick<Member, 'tenant' | 'repository'>;

export async function locateRun(cell: Cell, { tenant, repository }: Viewer, id: string): Promise<Run> {
  const run = await readRun(cell, tenant, id);
  if (!run || (repository !== undefined && repository !== run.repository)) {
    throw new ApiError('not-found', `there is no run ${id}`);
  }
  return run;
}

export interface Located {
  tree: Tree;
  address: LegAddress;
  node: Node;
  /** Absent until the job's needs have ended. */
  leg?: Leg;
  /** Absent until it has been queued. */
  job?: Job;
}

export async function locateJob(cell: Cell, member: Viewer, id: string): Promise<Located> {
  const { run, ...address } = splitJobId(id);
  const tree = new Tree(await locateRun(cell, member, run));
  const node = tree.findNode(address.node);
  if (!node?.parent || address.leg >= Math.max(1, node.legs.length)) {
    throw new ApiError('not-found', `there is no job ${id}`);
  }
  const stored = await readJob(cell, { tenant: member.tenant, id: tree.jobId(address) });
  return { tree, address, node, leg: tree.findLeg(address), job: stored?.value };
}
