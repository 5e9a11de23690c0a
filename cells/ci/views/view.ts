/** Runs and jobs as the API shows them. */
import pMap from 'p-map';
import type * as z from 'zod';
import type { getJob, JobView, RunView } from '../../../protocol/ci/runs.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { Corrupt } from '../../platform/store/errors.ts';
import type { Job } from '../jobs/job.ts';
import { getReport } from '../jobs/reports.ts';
import { readJobs } from '../jobs/store.ts';
import { getPlan, type Plan } from '../runs/plan.ts';
import { type LegAddress, type Node, ROOT, type Run } from '../runs/run.ts';
import { summaryOf } from '../runs/summary.ts';
import { addressesOf, Tree } from '../runs/tree.ts';
import { locateJob } from './locate.ts';

/** Leaves room in Lambda's 6 MB for the rest, and for escaping. */
const OUTPUT_CHARACTERS = 1_500_000;

export async function viewRun(cell: Cell, run: Run): Promise<RunView> {
  const tree = new Tree(run);
  const shown = shownUnder(tree, ROOT);
  const started = shown.filter((address) => ['active', 'done'].includes(tree.findLeg(address)?.state ?? ''));
  const [jobs, plans] = await Promise.all([
    readJobs(
      cell,
      run.tenant,
      started.map((address) => tree.jobId(address)),
    ),
    plansOf(cell, tree),
  ]);

  let room = OUTPUT_CHARACTERS;
  const views = await pMap(
    shown,
    async (address): Promise<JobView> => {
      const job = jobs.get(tree.jobId(address));
      const view = viewOf(tree, address, plans.get(address.node), job);
      if (job?.state !== 'completed' || !job.reported) return view;
      if (room <= 0) return { ...view, hasNotes: true, outputsOmitted: true };
      const { outputs, annotations, summary } = await getReport(cell, job);
      const hasNotes = annotations.length > 0 || summary !== '' || undefined;
      room -= JSON.stringify(outputs).length;
      return room > 0 ? { ...view, hasNotes, outputs } : { ...view, hasNotes, outputsOmitted: true };
    },
    FAN_OUT,
  );

  return { ...summaryOf(run), jobs: views };
}

export async function viewJob(cell: Cell, run: Run, id: string): Promise<z.infer<typeof getJob.reply>> {
  const { tree, address, node, job } = await locateJob(cell, run, id);
  const [plan, report] = await Promise.all([planOf(cell, tree, node), getReport(cell, job)]);
  return { ...viewOf(tree, address, plan, job), ...report };
}

/** In the order of the files. A call shows as a job only while its callee's jobs do not. */
export function shownUnder(tree: Tree, call: LegAddress): LegAddress[] {
  return tree.children(call).flatMap((node) => {
    if (node.legs.length === 0) return { node: node.number, leg: 0 };
    return addressesOf(node).flatMap((address) =>
      tree.children(address).length > 0 ? shownUnder(tree, address) : address,
    );
  });
}

/** By the number of their node. */
export async function plansOf(cell: Cell, tree: Tree): Promise<Map<number, Plan | undefined>> {
  const entry = async (node: Node) => [node.number, await planOf(cell, tree, node)] as const;
  return new Map(await pMap(tree.run.nodes, entry, FAN_OUT));
}

/** A damaged plan has failed its job, which says so. It must not hide the run. */
export async function planOf(cell: Cell, { run }: Tree, { plan }: Node): Promise<Plan | undefined> {
  try {
    return plan === undefined ? undefined : await getPlan(cell, run.tenant, run.id, plan);
  } catch (error) {
    if (error instanceof Corrupt) return undefined;
    throw error;
  }
}

export function viewOf(
  tree: Tree,
  address: LegAddress,
  plan: Plan | undefined,
  job: Job | undefined,
): JobView {
  const node = tree.node(address.node);
  const leg = tree.findLeg(address);
  const planned = plan?.legs[address.leg];
  const attempt = job?.attempts.at(-1);
  const ended = job?.state === 'completed' ? job : undefined;
  return {
    id: tree.jobId(address),
    key: node.key,
    name: planned?.name ?? node.name ?? node.key,
    matrix: planned?.matrix ?? null,
    node: node.number,
    needs: shownNeeds(tree, node),
    awaitsApproval: leg?.state === 'approval' ? leg.environment : undefined,
    review: leg?.review && { approved: leg.review === 'approved', by: leg.reviewedBy, at: leg.reviewedAt },
    waitsUntil: leg?.state === 'approval' || leg?.state === 'timer' ? leg.notBefore : undefined,
    pool: attempt?.pool,
    runner: attempt?.runner,
    state: job?.state ?? (leg?.state === 'done' ? 'completed' : 'waiting'),
    conclusion: ended?.conclusion ?? leg?.conclusion ?? null,
    reason: ended?.reason ?? leg?.reason,
    unmatched: leg?.unmatched,
    outputs: {},
    attempts: job?.attempts.length ?? 0,
    logLines: attempt?.lines ?? 0,
    queuedAt: job?.queuedAt,
    startedAt: attempt?.startedAt,
    endedAt: ended?.endedAt,
  };
}

/**
 * The numbers of the shown nodes that a job waits for. A reusable workflow stands for its own jobs, and the first of
 * those need what their caller needs.
 */
export function shownNeeds(tree: Tree, node: Node): number[] {
  if (node.needs.length === 0) return node.parent ? shownNeeds(tree, tree.node(node.parent.node)) : [];
  return [...new Set(node.needs.flatMap((need) => lastOf(tree, tree.node(need))))];
}

/** The shown nodes with whose end this one ends. */
function lastOf(tree: Tree, node: Node): number[] {
  if (node.legs.length === 0) return [node.number];
  return addressesOf(node).flatMap((address) => {
    const inner = tree.children(address);
    if (inner.length === 0) return node.number;
    const needed = new Set(inner.flatMap(({ needs }) => needs));
    return inner.filter(({ number }) => !needed.has(number)).flatMap((last) => lastOf(tree, last));
  });
}
