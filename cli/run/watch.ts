/** `--watch`: runs again whenever the working tree has changed, until Ctrl-C. */
import type { Command } from 'commander';
import { ApiError } from '../../protocol/core/errors.ts';
import { WorkflowError } from '../../workflow/core/problem.ts';
import { BadInput, type ExitCode } from '../core/bad-input.ts';
import { reportError } from '../display/report-error.ts';
import { oneLine } from '../display/text.ts';
import { topOf } from '../repository/repository.ts';
import type { RunRequest } from './options.ts';
import { changedFiles, nextChange, readTreeState } from './tree-state.ts';

/** Returns the last run's exit status. A run is never cut short: what changes during it starts the next. */
export async function runOnChanges(
  { options, interrupts }: RunRequest,
  runOnce: () => Promise<ExitCode>,
  command: Command,
): Promise<ExitCode> {
  const top = await topOf(options.directory);
  const say = options.json ? console.error : console.log;
  const stop = interrupts.first;
  // Read before each run takes its snapshot, so that no change falls between the two.
  let tested = await readTreeState(top);

  for (let isFirst = true; ; isFirst = false) {
    const code = await runOnce().catch((error: unknown) => {
      if (!mayPass(error, isFirst)) throw error;
      return reportError(error, command);
    });
    if (stop.aborted) return code;
    say('\nWatching for changes. Press Ctrl-C to stop.');
    // Ctrl-C also reaches git.
    const state = await nextChange(top, tested, stop).catch((error: unknown) => {
      if (!stop.aborted) throw error;
    });
    if (!state) return code;
    const [first = '', ...others] = changedFiles(tested, state);
    say(`\nChanged: ${oneLine(first)}${others.length > 0 ? ` and ${others.length} more` : ''}`);
    tested = state;
  }
}

/** An edit can mend a workflow file. Any other refusal of the first run is about the options, which none can. */
function mayPass(error: unknown, isFirst: boolean): boolean {
  return (
    error instanceof WorkflowError || (!isFirst && (error instanceof BadInput || error instanceof ApiError))
  );
}
