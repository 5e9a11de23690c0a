import { randomUUID } from 'node:crypto';
import { mkdir, stat, writeFile } from 'node:fs/promises';
import { delimiter, join, resolve } from 'node:path';
import { evaluateString } from '../../workflow/expressions/evaluate.ts';
import type { RunStep } from '../../workflow/parse/model.ts';
import { withScope } from '../job/contexts.ts';
import { printHeader } from '../job/headers.ts';
import type { StepRun } from '../job/job.ts';
import { runInJob } from '../job/step-process.ts';
import { findOnPath, shellFor } from './shells.ts';

export async function runScript(outer: StepRun, step: RunStep): Promise<void> {
  // As on GitHub, a composite action's script finds these empty. Its `env` and `if` can still read them.
  const run = { ...outer, github: { ...outer.github, action_repository: '', action_ref: '' } };
  const { job, level } = run;
  const { workspace, temp } = job.folders;
  // A composite action is not subject to the defaults of the workflow that uses it.
  const defaults = level === job.root ? job.defaults : {};
  const { script, setting, folder } = await withScope(run, (scope) => ({
    script: evaluateString(step.run, scope),
    setting: evaluateString(step.shell, scope) || defaults.shell,
    // An empty one is the workspace, and not the default.
    folder: evaluateString(step.workingDirectory, scope) ?? defaults['working-directory'] ?? '',
  }));

  const contained = job.containers?.job !== undefined;
  // As on GitHub, GITHUB_PATH has a say in which shell runs, and a PATH that the workflow sets has none.
  const path = [...job.path, job.inherited.PATH ?? ''].join(delimiter);
  const shell = shellFor(setting, !contained && findOnPath('bash', path) ? 'bash' : 'sh');
  printHeader(job.log, script, [`shell: ${shell.program} ${shell.format}`]);
  const file = contained ? shell.program : findOnPath(shell.program, path);
  if (!file) {
    // Masked before it is cut, since the first word may be a piece of a secret.
    const [shown] = job.log.masker.mask(setting || shell.program).split(' ');
    throw new Error(`${shown}: command not found`);
  }

  const cwd = resolve(workspace, folder);
  if (!contained && !(await stat(cwd).catch(() => undefined))?.isDirectory()) {
    throw new Error(`the working directory "${folder || '.'}" does not exist`);
  }
  const scriptFile = join(temp, randomUUID() + shell.extension);
  await mkdir(temp, { recursive: true });
  await writeFile(scriptFile, shell.wrap(script));
  await runInJob(run, { file, args: shell.argumentsFor(scriptFile), cwd, env: {} });
}
