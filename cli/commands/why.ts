/** Before a job exists, what waits is its run or its event. So `why` takes the id of any of the three, and a pull request too. */

import type { Command } from 'commander';
import { getEvent } from '../../protocol/ci/events.ts';
import { explainJob, getRun } from '../../protocol/ci/runs.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { EventId, JobId, RunId } from '../../protocol/core/names.ts';
import { BadInput } from '../core/bad-input.ts';
import { notAnId } from '../core/ids.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { withRequest } from './options.ts';
import type { ProjectOptions } from './pr/project.ts';
import { whyPull } from './pr/why.ts';

const ENDINGS = {
  success: 'succeeded',
  failure: 'failed',
  cancelled: 'was cancelled',
  skipped: 'was skipped',
};

export function register(program: Command): void {
  withRequest(program.command('why'))
    .argument(
      '<ID>',
      "a run's id, as \"runs\" prints it, a job's or an event's, or a pull request's number or address",
    )
    .option(
      '-R, --repo <NAME>',
      "the pull request's repository (default: the one that this folder is a clone of)",
    )
    .description('say why a run, a job or a pull request waits, or ended as it did')
    .action(why);
}

async function why(id: string, options: ProjectOptions): Promise<void> {
  if (RunId.safeParse(id).success) return whyRun(id, options);
  if (JobId.safeParse(id).success) return whyJob(id, options);
  if (options.repo !== undefined || /^(#\d|https?:\/\/)/.test(id)) return whyPull(id, options);
  // Nearly anything has the form of an event's id, such as a run's that was cut short.
  if (EventId.safeParse(id).success && (await isFound(whyEvent(id, options)))) return;
  const isNumber = /^\d+$/.test(id);
  if (isNumber && (await isFound(whyPull(id, options)))) return;
  const { message } = notAnId(id, 'a run, a job or an event');
  throw new BadInput(isNumber ? `${message}. For a pull request, add --repo` : message);
}

/** False if the server or the current folder has no such thing. */
async function isFound(explained: Promise<void>): Promise<boolean> {
  try {
    await explained;
    return true;
  } catch (error) {
    const isAbsent = error instanceof ApiError && ['not-found', 'conflict', 'invalid'].includes(error.code);
    if (isAbsent || error instanceof BadInput) return false;
    throw error;
  }
}

async function whyJob(job: string, options: RequestOptions): Promise<void> {
  const explanation = await ask(options, explainJob, { job });
  answer(options, explanation, [explanation.message]);
}

async function whyRun(run: string, options: RequestOptions): Promise<void> {
  const { state, conclusion, reason, jobs } = await ask(options, getRun, { run });
  const explained = [];
  for (const { id, name } of jobs.filter((job) => job.state !== 'running' && job.conclusion !== 'success')) {
    explained.push({ id, name, ...(await ask(options, explainJob, { job: id })) });
  }
  const hasFailedLog = jobs.some((job) => job.conclusion === 'failure' && job.attempts > 0);
  answer(options, { state, conclusion, reason, jobs: explained }, [
    `The run ${conclusion ? ENDINGS[conclusion] : `is ${state}`}${reason ? `: ${reason}` : ''}.`,
    ...explained.map(({ id, name, message }) => `${name} (${id}): ${message}`),
    ...(hasFailedLog ? [`To see the steps that failed: waggle logs --failed ${run}`] : []),
  ]);
}

async function whyEvent(event: string, options: RequestOptions): Promise<void> {
  const view = await ask(options, getEvent, { event });
  answer(
    options,
    view,
    view.state === 'waiting'
      ? [`The event waits: ${view.reason}.`]
      : [
          ...view.runs.map((run) => `It started run ${run}.`),
          ...view.passedOver.map(({ file, reason }) => `It did not start ${file}: ${reason}`),
          ...(view.reason ? [`It started nothing: ${view.reason}.`] : []),
        ],
  );
}
