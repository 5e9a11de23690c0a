/** A tenant's commands on one run or job. */
import { reviewRun } from '../../protocol/ci/github.ts';
import { cancelRun, reviewJob } from '../../protocol/ci/runs.ts';
import { RunId } from '../../protocol/core/names.ts';
import { checkRunId } from '../core/ids.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';

export async function cancel(run: string, options: RequestOptions & { force?: boolean }): Promise<void> {
  checkRunId(run);
  await ask(options, cancelRun, { run, force: options.force });
  answer(options, { run }, [`Cancelling ${run}`]);
}

export async function review(id: string, approve: boolean, options: RequestOptions): Promise<void> {
  const subject = RunId.safeParse(id).success ? { run: id } : { job: id };
  await ask(options, 'run' in subject ? reviewRun : reviewJob, { ...subject, approve });
  answer(options, { ...subject, approved: approve }, [`${approve ? 'Approved' : 'Rejected'} ${id}`]);
}
