import { stat } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { loadCalls, remoteFile } from '../../workflow/call.ts';
import type { Workflow } from '../../workflow/model.ts';
import { parseWorkflow } from '../../workflow/parse.ts';
import { portabilityWarnings } from '../../workflow/portability.ts';
import { formatProblem, type Problem, WorkflowError } from '../../workflow/problem.ts';
import { BadInput, EXIT, type ExitCode } from '../bad-input.ts';
import { count, oneLine, printJson } from '../display/text.ts';
import { readCalled, readWorkflowText, WORKFLOWS_FOLDER, workflowsIn } from '../workflow-files.ts';

interface Verdict {
  file: string;
  errors: Problem[];
  /** What is valid, and would not run here as it does on GitHub. */
  warnings: Problem[];
}

export async function check(named: string[], { json }: { json?: boolean }): Promise<ExitCode> {
  const verdicts: Verdict[] = [];
  for (const path of named.length > 0 ? named : [WORKFLOWS_FOLDER]) {
    const isFolder = (await stat(path).catch(() => undefined))?.isDirectory() ?? named.length === 0;
    for (const file of isFolder ? await workflowsIn(path) : [path]) verdicts.push(await checkFile(file));
  }
  const broken = verdicts.filter(({ errors }) => errors.length > 0).length;

  if (json) {
    printJson({ files: verdicts });
  } else {
    for (const { errors, warnings } of verdicts) {
      const marked = warnings.map((warning) => ({ ...warning, message: `warning: ${warning.message}` }));
      for (const problem of [...errors, ...marked]) console.error(oneLine(formatProblem(problem)));
    }
    const warnings = verdicts.flatMap((verdict) => verdict.warnings).length;
    console.log(
      `${count(verdicts.length, 'file')} checked: ${broken} with errors, ${count(warnings, 'warning')}`,
    );
  }
  return broken > 0 ? EXIT.badInput : EXIT.success;
}

async function checkFile(file: string): Promise<Verdict> {
  try {
    const workflow = parseWorkflow(file, await readWorkflowText(file));
    await checkLocalCalls(workflow);
    return { file, errors: [], warnings: portabilityWarnings(workflow) };
  } catch (error) {
    if (error instanceof WorkflowError) return { file, errors: error.problems, warnings: [] };
    if (error instanceof BadInput)
      return { file, errors: [{ file, line: 1, column: 1, message: error.message }], warnings: [] };
    throw error;
  }
}

/** Only a file in its usual folder tells where its repository starts. Nothing is fetched. */
async function checkLocalCalls(workflow: Workflow): Promise<void> {
  const folder = dirname(resolve(workflow.file));
  if (!folder.endsWith(`/${WORKFLOWS_FOLDER}`)) return;
  const top = join(folder, '../..');
  const skips = (key: string): boolean => remoteFile(key) !== undefined;
  try {
    const { sources } = await readCalled(top, workflow, { skips });
    loadCalls(workflow, (key) => sources[key], skips);
  } catch (error) {
    if (!(error instanceof WorkflowError)) throw error;
    // A called file goes by its path from the top, and the user may be elsewhere.
    const fromHere = (file: string) => (file === workflow.file ? file : relative('.', join(top, file)));
    throw new WorkflowError(error.problems.map((problem) => ({ ...problem, file: fromHere(problem.file) })));
  }
}
