/**
 * A single-use runner, and every change of its state. Pure.
 *
 *   booting ─▶ idle ─▶ busy ─▶ retired
 *      └────────┴────────────────▲
 *
 * No state is entered twice. A claim and a retirement both start from `idle` and write one item, so one of them wins.
 */
import * as z from 'zod';
import { ProviderName } from '../../../protocol/ci/provisions.ts';
import { Instant, JobId, PoolName, TenantName } from '../../../protocol/core/names.ts';
import type { Moment } from '../jobs/lifecycle.ts';
import { LONG_POLL_SECONDS } from '../scheduler/ready-queue.ts';

export const Launch = z.object({
  provider: ProviderName,
  at: Instant,
  spot: z.boolean(),
  /** It is for a job that lost a spot machine, and polls the pool's queue of those. */
  retry: z.boolean(),
  /** Absent until the provider has answered. */
  ref: z.string().optional(),
});
export type Launch = z.infer<typeof Launch>;

export const Work = z.object({
  tenant: TenantName,
  job: JobId,
  epoch: z.int(),
  /** The hash of the whole claim. Only that very request may come again. */
  request: z.string(),
});
export type Work = z.infer<typeof Work>;

const common = {
  pool: PoolName,
  id: z.string(),
  /** Of its token. */
  sha256: z.string(),
  /** Absent for a machine that somebody brought. */
  launch: Launch.optional(),
  /** The tenant that brought it to its own pool. */
  broughtBy: TenantName.optional(),
  dueAt: Instant,
};

export const Machine = z.discriminatedUnion('state', [
  z.object({ state: z.literal('booting'), ...common }),
  z.object({ state: z.literal('idle'), ...common, heardAt: Instant }),
  z.object({ state: z.literal('busy'), ...common, work: Work }),
  /** `stillborn`: its provider started it, and it never asked for work. */
  z.object({ state: z.literal('retired'), ...common, stillborn: z.boolean() }),
]);
export type Machine = z.infer<typeof Machine>;

export type BusyMachine = Extract<Machine, { state: 'busy' }>;
export type RetiredMachine = Extract<Machine, { state: 'retired' }>;

/** Longer than a function runs: by then a launch or a claim has either got through or died. */
export function unansweredAt({ now, settings }: Moment): number {
  return now + 2 * settings.followUpMs;
}

export function isSpare(
  machine: Machine | undefined,
): machine is Extract<Machine, { state: 'booting' | 'idle' }> {
  return machine?.state === 'booting' || machine?.state === 'idle';
}

export function launched(machine: Machine, ref: string, { settings }: Moment): Machine {
  if (!machine.launch || machine.launch.ref === ref) return machine;
  const dueAt = machine.state === 'booting' ? machine.launch.at + settings.bootTimeoutMs : machine.dueAt;
  return { ...machine, launch: { ...machine.launch, ref }, dueAt };
}

/** An idle machine's `dueAt` is left alone, so that asking again moves no index key. */
export function heard(machine: Machine, at: Moment): Machine {
  if (!isSpare(machine)) return machine;
  const dueAt = machine.state === 'idle' ? machine.dueAt : silentAt(at.now, at);
  return { ...shared(machine), state: 'idle', heardAt: at.now, dueAt };
}

export function spend(machine: Machine, work: Work, at: Moment): Machine {
  return isSpare(machine) ? { ...shared(machine), state: 'busy', work, dueAt: unansweredAt(at) } : machine;
}

export function retire(machine: Machine, { now, settings }: Moment): RetiredMachine {
  if (machine.state === 'retired') return machine;
  return { ...shared(machine), state: 'retired', stillborn: false, dueAt: now + settings.followUpMs };
}

export function retireIfSpare(machine: Machine, at: Moment): Machine {
  return isSpare(machine) ? retire(machine, at) : machine;
}

/** For a machine that is not there, as far as anybody can tell. A busy one is left to its job's lease. */
export function giveUp(machine: Machine, at: Moment): Machine {
  if (!isSpare(machine)) return machine;
  return {
    ...retire(machine, at),
    stillborn: machine.state === 'booting' && machine.launch?.ref !== undefined,
  };
}

/** What becomes of a spare machine whose `dueAt` has come. Nobody is given up before `graceUntil`. */
export function review(machine: Machine, at: Moment, graceUntil: number): Machine {
  if (!isSpare(machine) || machine.dueAt > at.now) return machine;
  const dueAt = Math.max(graceUntil, machine.state === 'idle' ? silentAt(machine.heardAt, at) : 0);
  return dueAt > at.now ? { ...machine, dueAt } : giveUp(machine, at);
}

/** Its signed poll lasts one heartbeat, and the last use of it a long poll more. Then it has a lease's time. */
function silentAt(heardAt: number, { settings }: Moment): number {
  return heardAt + settings.heartbeatMs + LONG_POLL_SECONDS * 1000 + settings.leaseMs;
}

function shared({ pool, id, sha256, launch, broughtBy }: Machine) {
  return { pool, id, sha256, launch, broughtBy };
}
