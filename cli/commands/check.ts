import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import type { Command } from 'commander';
import { formatProblem, inOrder, type Problem, WorkflowError } from '../../workflow/core/problem.ts';
import { portabilityWarnings } from '../../workflow/lint/portability.ts';
import { actionSlips, workflowSlips } from '../../workflow/lint/slips.ts';
import { parseAction } from '../../workflow/parse/action.ts';
import type { Workflow } from '../../workflow/parse/model.ts';
import { parseWorkflow } from '../../workflow/parse/parse.ts';
import { loadCalls, remoteFile } from '../../workflow/plan/call.ts';
import { BadInput, EXIT, type ExitCode } from '../core/bad-input.ts';
import { count, oneLine, printJson } from '../display/text.ts';
import {
  pathOf,
  readCalled,
  readWorkflowText,
  WORKFLOWS_FOLDER,
  workflowsIn,
} from '../repository/workflow-files.ts';
import type { Exit } from './options.ts';

interface Verdict {
  file: string;
  errors: Problem[];
  /** What is valid, but looks like a slip or would not run here as it does on GitHub. */
  warnings: Problem[];
}

export function register(program: Command, exit: Exit): void {
  program
    .command('check')
    .summary('validate workflow and action files')
    .description(
      'Validates workflow files and any action.yml that is named, and warns of what would not run as it does on GitHub. Warnings exit with 0.',
    )
    .argument('[FILE...]', "files, folders of them, or repositories (default: this repository's workflows)")
    .option('-C, --directory <DIR>', 'act as if started in this folder', '.')
    .option('--json', 'print the errors and warnings as JSON')
    .action(async (files, options) => exit(await check(files, options)));
}

async function check(
  named: string[],
  { directory, json }: { directory: string; json?: boolean },
): Promise<ExitCode> {
  if (!(await isFolder(directory))) throw new BadInput(`${directory} is not a folder`);
  const verdicts: Verdict[] = [];
  for (const file of await filesToCheck(named, directory)) verdicts.push(await checkFile(file));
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

async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isDirectory() ?? false;
}

/** As paths that lead there from where the user is, whatever -C says. */
async function filesToCheck(named: string[], directory: string): Promise<string[]> {
  const usual = join(topOf(directory) ?? directory, WORKFLOWS_FOLDER);
  if (named.length === 0) return workflowsIn(usual);
  const files = named.map(async (name) => {
    const path = pathOf(name, directory, usual);
    if (!(await isFolder(path))) return [path];
    return workflowsIn(existsSync(join(path, WORKFLOWS_FOLDER)) ? join(path, WORKFLOWS_FOLDER) : path);
  });
  return (await Promise.all(files)).flat();
}

/** The nearest folder, from this one up, that has workflows or is the top of a repository. It needs no git. */
function topOf(folder: string): string | undefined {
  if ([WORKFLOWS_FOLDER, '.git'].some((sign) => existsSync(join(folder, sign)))) return folder;
  const parent = join(folder, '..');
  return resolve(parent) === resolve(folder) ? undefined : topOf(parent);
}

function isAmongWorkflows(file: string): boolean {
  return dirname(resolve(file)).endsWith(`/${WORKFLOWS_FOLDER}`);
}

async function checkFile(file: string): Promise<Verdict> {
  try {
    const source = await readWorkflowText(file);
    if (/^action\.ya?ml$/.test(basename(file)) && !isAmongWorkflows(file)) {
      const action = parseAction(file, source);
      return {
        file,
        errors: [],
        warnings: action.kind === 'composite' ? inOrder(actionSlips(action, source)) : [],
      };
    }
    const workflow = parseWorkflow(file, source);
    await checkLocalCalls(workflow);
    const warnings = inOrder([...workflowSlips(workflow, source), ...portabilityWarnings(workflow)]);
    return { file, errors: [], warnings };
  } catch (error) {
    if (error instanceof WorkflowError) return { file, errors: error.problems, warnings: [] };
    if (error instanceof BadInput)
      return { file, errors: [{ file, line: 1, column: 1, message: error.message }], warnings: [] };
    throw error;
  }
}

/** Only a file in its usual folder tells where its repository starts. Nothing is fetched. */
async function checkLocalCalls(workflow: Workflow): Promise<void> {
  if (!isAmongWorkflows(workflow.file)) return;
  const top = resolve(workflow.file, '../../..');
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
