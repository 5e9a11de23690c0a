/** What scripts rely on: the exit status, and what `--json` prints. */
import type { RunView } from '../../protocol/runs.ts';
import { EXIT, type ExitCode } from '../bad-input.ts';
import type { NotRun } from '../selection.ts';

export interface Results {
  runs: RunView[];
  notRun: NotRun[];
  /** What was asked for did not run, since no runner has its labels. */
  lackedRunner: boolean;
}

export function exitCodeOf({ runs, lackedRunner }: Results): ExitCode {
  const passed = runs.every(({ conclusion }) => conclusion === 'success' || conclusion === 'skipped');
  return passed && !lackedRunner ? EXIT.success : EXIT.failure;
}

/** A run that a second Ctrl-C left behind counts as cancelled. */
export function toResult({ workflow, conclusion, jobs }: RunView): object {
  return {
    workflow,
    conclusion: conclusion ?? 'cancelled',
    jobs: jobs.map(({ key, name, matrix, conclusion, outputs }) => ({
      key,
      name,
      matrix,
      conclusion: conclusion ?? 'cancelled',
      outputs,
    })),
  };
}
