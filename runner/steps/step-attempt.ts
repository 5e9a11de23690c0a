// One try at what a step does, within its time limit and until a cancellation applies to it.
import { messageOf } from '../../protocol/core/errors.ts';
import { type Result, StepCancelled, StepFailure, type StepRun } from '../job/job.ts';
import { minutes, onAbort, timeLimit } from '../job/signals.ts';
import { type RunNested, runAction } from './run-action.ts';
import { runScript } from './script.ts';
import { conditionHolds, timeoutOf } from './step-fields.ts';

/** Never throws. It may be called again for the same step. */
export async function attempt(admitted: StepRun, runNested: RunNested): Promise<Result> {
  const { job } = admitted;
  const interrupt = new AbortController();
  // A step such as `if: always()` would have started in a cancelled job, so it is left to finish.
  const forget = onAbort(job.cancel, () => {
    void conditionHolds(admitted)
      .catch(() => false)
      .then((holds) => holds || interrupt.abort(job.cancel.reason));
  });
  const timedOut = new AbortController();
  const deadline = AbortSignal.any([admitted.deadline, timedOut.signal]);
  const run = { ...admitted, deadline, stop: AbortSignal.any([admitted.stop, deadline, interrupt.signal]) };
  let timer: NodeJS.Timeout | undefined;

  try {
    const limit = await timeoutOf(run);
    if (limit !== undefined) {
      timer = timeLimit(limit, () => timedOut.abort(new StepFailure(`timed out after ${minutes(limit)}`)));
    }
    await work(run, runNested);
    run.stop.throwIfAborted();
    return { outcome: 'success' };
  } catch (error) {
    if (timedOut.signal.aborted) return failed(run, timedOut.signal.reason);
    return run.stop.aborted || error instanceof StepCancelled ? { outcome: 'cancelled' } : failed(run, error);
  } finally {
    forget();
    clearTimeout(timer);
  }
}

function work(run: StepRun, runNested: RunNested): Promise<void> {
  const { job, step } = run;
  switch (step.kind) {
    case 'run':
      return runScript(run, step);
    case 'uses':
      return runAction(run, step, runNested);
    case 'wait':
      return job.background.wait(job, step);
    case 'cancel':
      return job.background.cancel(job, step);
  }
}

/** Logs the error. */
export function failed({ job }: StepRun, error: unknown): Result {
  if (error instanceof StepFailure) {
    if (!error.logged) job.log.error(`The step ${error.message}.`);
    return { outcome: 'failure', how: error.message, culprit: error.culprit };
  }
  job.log.error(messageOf(error));
  return { outcome: 'failure', how: `failed: ${messageOf(error)}` };
}
