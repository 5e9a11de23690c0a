/** Where a run's time went, and the chain of jobs that decided how long it took. Pure. */
import type { JobView, RunView } from '../../protocol/ci/runs.ts';

/** A job's three stretches. Each ends where the next begins. */
export interface Span {
  job: JobView;
  /** Its needs had ended. From here an approval, a concurrency group or `max-parallel` may hold it. */
  readyAt: number;
  queuedAt: number;
  startedAt: number;
  endedAt: number;
  critical: boolean;
}

/** Of the jobs that this attempt has queued, or holds for approval. */
export function spansOf(run: RunView, now: number): Span[] {
  const end = run.endedAt ?? now;
  const own = run.jobs.filter(({ id }) => id.startsWith(`${run.id}-`));
  const timed = own.filter((job) => job.queuedAt !== undefined || job.awaitsApproval !== undefined);
  const endOf = (job: JobView): number => job.endedAt ?? end;
  const lastOf = (jobs: JobView[]): JobView | undefined =>
    jobs.reduce<JobView | undefined>(
      (last, job) => (last && endOf(last) >= endOf(job) ? last : job),
      undefined,
    );

  const [all, timedByNode] = [Map.groupBy(own, ({ node }) => node), Map.groupBy(timed, ({ node }) => node)];
  const blockers = new Map<number, JobView | undefined>();
  /** The job whose end let a node go on. A skipped one has no times, and passes on its own. */
  const blockerOf = (node: number): JobView | undefined => {
    if (!blockers.has(node)) {
      const needs = all.get(node)?.[0]?.needs ?? [];
      blockers.set(node, lastOf(needs.flatMap((need) => timedByNode.get(need) ?? blockerOf(need) ?? [])));
    }
    return blockers.get(node);
  };

  const critical = new Set<JobView>();
  for (let job = lastOf(timed); job; job = blockerOf(job.node)) critical.add(job);

  return timed.map((job) => {
    const blocker = blockerOf(job.node);
    const endedAt = endOf(job);
    const queuedAt = job.queuedAt ?? endedAt;
    const startedAt = job.state === 'queued' ? endedAt : (job.startedAt ?? endedAt);
    const readyAt = Math.min(queuedAt, blocker ? endOf(blocker) : run.createdAt);
    return { job, readyAt, queuedAt, startedAt, endedAt, critical: critical.has(job) };
  });
}

export function totalsOf(spans: Span[]): { held: number; queued: number; running: number } {
  const sum = (part: (span: Span) => number): number =>
    spans.reduce((total, span) => total + Math.max(0, part(span)), 0);
  return {
    held: sum(({ readyAt, queuedAt }) => queuedAt - readyAt),
    queued: sum(({ queuedAt, startedAt }) => startedAt - queuedAt),
    running: sum(({ startedAt, endedAt }) => endedAt - startedAt),
  };
}
