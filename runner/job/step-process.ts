// Runs a step's process, on the runner or in the job's container, and applies what it asks for.
import { randomUUID } from 'node:crypto';
import { delimiter } from 'node:path';
import { LIMITS } from '../../protocol/core/limits.ts';
import type { Strings } from '../../protocol/core/names.ts';
import { sameName } from '../../workflow/core/template.ts';
import { passEnv } from '../containers/docker.ts';
import { type Mount, translate } from '../containers/mounts.ts';
import { STEP_MARK, stopStepIn } from '../containers/stop.ts';
import { withInherited } from '../home/home.ts';
import { HintReader } from '../output/hints.ts';
import { type Effects, StepOutput } from '../output/step-output.ts';
import type { Invocation } from '../processes/job-processes.ts';
import { describeExit, runReading } from '../processes/read-lines.ts';
import { applyCommandFiles, createCommandFiles } from './command-files.ts';
import { defaultVariables } from './contexts.ts';
import { StepFailure, type StepRun } from './job.ts';

/** What the workflow and the runner set. The machine's or the image's own variables lie beneath. */
export function stepVariables(run: StepRun): Strings {
  return { CI: 'true', ...run.job.env, ...run.env, ...defaultVariables(run) };
}

function searchPath({ job, env }: StepRun): string {
  const base = env.PATH ?? job.env.PATH ?? job.containers?.job?.path ?? job.inherited.PATH;
  // A step may have exported its PATH, with these already in front.
  if (base?.startsWith(job.path.join(delimiter) + delimiter)) return base;
  return [...job.path, ...(base ? [base] : [])].join(delimiter);
}

export function prependPath(path: string[], directory: string): string[] {
  return [directory, ...path.filter((known) => known !== directory)];
}

/** Its `env` is added to the step's variables. */
export async function runInJob(run: StepRun, invocation: Invocation): Promise<void> {
  const { docker, containers, delays, halt } = run.job;
  const container = containers?.job?.id;
  const mark = randomUUID();
  const env = { ...invocation.env, ...(container && { [STEP_MARK]: mark }) };
  try {
    await runStepProcess(run, invocationInJob(run, { ...invocation, env }));
  } catch (error) {
    run.job.failedProcess = { run, invocation };
    throw error;
  } finally {
    if (container && run.stop.aborted)
      await stopStepIn(docker, { container, mark, delays, reason: run.stop.reason }, halt);
  }
}

/** What the runner starts so that a process runs where the job's steps do, with this step's variables. */
export function invocationInJob(
  run: StepRun,
  { file, args, cwd, env }: Invocation,
  { terminal = false } = {},
): Invocation {
  const { containers, docker, inherited } = run.job;
  const variables = { ...stepVariables(run), ...env, PATH: searchPath(run) };
  if (!containers?.job) return { file, args, cwd, env: withInherited(inherited, variables) };
  const passed = passEnv(variables);
  const flags = [...(terminal ? ['--interactive', '--tty'] : []), '--workdir', cwd, ...passed.flags];
  return docker.invocation(['exec', ...flags, containers.job.id, file, ...args], passed.env);
}

/** Throws if the step is to fail. */
export async function runStepProcess(
  run: StepRun,
  invocation: Invocation,
  mounts: Mount[] = [],
): Promise<void> {
  const { job, files, stop } = run;
  const { log, matchers, folders } = job;
  const effects = effectsOf(run);
  const output = new StepOutput({
    log,
    matchers,
    effects,
    places: { workspace: folders.workspace, toHost: (path) => translate(path, mounts, 'host') },
    allowUnsecure: /^true$/i.test({ ...job.env, ...run.env }.ACTIONS_ALLOW_UNSECURE_COMMANDS ?? ''),
  });

  createCommandFiles(files);
  const hints = new HintReader(output);
  const exit = await runReading(job, invocation, hints, stop);
  const fileFault = await applyCommandFiles(files, effects, log);

  const ending = describeExit(exit);
  const faults = [output.failure, fileFault].filter((fault) => fault !== undefined);
  const decisive = ending === undefined ? faults.pop() : undefined;
  for (const fault of faults) log.error(fault);
  if (ending !== undefined) throw new StepFailure(hints.explain(ending));
  if (decisive !== undefined) throw new Error(decisive);
}

function effectsOf({
  job,
  env,
  outputs,
  planned,
}: StepRun): Effects & { addSummary(markdown: string): void } {
  return {
    setOutput(name, value) {
      setIgnoringCase(outputs, name, value);
    },
    saveState(name, value) {
      setIgnoringCase(planned.state, name, value);
    },
    setEnv(name, value) {
      // It would run a step's code inside every later action.
      if (sameName(name, 'NODE_OPTIONS')) {
        job.log.error('NODE_OPTIONS cannot be set for later steps. Use "env".');
        return;
      }
      job.env[name] = value;
      if (job.deferred) job.deferred.env[name] = value;
      // For the step's own `continue-on-error`, this wins over its `env`.
      env[name] = value;
    },
    addPath(directory) {
      if (directory === '') return;
      job.path = prependPath(job.path, directory);
      job.deferred?.path.push(directory);
    },
    addSummary(markdown) {
      if (markdown === '') return;
      if (Buffer.byteLength([...job.summaries, markdown].join('\n')) > LIMITS.summaryBytes) {
        throw new Error(
          `a job's summaries may have ${LIMITS.summaryBytes} bytes in all, so this one is left out`,
        );
      }
      job.summaries.push(markdown);
    },
  };
}

function setIgnoringCase(values: Strings, name: string, value: string): void {
  values[Object.keys(values).find((known) => sameName(known, name)) ?? name] = value;
}
