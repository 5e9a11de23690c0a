// The rules that every step follows, whatever it runs: `env`, `if`, time-outs, cancellation, `continue-on-error`.

import { messageOf } from '../../protocol/errors.ts';
import type { Conclusion, JsonObject } from '../../protocol/names.ts';
import {
  evaluateBoolean,
  evaluateCondition,
  evaluateNumber,
  evaluateStringMap,
} from '../../workflow/evaluate.ts';
import { hasPre, type PlannedStep } from '../actions/plan.ts';
import { runAction } from '../actions/run-action.ts';
import { nameCommandFiles } from './command-files.ts';
import { withScope } from './contexts.ts';
import { titleOf } from './headers.ts';
import { type Job, type Level, type Stage, StepFailure, type StepRun } from './job.ts';
import { runScript } from './script.ts';
import { minutes, onAbort, timeLimit } from './signals.ts';

type Result = { outcome: Exclude<Conclusion, 'failure'> } | { outcome: 'failure'; how: string };

/** A job's steps: every `pre`, then the steps themselves, then every `post` that is owed, latest first. */
export async function runJobSteps(job: Job, plan: PlannedStep[]): Promise<void> {
  await runLevel(job, plan, job.root, 'pre', job.halt);
  await runLevel(job, plan, job.root, 'main', job.halt);
  for (const [planned, level] of [...job.posts].reverse()) {
    if (!job.halt.aborted) await runStep(begin(job, planned, level, 'post', job.halt));
  }
}

async function runLevel(
  job: Job,
  plan: PlannedStep[],
  level: Level,
  stage: Stage,
  deadline: AbortSignal,
): Promise<void> {
  const forget = onAbort(job.cancel, () => {
    level.status = 'cancelled';
  });
  for (const planned of stage === 'pre' ? plan.filter(hasPre) : plan) {
    if (!deadline.aborted) await runStep(begin(job, planned, level, stage, deadline));
  }
  forget();
}

function begin(job: Job, planned: PlannedStep, level: Level, stage: Stage, deadline: AbortSignal): StepRun {
  const { step } = planned;
  const files = nameCommandFiles(job.folders.commands);
  const github = { action: step.contextName, ...level.github, ...files };
  return {
    job,
    level,
    step,
    planned,
    stage,
    files,
    env: level.env,
    github,
    outputs: {},
    deadline,
    stop: deadline,
  };
}

async function runStep(run: StepRun): Promise<void> {
  const { job, step, stage, outputs } = run;
  // A nested step is part of its composite action's step, except that its post stage stands alone.
  const level = stage === 'post' ? job.root : run.level;
  const own = level === job.root;

  const title = await titleOf(run);
  if (own) {
    job.log.begin(title);
    await job.token.renew(() => evaluatedEarlier(job), job.halt);
  }
  const admitted = await admit(run).catch((error: unknown) => ({ error }));
  const result: Result =
    typeof admitted === 'object'
      ? failed(run, admitted.error)
      : admitted
        ? await attempt(run)
        : { outcome: 'skipped' };

  const { outcome } = result;
  const tolerated = outcome === 'failure' && admitted === true && (await continuesOnError(run));
  const conclusion = tolerated ? 'success' : outcome;
  if (step.id !== undefined && stage === 'main') level.steps[step.id] = { outputs, outcome, conclusion };
  if (result.outcome === 'failure' && !tolerated) {
    level.failure ??= own ? `step "${title}" ${result.how}` : result.how;
    if (level.status === 'success') level.status = 'failure';
  }
  if (own) job.log.end(conclusion);
}

function evaluatedEarlier({ env, secrets, posts }: Job): JsonObject[] {
  return [env, secrets, ...[...posts].flatMap(([{ state }, level]) => [state, level.inputs, level.env])];
}

/** As on GitHub, `env` comes first, and so `if` can read it. */
async function admit(run: StepRun): Promise<boolean> {
  run.env = { ...run.env, ...(await withScope(run, (scope) => evaluateStringMap(run.step.env, scope))) };
  for (;;) {
    // A cancellation that comes during the evaluation has nothing to interrupt yet.
    const cancelled = run.job.cancel.aborted;
    const holds = await conditionHolds(run);
    if (cancelled === run.job.cancel.aborted) return holds;
  }
}

async function conditionHolds(run: StepRun): Promise<boolean> {
  const { step, stage, planned, job } = run;
  const action = planned.target?.kind === 'action' ? planned.target.action : undefined;
  const condition =
    stage === 'main' ? step.if : action?.kind === 'composite' ? undefined : action?.[stage]?.if;
  if (!condition) return true;
  const holds = await withScope(run, (scope) => evaluateCondition(condition, scope));
  job.log.write(`The condition "${condition.source}" of ${step.contextName} is ${holds}`, 'debug');
  return holds;
}

async function attempt(admitted: StepRun): Promise<Result> {
  const { job, step, stage } = admitted;
  const interrupt = new AbortController();
  // A step such as `if: always()` would have started in a cancelled job, so it is left to finish.
  const forget = onAbort(job.cancel, () => {
    void conditionHolds(admitted)
      .catch(() => false)
      .then((holds) => holds || interrupt.abort(job.cancel.reason));
  });
  const timedOut = new AbortController();
  const deadline = AbortSignal.any([admitted.deadline, timedOut.signal]);
  const run = { ...admitted, deadline, stop: AbortSignal.any([deadline, interrupt.signal]) };
  let timer: NodeJS.Timeout | undefined;

  try {
    const limit = await withScope(run, (scope) => evaluateNumber(step.timeoutMinutes, scope));
    if (limit !== undefined && limit > 0) {
      timer = timeLimit(limit, () => timedOut.abort(new StepFailure(`timed out after ${minutes(limit)}`)));
    }
    if (step.kind === 'run') await runScript(run, step);
    else await runAction(run, step, (plan, level) => runLevel(job, plan, level, stage, deadline));
    run.stop.throwIfAborted();
    return { outcome: 'success' };
  } catch (error) {
    if (timedOut.signal.aborted) return failed(run, timedOut.signal.reason);
    return run.stop.aborted ? { outcome: 'cancelled' } : failed(run, error);
  } finally {
    forget();
    clearTimeout(timer);
  }
}

function failed({ job }: StepRun, error: unknown): Result {
  if (error instanceof StepFailure) {
    if (!error.logged) job.log.error(`The step ${error.message}.`);
    return { outcome: 'failure', how: error.message };
  }
  job.log.error(messageOf(error));
  return { outcome: 'failure', how: `failed: ${messageOf(error)}` };
}

async function continuesOnError(run: StepRun): Promise<boolean> {
  try {
    return (await withScope(run, (scope) => evaluateBoolean(run.step.continueOnError, scope))) ?? false;
  } catch (error) {
    run.job.log.error(messageOf(error));
    return false;
  }
}
