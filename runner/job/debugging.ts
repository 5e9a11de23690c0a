// Holds a job at a step that has failed, for somebody who sits at the runner to look into it.
import type { Invocation } from '../processes/job-processes.ts';
import type { JobClock } from './clock.ts';
import type { Ending, StepRun } from './job.ts';
import { invocationInJob } from './step-process.ts';

/** After `continue`, later steps run as if this one had passed. The job fails all the same. */
export type Resumption = 'retry' | 'continue' | 'fail';

/** Its texts are masked. */
export interface Breakpoint {
  job: string;
  name: string;
  step: string;
  /** Such as `exited with code 1`. */
  how: string;
  /** What the step ran, if it got as far as a process. */
  command?: string;
  inContainer: boolean;
  /** Opens a shell in the step's folder and environment. It needs a terminal. */
  shell: Invocation;
  /** No later than the last entry of the job's log. */
  pausedAt: number;
  cancel: AbortSignal;
  kill: AbortSignal;
}

export type OnStepFailure = (breakpoint: Breakpoint) => Promise<Resumption>;

/** Without start-up files, which would change the step's environment. An image may have no bash. */
const SHELL = `
  if command -v bash >/dev/null; then PS1='debug:\\W\\$ ' HISTFILE= exec bash --noprofile --norc -i; fi
  PS1='debug$ ' exec /bin/sh -i`;

export class Debugging {
  /** The titles of the steps that passed only when they were retried. */
  readonly #retried = new Set<string>();
  /** By title: what the user last chose for a step that failed. */
  readonly #chosen = new Map<string, Resumption>();
  readonly #onFailure: OnStepFailure;
  readonly #clock: JobClock;

  constructor(onFailure: OnStepFailure, clock: JobClock) {
    this.#onFailure = onFailure;
    this.#clock = clock;
  }

  /** Runs one of the job's own steps, as often as the user asks. A composite action is retried as a whole. */
  async step(run: StepRun, title: string, runOnce: () => Promise<Ending>): Promise<Ending> {
    const { job } = run;
    for (let isRetry = false; ; isRetry = true) {
      job.failedProcess = undefined;
      const ending = await runOnce();
      const { result, conclusion } = ending;
      if (isRetry && conclusion === 'success') this.#retried.add(title);
      // A `wait` that names a culprit only passes on a failure at which the job has paused already.
      if (conclusion !== 'failure' || result.outcome !== 'failure' || result.culprit !== undefined)
        return ending;
      if (job.cancel.aborted || job.halt.aborted) return ending;

      const resumption = await this.#pause(run, title, result.how);
      this.#chosen.set(title, resumption);
      if (resumption !== 'retry') return ending;
      job.log.write('Retrying the step.', 'notice');
      for (const name of Object.keys(run.outputs)) delete run.outputs[name];
    }
  }

  continuesAfter(title: string, { result }: Ending): boolean {
    return result.outcome === 'failure' && this.#chosen.get(result.culprit ?? title) === 'continue';
  }

  /** For a job that passed, perhaps thanks to what was done in a shell, which the next run will not have. */
  get caveat(): string | undefined {
    const [title] = this.#retried;
    return title === undefined
      ? undefined
      : `step "${title}" passed only when it was retried from the debug shell`;
  }

  async #pause(run: StepRun, title: string, how: string): Promise<Resumption> {
    const { log, execution, containers, folders, failedProcess, cancel } = run.job;
    const { invocation, run: failed = run } = failedProcess ?? {};
    const shell = {
      file: '/bin/sh',
      args: ['-c', SHELL],
      cwd: invocation?.cwd ?? folders.workspace,
      env: { ...invocation?.env, TERM: execution.host.env.TERM ?? 'dumb' },
    };
    const pausedAt = Date.now();
    log.write('Paused for debugging.', 'notice');
    using _paused = this.#clock.pause();
    return await this.#onFailure({
      job: execution.assignment.job,
      name: execution.assignment.name,
      step: log.masker.mask(title),
      how: log.masker.mask(how),
      command: invocation && log.masker.mask([invocation.file, ...invocation.args].join(' ')),
      inContainer: containers?.job !== undefined,
      shell: invocationInJob(failed, shell, { terminal: true }),
      pausedAt,
      cancel,
      kill: execution.kill,
    });
  }
}
