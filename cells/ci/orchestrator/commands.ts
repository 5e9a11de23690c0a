/** What people ask of a run. Each is one write; the orchestrator does the rest. */
import { ApiError } from '../../../protocol/core/errors.ts';
import { loginOf } from '../../identity/callers.ts';
import type { Cell } from '../../platform/cell.ts';
import { scopeIn } from '../../repositories/scope.ts';
import { refuseNewWork } from '../../tenancy/standing.ts';
import { getTenant } from '../../tenancy/tenants.ts';
import { Draft } from '../runs/draft.ts';
import { ANYONE, isSuspended, ROOT, type Run } from '../runs/run.ts';
import { changeRun, createRun, readRun, wake, withWakeUpDue } from '../runs/store.ts';
import { requireRoomForRun } from '../runs/unfinished.ts';
import { getEnvironment } from '../secrets/environments.ts';
import type { Reviewing } from '../secrets/reviewers.ts';
import { locateJob } from '../views/locate.ts';
import { reviewRefusal } from '../views/reviews.ts';
import { review } from './approval.ts';
import { nextAttempt } from './rerun.ts';

export async function cancelRun(
  cell: Cell,
  run: Run,
  force: boolean,
  reason = 'the run was cancelled',
): Promise<void> {
  await edit(cell, run, (draft) => draft.cancel(ROOT, { reason, force }));
}

export async function reviewJob(
  cell: Cell,
  run: Run,
  id: string,
  reviewing: Reviewing,
  approve: boolean,
): Promise<void> {
  const { address, leg: seen } = await locateJob(cell, run, id);
  const environment = await getEnvironment(cell, run.tenant, scopeIn(run), seen?.environment ?? '');
  const refusal = reviewRefusal(environment, run, reviewing, approve);
  if (refusal) throw new ApiError('forbidden', refusal);
  const by = loginOf(reviewing.member);
  await edit(cell, run, (draft) => {
    const leg = draft.findLeg(address);
    const review = approve ? 'approved' : 'rejected';
    if (leg?.review === review) return;
    // It may have been planned, and given an environment, since its rules were read.
    if (leg?.state !== 'approval' || leg.environment !== seen?.environment)
      throw new ApiError('conflict', `job ${id} is not waiting for an approval`);
    Object.assign(leg, { review, reviewedBy: by, reviewedAt: draft.author.now });
    if (approve) draft.admit(address);
    else draft.end(address, 'failure', `its deployment to "${leg.environment}" was rejected by ${by}`);
  });
}

export async function reviewRun(cell: Cell, run: Run, approve: boolean): Promise<void> {
  await edit(cell, run, (draft) => review(draft, approve));
}

/** Asking twice for the attempt after one run makes one. `by` becomes `github.triggering_actor`. */
export async function rerun(cell: Cell, run: Run, failedOnly: boolean, by: string): Promise<string> {
  refuseNewWork(await getTenant(cell, run.tenant));
  const next = nextAttempt(run, failedOnly, cell.clock.now());
  await requireRoomForRun(cell, run.tenant, () => readRun(cell, next.tenant, next.id));
  await createRun(cell, { ...next, rerunBy: by });
  return next.id;
}

async function edit(cell: Cell, { tenant, id }: Run, change: (draft: Draft) => void): Promise<void> {
  await changeRun(cell, tenant, id, (run) => {
    const draft = new Draft(run, { by: ANYONE, now: cell.clock.now(), followUpMs: cell.settings.followUpMs });
    change(draft);
    if (draft.result() === run) return run;
    if (isSuspended(run)) {
      throw new ApiError(
        'conflict',
        `run ${id} is on its way to another cell with its tenant. Try again once the move is over`,
      );
    }
    return withWakeUpDue(cell, draft.run);
  });
  await wake(cell, tenant, id);
}
