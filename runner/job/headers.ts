// What the log says about a step before the step says anything.
import { messageOf } from '../../protocol/core/errors.ts';
import type { Strings } from '../../protocol/core/names.ts';
import { sourceText, type Template } from '../../workflow/core/template.ts';
import { evaluateString } from '../../workflow/expressions/evaluate.ts';
import type { JobLog } from '../output/job-log.ts';
import { withScope } from './contexts.ts';
import type { StepRun } from './job.ts';

/** A name that cannot be evaluated is no reason to fail a step: it is shown as it was written. */
export async function titleOf(run: StepRun): Promise<{ title: string; warning?: string }> {
  const { step, stage, job, planned } = run;
  if (stage === 'post') return { title: `Post ${planned.title}` };
  let warning: string | undefined;
  const named =
    step.name &&
    (await textOf(run, step.name, (error) => {
      if (stage === 'main') warning = `The step's name is shown as written: ${messageOf(error)}`;
    }));
  planned.title = firstLine(job.log, named || (await defaultName(run)));
  return { title: stage === 'pre' ? `Pre ${planned.title}` : planned.title, warning };
}

async function defaultName(run: StepRun): Promise<string> {
  const { step } = run;
  switch (step.kind) {
    case 'run':
      return `Run ${(await textOf(run, step.run)).trimStart()}`;
    case 'uses':
      return `Run ${step.uses.text}`;
    default:
      return step.defaultName;
  }
}

function textOf(run: StepRun, template: Template, onError?: (error: unknown) => void): Promise<string> {
  return withScope(run, (scope) => evaluateString(template, scope)).catch((error: unknown) => {
    onError?.(error);
    return sourceText(template);
  });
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
