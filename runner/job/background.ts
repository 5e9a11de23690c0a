// Steps with `background: true`, which is also what those of a `parallel` group are. Such a step sees the
// job as it was when the step was reached, and the job sees what it did only after a `wait` or `cancel`.
import type { ControlStep } from '../../workflow/parse/model.ts';
import { implicitWait } from '../../workflow/parse/steps.ts';
import type { PlannedStep } from '../actions/plan.ts';
import { Matchers } from '../output/matchers.ts';
import { Termination } from '../processes/job-processes.ts';
import { type Ending, type Exports, type Job, StepCancelled, StepFailure, type StepRun } from './job.ts';
import { onAbort } from './signals.ts';
import { Slots } from './slots.ts';
import { prependPath } from './step-process.ts';

/** GitHub's limit. */
const AT_ONCE = 10;

interface Started {
  planned: PlannedStep;
  title: string;
  exports: Exports;
  terminator: AbortController;
  ended: Promise<Ending>;
  /** The job has yet to see its end, or to answer for its failure. */
  outstanding: boolean;
}

export class BackgroundSteps {
  readonly #slots = new Slots(AT_ONCE);
  /** By context name. One that was skipped is not here. */
  readonly #started = new Map<string, Started>();

  /** Takes over the step that the log has just begun. `work` gets the step with a job of its own to change. */
  start(run: StepRun, title: string, work: (apart: StepRun) => Promise<Ending>): void {
    const { job, planned, step } = run;
    const exports: Exports = { env: {}, path: [] };
    const terminator = new AbortController();
    const apart = isolate(run, exports, terminator.signal);
    const ended = job.log.inBackground(async () => {
      const ending = await this.#inSlot(apart, work);
      job.log.end(ending.conclusion);
      return { ...ending, outputs: apart.outputs };
    });
    this.#started.set(step.contextName, { planned, title, exports, terminator, ended, outstanding: true });
  }

  /** Throws if one of them failed, but only once all have ended. */
  async wait(job: Job, step: ControlStep): Promise<void> {
    const targets = this.#targetsOf(job, step, 'Waiting for');
    const endings = await collect(job, targets);
    for (const target of targets) target.outstanding = false;
    for (const [{ title }, { result, conclusion }] of endings) {
      if (conclusion === 'failure' && result.outcome === 'failure')
        throw new StepFailure(result.how, { logged: true, culprit: title });
    }
    if ([...endings.values()].some(({ conclusion }) => conclusion === 'cancelled')) throw new StepCancelled();
  }

  /** Never fails. A step that had failed by then fails the job at the implicit wait. */
  async cancel(job: Job, step: ControlStep): Promise<void> {
    const targets = this.#targetsOf(job, step, 'Cancelling');
    for (const { terminator } of targets) terminator.abort(new Termination());
    for (const [target, { conclusion }] of await collect(job, targets))
      target.outstanding &&= conclusion === 'failure';
  }

  /** The step that comes after the job's last, if it is needed. */
  implicitWait(): PlannedStep[] {
    const left = [...this.#started.values()].filter(({ outstanding }) => outstanding);
    const steps = left.map(({ planned }) => planned.step);
    return left.slice(0, 1).map(({ planned: { origin, step } }) => ({
      step: implicitWait(steps, step.at),
      origin,
      depth: 0,
      state: {},
      results: {},
    }));
  }

  /** For a job that was halted before it could wait: resolves once none is running. */
  async close(): Promise<void> {
    for (const { terminator } of this.#started.values()) terminator.abort(new Termination());
    await Promise.all([...this.#started.values()].map(({ ended }) => ended));
  }

  async #inSlot(run: StepRun, work: (run: StepRun) => Promise<Ending>): Promise<Ending> {
    const { job, stop, outputs } = run;
    if (this.#slots.full) job.log.write(`Queued, because ${AT_ONCE} background steps are running.`);
    const forget = onAbort(job.cancel, () => {
      job.root.status = 'cancelled';
    });
    const ending = await this.#slots.use(() => work(run), stop).finally(forget);
    return ending ?? { result: { outcome: 'cancelled' }, conclusion: 'cancelled', outputs };
  }

  #targetsOf({ log }: Job, { targets }: ControlStep, verb: string): Started[] {
    const started = targets.flatMap((name) => this.#started.get(name) ?? []);
    const titles = started.map(({ title }) => `"${title}"`).join(', ');
    log.write(titles ? `${verb} ${titles}` : 'No background step is concerned.');
    return started;
  }
}

/** The job's cancellation stops a background step whatever its `if` says, as on GitHub. */
function isolate(run: StepRun, deferred: Exports, terminated: AbortSignal): StepRun {
  const { job } = run;
  const root = { ...job.root, steps: { ...job.root.steps } };
  const deadline = AbortSignal.any([run.deadline, terminated]);
  return {
    ...run,
    job: { ...job, root, env: { ...job.env }, deferred, matchers: new Matchers(job.matchers) },
    level: root,
    env: { ...run.env },
    outputs: {},
    deadline,
    stop: AbortSignal.any([deadline, job.cancel]),
  };
}

/** In the order given, not that in which they end, so that the last to set a variable is always the same. */
async function collect(job: Job, targets: Started[]): Promise<Map<Started, Ending>> {
  const endings = new Map<Started, Ending>();
  for (const target of targets) endings.set(target, await target.ended);
  for (const [{ planned, title, exports }, { result, outputs, conclusion }] of endings) {
    const { id } = planned.step;
    if (id !== undefined) job.root.steps[id] = { outputs, outcome: result.outcome, conclusion };
    Object.assign(job.env, exports.env);
    job.path = exports.path.reduce(prependPath, job.path);
    job.log.write(`"${title}" ${result.outcome === 'failure' ? result.how : ENDINGS[result.outcome]}.`);
  }
  return endings;
}

const ENDINGS = { success: 'succeeded', cancelled: 'was cancelled', skipped: 'was skipped' };
