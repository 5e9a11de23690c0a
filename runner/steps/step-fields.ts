// The keys that every step has. Each is evaluated at the moment that GitHub's runner evaluates it, and a
// value that is no good has the effect that it has there.
import type * as z from 'zod';
import { messageOf } from '../../protocol/core/errors.ts';
import type { Template } from '../../workflow/core/template.ts';
import {
  evaluateAs,
  evaluateCondition,
  evaluateStringMap,
  Flag,
  Quantity,
} from '../../workflow/expressions/evaluate.ts';
import { withScope } from '../job/contexts.ts';
import type { StepRun } from '../job/job.ts';

/** Before `name` and `if`, which can therefore read it, and so even for a step that is then skipped. */
export async function applyEnv(run: StepRun): Promise<void> {
  Object.assign(run.env, await withScope(run, (scope) => evaluateStringMap(run.step.env, scope)));
}

/** The step's `if`, or its action's `pre-if` or `post-if`. */
export async function conditionHolds(run: StepRun): Promise<boolean> {
  const { step, stage, planned, job } = run;
  const action = planned.target?.kind === 'action' ? planned.target.action : undefined;
  const condition =
    stage === 'main' ? step.if : action?.kind === 'composite' ? undefined : action?.[stage]?.if;
  if (!condition) return true;
  for (;;) {
    // A cancellation that comes during the evaluation has nothing to interrupt yet.
    const cancelled = job.cancel.aborted;
    const holds = await withScope(run, (scope) => evaluateCondition(condition, scope));
    job.log.write(`The condition "${condition.source}" of ${step.contextName} is ${holds}`, 'debug');
    if (cancelled === job.cancel.aborted) return holds;
  }
}

/** In minutes. Anything but a number is logged, and the step runs with no limit of its own. */
export async function timeoutOf(run: StepRun): Promise<number | undefined> {
  const given = await evaluateOrLog(run, run.step.timeoutMinutes, Quantity, '"timeout-minutes" is ignored');
  return given !== undefined && given > 0 ? given : undefined;
}

/** Only once the step has failed, and so it can read the step's own outputs and variables. */
export async function continuesOnError(run: StepRun): Promise<boolean> {
  const { level, step, stage, outputs } = run;
  if (step.kind === 'wait' && step.continueOnError) {
    run.job.log.warn(`GitHub's runner ignores "continue-on-error" on a wait. Put it on the background step.`);
    return false;
  }
  const own = step.id !== undefined && stage === 'main' && { [step.id]: { outputs } };
  const after = { ...run, level: { ...level, steps: { ...level.steps, ...own } } };
  return (await evaluateOrLog(after, step.continueOnError, Flag, '"continue-on-error" is ignored')) ?? false;
}

async function evaluateOrLog<T>(
  run: StepRun,
  template: Template | undefined,
  shape: z.ZodType<T>,
  consequence: string,
): Promise<T | undefined> {
  if (!template) return undefined;
  try {
    return await withScope(run, (scope) => evaluateAs(shape, template, scope));
  } catch (error) {
    run.job.log.error(`${consequence}: ${messageOf(error)}`);
    return undefined;
  }
}
