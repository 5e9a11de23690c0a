import type { Command } from 'commander';
import { listUsablePools } from '../../protocol/ci/pools.ts';
import type { PreviewJob } from '../../workflow/plan/preview.ts';
import { EXIT, type ExitCode } from '../core/bad-input.ts';
import { count, oneLine, printJson, safeLines } from '../display/text.ts';
import { isRemote, type RunnerOptions } from '../run/options.ts';
import { preview, type SelectionOptions, select } from '../run/selection.ts';
import { judgeUnmatched, unmatchedPolicy } from '../run/unmatched.ts';
import { connect } from '../session/server.ts';
import { type Exit, withRunners, withSelection } from './options.ts';

interface PlanOptions extends SelectionOptions, RunnerOptions {
  json?: boolean;
}

export function register(program: Command, exit: Exit): void {
  withRunners(withSelection(program.command('plan')))
    .summary('list the jobs that "run" would start')
    .description(
      'Lists the jobs that "run" would start if all of them succeeded, and runs nothing. A job that depends on another\'s outputs is listed once, as undecided.',
    )
    .option('--json', 'print the jobs as JSON')
    .action(async (options) => exit(await plan(options)));
}

async function plan(options: PlanOptions): Promise<ExitCode> {
  const policy = unmatchedPolicy(options);
  await using selection = await select(options);
  const runners = { policy, pools: await labelsOfPools(options) };
  const planned = selection.chosen.map((chosen) => ({ chosen, jobs: preview(selection, chosen, runners) }));
  const verdict = judgeUnmatched(
    planned.map(({ chosen, jobs }) => ({
      chosen,
      jobs: jobs.map((job) => ({ ...job, skipped: job.state === 'skipped' })),
    })),
    options,
  );
  const runs = planned.map(({ chosen: { workflow }, jobs }) => ({
    workflow: workflow.name ?? workflow.file,
    file: workflow.file,
    jobs,
  }));

  const notes = [...selection.notes, ...selection.chosen.flatMap(({ called }) => called.missing)];
  for (const line of notes.flatMap((note) => safeLines(note))) console.error(line);
  if (options.json) printJson({ runs, notRun: selection.notRun });
  else for (const line of runs.flatMap(listing)) console.log(oneLine(line));
  for (const line of verdict.notes) console.error(oneLine(line));
  return verdict.passed ? EXIT.success : EXIT.failure;
}

/** Of the pools that `run` would use with the same options. */
async function labelsOfPools(options: PlanOptions): Promise<string[][]> {
  if (!isRemote(options)) {
    const { LOCAL_LABELS } = await import('../../local/labels.ts');
    return [[...LOCAL_LABELS, ...(options.label ?? [])]];
  }
  const { pools } = await connect(options, 'tenant').call(listUsablePools, {});
  return pools.filter(({ draining }) => !draining).map(({ labels }) => labels);
}

function listing({ workflow, file, jobs }: { workflow: string; file: string; jobs: PreviewJob[] }): string[] {
  const width = jobs.reduce((widest, { name }) => Math.max(widest, Math.min(name.length, 60)), 0);
  return [
    `${workflow} (${file}): ${count(jobs.length, 'job')}`,
    ...jobs.map((job) => `  ${job.name.padEnd(width)}  ${describe(job)}`),
  ];
}

function describe(job: PreviewJob): string {
  const after = job.needs.length > 0 ? `, after ${job.needs.join(', ')}` : '';
  return job.state === 'planned' ? `on ${job.labels.join(' + ')}${after}` : `${job.state}: ${job.reason}`;
}
