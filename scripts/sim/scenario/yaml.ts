/** A workflow's specification as the files that the cell is sent. */
import { stringify } from 'yaml';
import type { GroupSpec, JobSpec, WorkflowSpec } from './workflows.ts';

export function filesOf(
  workflow: WorkflowSpec,
  on: object = ['push', 'pull_request'],
): Record<string, string> {
  const jobs = Object.fromEntries(workflow.jobs.map((job) => [job.key, jobOf(job)]));
  const files = { [workflow.file]: stringify({ on, concurrency: concurrencyOf(workflow.group), jobs }) };
  for (const job of workflow.jobs) {
    if (job.kind !== 'call') continue;
    const source = job.callee.jobs.find((inner) => inner.kind === 'steps' && inner.outputs);
    const outputs = source && { by: { value: `\${{ jobs.${source.key}.outputs.by }}` } };
    Object.assign(files, filesOf(job.callee, { workflow_call: { outputs } }));
  }
  return files;
}

function jobOf(job: JobSpec): object {
  const matrix = { leg: Array.from({ length: job.legs }, (_, leg) => leg) };
  const common = {
    needs: job.needs.length > 0 ? job.needs : undefined,
    if: job.always ? 'always()' : undefined,
    strategy:
      job.legs > 1 ? { matrix, 'fail-fast': job.failFast, 'max-parallel': job.maxParallel } : undefined,
    concurrency: concurrencyOf(job.group),
  };
  if (job.kind === 'call') return { ...common, uses: `./${job.callee.file}` };
  return {
    ...common,
    'runs-on': [...job.labels],
    'timeout-minutes': job.timeoutMinutes,
    environment: job.environment,
    outputs: job.outputs ? { by: '${{ steps.work.outputs.by }}' } : undefined,
    steps: [{ id: 'work', run: 'make' }],
  };
}

function concurrencyOf(group: GroupSpec | undefined): object | undefined {
  if (!group) return undefined;
  return {
    group: group.perRef ? `${group.name}-\${{ github.ref }}` : group.name,
    'cancel-in-progress': group.policy === 'cancel-in-progress' || undefined,
    queue: group.policy === 'max' ? 'max' : undefined,
  };
}
