/** What scripts rely on: the exit status, and what `--json` prints. */
import { EXIT, type ExitCode } from '../core/bad-input.ts';
import { printJson } from '../display/text.ts';
import { hasFailed, type JobReport, type RunReport } from './report.ts';
import type { NotRun } from './selection.ts';

export interface Results {
  runs: RunReport[];
  notRun: NotRun[];
  /** What was asked for did not run, since no runner has its labels. */
  lackedRunner: boolean;
  /** Nobody has waited for the runs to end. */
  detached?: boolean;
}

export function exitCodeOf({ runs, lackedRunner, detached }: Results): ExitCode {
  return detached || !(runs.some(hasFailed) || lackedRunner) ? EXIT.success : EXIT.failure;
}

/** Every field is always there, as `null` where it does not apply. */
export function printResults({ runs, notRun, detached }: Results): void {
  // A run that a second Ctrl-C left behind counts as cancelled.
  const unended = detached ? null : 'cancelled';
  printJson({ runs: runs.map((run) => runResult(run, unended)), notRun });
}

function runResult(run: RunReport, unended: 'cancelled' | null): object {
  const { id, workflow, file, event, ref, sha, conclusion, reason, createdAt, endedAt, jobs } = run;
  return {
    ...{ id, workflow, file, event, ref, sha },
    conclusion: conclusion ?? unended,
    reason: reason ?? null,
    ...times(createdAt, endedAt),
    jobs: jobs.map((job) => jobResult(job, unended)),
  };
}

function jobResult(job: JobReport, unended: 'cancelled' | null): object {
  const { id, key, name, matrix, conclusion, reason, outputs, steps, annotations, summary } = job;
  return {
    ...{ id, key, name, matrix },
    conclusion: conclusion ?? unended,
    reason: reason ?? null,
    failedStep: steps.find((step) => step.conclusion === 'failure')?.name ?? null,
    queuedAt: job.queuedAt ?? null,
    ...times(job.startedAt, job.endedAt),
    outputs,
    steps: steps.map((step) => ({
      name: step.name,
      conclusion: step.conclusion ?? unended,
      ...times(step.startedAt, step.endedAt),
    })),
    annotations,
    summary,
    folder: job.folder ?? null,
    reused: job.reused ?? false,
  };
}

function times(startedAt: number | undefined, endedAt: number | undefined): object {
  const durationMs = startedAt === undefined || endedAt === undefined ? null : endedAt - startedAt;
  return { startedAt: startedAt ?? null, endedAt: endedAt ?? null, durationMs };
}
