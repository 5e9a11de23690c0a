/** What the sweeper does for machines and for their pools. */
import type { MachineName } from '../../../protocol/ci/machines.ts';
import type { Cell } from '../../platform/cell.ts';
import { type BusyMachine, retire, review } from '../fleet/machine.ts';
import { changeMachine, readMachine } from '../fleet/machines.ts';
import { markTaken } from '../fleet/roster.ts';
import { isLeased } from '../jobs/job.ts';
import { readJob } from '../jobs/store.ts';
import { voidClaim } from './upkeep.ts';

/** The end of its job retires a busy machine, so this is only a backstop. */
const BUSY_FOLLOW_UPS = 20;

export function sweepFleet(cell: Cell, pool: string): Promise<void> {
  return cell.queues.send('fleet', [{ message: { kind: 'look', pool } }]);
}

export async function sweepMachine(cell: Cell, name: MachineName, graceUntil: number): Promise<void> {
  const stored = await readMachine(cell, name);
  if (!stored || stored.value.dueAt > cell.clock.now()) return;
  const seen = stored.value;
  const working = seen.state === 'busy' && (await isWorking(cell, seen));
  if (working && seen.launch) await markTaken(cell, name);

  await changeMachine(
    cell,
    name,
    (machine, at) => {
      const later = (followUps: number) => ({
        ...machine,
        dueAt: at.now + followUps * at.settings.followUpMs,
      });
      if (machine.state === 'retired') return later(2);
      if (machine.state !== 'busy') return review(machine, at, graceUntil);
      // A claim that has come meanwhile has its own time.
      if (seen.state !== 'busy') return machine;
      return working ? later(BUSY_FOLLOW_UPS) : retire(machine, at);
    },
    stored,
  );
}

/** False for good: a claim that spent the machine and is only slow can no longer start the job. */
async function isWorking(cell: Cell, { id, work }: BusyMachine): Promise<boolean> {
  const name = { tenant: work.tenant, id: work.job };
  const seen = (await readJob(cell, name))?.value;
  const job = seen?.state === 'queued' ? await voidClaim(cell, name, work) : seen;
  return isLeased(job) && job.attempts.at(-1)?.machine === id;
}
