import { EXIT, type ExitCode } from '../bad-input.ts';
import { printJson } from '../display/text.ts';
import { catchInterrupts } from '../interrupts.ts';
import type { RunOptions } from '../run/options.ts';
import { exitCodeOf, toResult } from '../run/results.ts';
import { runWorkflows } from '../run/workflows.ts';

/** How long `always()` steps get after a SIGTERM. */
const GRACE_MS = 30_000;

export async function run(options: RunOptions): Promise<ExitCode> {
  using interrupts = catchInterrupts(GRACE_MS);
  try {
    const results = await runWorkflows(options, interrupts);
    if (options.json) printJson({ runs: results.runs.map(toResult), notRun: results.notRun });
    return exitCodeOf(results);
  } catch (error) {
    // Ctrl-C also reaches git, whose failure is then nobody's fault.
    if (!interrupts.first.aborted) throw error;
    console.error('waggle: interrupted');
    if (options.json) printJson({ runs: [], notRun: [] });
    return EXIT.failure;
  }
}
