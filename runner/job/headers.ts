// What the log says about a step before the step says anything.
import type { Strings } from '../../protocol/names.ts';
import { evaluateString } from '../../workflow/evaluate.ts';
import { sourceText } from '../../workflow/template.ts';
import type { JobLog } from '../output/job-log.ts';
import { withScope } from './contexts.ts';
import type { StepRun } from './job.ts';

export async function titleOf(run: StepRun): Promise<string> {
  const { step, stage, job } = run;
  const { name } = step;
  // A name that cannot be evaluated is no reason to fail a step.
  const given =
    name && (await withScope(run, (scope) => evaluateString(name, scope)).catch(() => sourceText(name)));
  const title = given || `Run ${step.kind === 'run' ? sourceText(step.run).trimStart() : step.uses.text}`;
  return { pre: 'Pre ', main: '', post: 'Post ' }[stage] + firstLine(job.log, title);
}

export function printHeader(log: JobLog, command: string, details: string[]): void {
  log.write(`Run ${firstLine(log, command)}`, 'group');
  if (command.trim().includes('\n')) log.write(safe(log, command).trimEnd(), 'command');
  if (details.length > 0) log.write(details.join('\n'));
  log.write('', 'endgroup');
}

export function listInputs(inputs: Strings): string[] {
  const lines = Object.entries(inputs).map(([name, value]) => `  ${name}: ${value}`);
  return lines.length > 0 ? ['with:', ...lines] : [];
}

function firstLine(log: JobLog, text: string): string {
  return (
    safe(log, text)
      .trim()
      .split(/[\r\n]/, 1)[0] ?? ''
  );
}

/** A script is shown before it runs, which would give away a value that it is about to mask. */
function safe(log: JobLog, script: string): string {
  return log.masker.mask(script).replace(/(::add-mask::).*?(["']?)$/gim, '$1***$2');
}
