// The order of a job's steps, and what the end of each means for those after it.
import type { JsonObject } from '../../protocol/core/names.ts';
import { hasPre, needsPost, type PlannedStep } from '../actions/plan.ts';
import { nameCommandFiles } from '../job/command-files.ts';
import { titleOf } from '../job/headers.ts';
import type { Ending, Job, Level, Result, Stage, StepRun } from '../job/job.ts';
import { onAbort } from '../job/signals.ts';
import { attempt, failed } from './step-attempt.ts';
import { applyEnv, conditionHolds, continuesOnError } from './step-fields.ts';

/** Every `pre`, the steps themselves, a wait for those in the background, and every `post` that is needed. */
export async function runJobSteps(job: Job, plan: PlannedStep[]): Promise<void> {
  const { root, halt, background } = job;
  try {
    await runLevel(job, plan, root, 'pre', halt);
    await runLevel(job, plan, root, 'main', halt);
    await runLevel(job, background.implicitWait(), root, 'main', halt);
  } finally {
    await background.close();
  }
  // After a failure that was debugged, the steps may have gone on. No cache is saved from that.
  if (root.status === 'success' && root.failure !== undefined) root.status = 'failure';
  const begun = [...job.posts].filter(({ depth }) => depth === 0);
  await runLevel(job, begun, root, 'post', halt);
}

/** One stage of the job's steps, or of a composite action's. */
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
  for (const planned of stepsWith(stage, plan, job)) {
    if (deadline.aborted) break;
    const run = newRun(job, planned, level, stage, deadline);
    if (level === job.root) await runJobStep(run);
    else if ((await runNestedStep(run)) === 'abandon') break;
  }
  forget();
}

function stepsWith(stage: Stage, plan: PlannedStep[], { posts }: Job): PlannedStep[] {
  if (stage === 'main') return plan;
  return stage === 'pre' ? plan.filter(hasPre) : plan.filter((each) => needsPost(each, posts)).reverse();
}

function newRun(job: Job, planned: PlannedStep, level: Level, stage: Stage, deadline: AbortSignal): StepRun {
  const { step } = planned;
  const files = nameCommandFiles(job.folders.commands);
  return {
    job,
    level,
    step,
    planned,
    stage,
    files,
    env: { ...level.env },
    github: { action: step.contextName, ...level.github, ...files },
    outputs: {},
    deadline,
    stop: deadline,
  };
}

/** An `env` or `if` that cannot be evaluated fails the step, whatever its `continue-on-error` says. */
async function runJobStep(run: StepRun): Promise<void> {
  const { job, step, stage } = run;
  const notRenewed = await job.token.renew(() => evaluatedEarlier(job), job.halt);
  const badEnv = await applyEnv(run).catch((error: unknown) => ({ error }));
  const { title, warning } = await titleOf(run);
  const inBackground = step.background && stage === 'main';
  job.log.begin(title, { inBackground });
  if (notRenewed) job.log.write(notRenewed);
  if (warning) job.log.warn(warning);

  const refusal = badEnv ? failed(run, badEnv.error) : await refusalOf(run);
  if (!refusal && inBackground) {
    job.background.start(run, title, (apart) => runToEnding(apart, title, run));
    return;
  }
  const ending = refusal ? asItStands(run, refusal) : await runToEnding(run, title);
  const wasPassing = job.root.status === 'success';
  record(run, ending, (how, culprit = title) => `step "${culprit}" ${how}`);
  if (
    wasPassing &&
    job.root.status === 'failure' &&
    stage !== 'post' &&
    job.debugging?.continuesAfter(title, ending)
  )
    job.root.status = 'success';
  job.log.end(ending.conclusion);
}

/** A background step's `continue-on-error` reads the job itself, as `inJob` has it, and not the step's copy. */
function runToEnding(run: StepRun, title: string, inJob = run): Promise<Ending> {
  const once = async (): Promise<Ending> => conclude(inJob, await perform(run));
  return run.job.debugging?.step(run, title, once) ?? once();
}

/**
 * GitHub's rules differ inside a composite action. A step whose `env` cannot be evaluated is still skipped
 * or run as its `if` says, and then counts as failed. An `if` that cannot be evaluated ends the action.
 */
async function runNestedStep(run: StepRun): Promise<'abandon' | 'go on'> {
  const badEnv = await applyEnv(run).catch((error: unknown) => failed(run, error));
  const refusal = await refusalOf(run);
  if (refusal) {
    record(run, asItStands(run, refusal));
    return refusal.outcome === 'failure' ? 'abandon' : 'go on';
  }
  const result = await perform(run);
  record(run, await conclude(run, badEnv && result.outcome === 'success' ? badEnv : result));
  return 'go on';
}

function evaluatedEarlier({ env, secrets, posts }: Job): JsonObject[] {
  return [env, secrets, ...[...posts].map(({ state }) => state)];
}

/** The result of a step that its condition keeps from running. */
function refusalOf(run: StepRun): Promise<Result | undefined> {
  return conditionHolds(run).then(
    (holds) => (holds ? undefined : { outcome: 'skipped' }),
    (error: unknown) => failed(run, error),
  );
}

/** Every step that runs comes through here: the job's own, nested ones, and those in the background. */
function perform(run: StepRun): Promise<Result> {
  return attempt(run, (plan, level, deadline) => runLevel(run.job, plan, level, run.stage, deadline));
}

async function conclude(run: StepRun, result: Result): Promise<Ending> {
  const tolerated = result.outcome === 'failure' && (await continuesOnError(run));
  return { ...asItStands(run, result), ...(tolerated && { conclusion: 'success' }) };
}

function asItStands({ outputs }: StepRun, result: Result): Ending {
  return { result, outputs, conclusion: result.outcome };
}

function record(
  { level, step, stage }: StepRun,
  { result, outputs, conclusion }: Ending,
  describe: (how: string, culprit?: string) => string = (how) => how,
): void {
  if (step.id !== undefined && stage === 'main')
    level.steps[step.id] = { outputs, outcome: result.outcome, conclusion };
  if (conclusion === 'cancelled') level.interrupted = true;
  if (conclusion === 'failure' && result.outcome === 'failure') {
    level.failure ??= describe(result.how, result.culprit);
    if (level.status === 'success') level.status = 'failure';
  }
}
