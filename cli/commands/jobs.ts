/** A tenant's commands on one run or job. */
import { ApiError } from '../../protocol/errors.ts';
import { reviewRun } from '../../protocol/github.ts';
import { RunId, runId, splitRunId } from '../../protocol/names.ts';
import { cancelRun, getRun, rerun as rerunRoute, reviewJob } from '../../protocol/runs.ts';
import { BadInput } from '../bad-input.ts';
import { checkRunId } from '../ids.ts';
import { answer, ask, type RequestOptions } from '../request.ts';

export async function cancel(run: string, options: RequestOptions & { force?: boolean }): Promise<void> {
  checkRunId(run);
  await ask(options, cancelRun, { run, force: options.force });
  answer(options, { run }, [`Cancelling ${run}`]);
}

export async function rerun(run: string, options: RequestOptions & { failed?: boolean }): Promise<void> {
  checkRunId(run);
  // So that a request can be repeated, the server would answer with the attempt that it has, and start nothing.
  const latest = await latestAttempt(run, options);
  if (latest !== run) {
    const again = `waggle rerun ${latest}${options.failed ? ' --failed' : ''}`;
    throw new BadInput(`run ${run} has been re-run already. For one more attempt: ${again}`);
  }
  const next = await ask(options, rerunRoute, { run, failedOnly: options.failed });
  answer(options, next, [`Started ${next.run}. To follow it: waggle logs -f ${next.run}`]);
}

async function latestAttempt(run: string, options: RequestOptions): Promise<string> {
  const { firstAttempt, attempt } = splitRunId(run);
  const next = runId(firstAttempt, attempt + 1);
  try {
    await ask(options, getRun, { run: next });
  } catch (error) {
    if (error instanceof ApiError && error.code === 'not-found') return run;
    throw error;
  }
  return latestAttempt(next, options);
}

export async function review(id: string, approve: boolean, options: RequestOptions): Promise<void> {
  const subject = RunId.safeParse(id).success ? { run: id } : { job: id };
  await ask(options, 'run' in subject ? reviewRun : reviewJob, { ...subject, approve });
  answer(options, { ...subject, approved: approve }, [`${approve ? 'Approved' : 'Rejected'} ${id}`]);
}
