/** While no fault acts, a cancel and a newer push with `cancel-in-progress` stop a run's jobs at once. */

import { SECOND } from '../core/timeline.ts';
import { groupKey, isSurelyOlder, nameOf, type SeenRun } from '../world/history.ts';
import type { Invariant } from './invariant.ts';
import { homesOf, SYNC_MS } from './moves.ts';
import { isCalm } from './promptness.ts';

const PATIENCE_MS = 2 * SECOND;

export const stops: Invariant = (stage, fail) => {
  const { world, history } = stage;
  const homeOf = homesOf(world);
  const doomedAt = new Map<string, number>();
  world.listen(({ kind }) => {
    if (kind !== 'second' || !isCalm(stage)) return;
    const { now } = world.timeline;
    for (const job of history.jobsIn('queued', 'running')) {
      const { run, planned } = job;
      const newer = [...history.runs.values()].find((rival) => displaces(rival, run));
      if (!(run.cancelled === 'forced' || (!planned.survivesCancel && (run.cancelled || newer)))) continue;
      const since = doomedAt.get(job.id) ?? now;
      doomedAt.set(job.id, since);
      const acrossCells = !run.cancelled && newer && homeOf(newer) !== homeOf(run);
      if (now - since > PATIENCE_MS + (acrossCells ? SYNC_MS : 0)) {
        const why = run.cancelled ? 'its run was cancelled' : `run ${newer?.id} came into its group`;
        fail(`job ${nameOf(job)} is still ${job.status.state}, though ${why}`);
      }
    }
  });
};

/** One that has ended may have done so before the older run came, or before it had joined the group. */
function displaces(rival: SeenRun, run: SeenRun): boolean {
  const [own, other] = [run.workflow.group, rival.workflow.group];
  if (!own || other?.policy !== 'cancel-in-progress' || rival.conclusion) return false;
  return groupKey(rival, other) === groupKey(run, own) && isSurelyOlder(run, rival);
}
