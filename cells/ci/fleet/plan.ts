/** Decides from a pool's state what to launch and retire, and updates its fleet's record. Pure. The policy gives the numbers. */
import type { Provision } from '../../../protocol/ci/provisions.ts';
import { sum } from '../../../protocol/core/numbers.ts';
import type { Moment } from '../jobs/lifecycle.ts';
import type { Pool } from '../scheduler/routing.ts';
import { type Breakers, sourceOf, struck, without } from './breaker.ts';
import type { Demand } from './demand.ts';
import type { Fleet } from './fleet.ts';
import { decide, type PoolRules } from './policy/policy.ts';
import { isUsedUp, membersOf, type OpenCohort } from './roster.ts';

/** Until one has been measured. */
const GUESSED_BOOT_MS = 40_000;
/** The measured boot time follows about this many machines. */
const BOOTS_REMEMBERED = 10;

export interface PoolState {
  /** Absent once it has been removed. */
  pool: Pool | undefined;
  fleet: Fleet;
  spare: OpenCohort[];
  /** The roster's machines by cohort, if they were counted. */
  alive: Map<string, string[]> | undefined;
  demand: Demand;
  /** Jobs that have lost a spot machine. */
  retries: number;
}

export interface Plan {
  fleet: Fleet;
  launch: { retries: number; others: number };
  retire: string[];
  /** Time to compare the roster with what the providers list. */
  audit: boolean;
}

export function provisionsOf(pool: Pool | undefined, retry: boolean): Provision[] {
  return (pool?.providers ?? []).map((provision) =>
    retry && 'market' in provision ? { ...provision, market: 'on-demand' } : provision,
  );
}

/** A millisecond for each machine bounds what a large pool's counts read. */
export function needsCount({ machines, countedAt }: Fleet, now: number): boolean {
  return now - countedAt >= machines;
}

export function plan({ pool, fleet, spare, alive, demand, retries }: PoolState, at: Moment): Plan {
  const { now, settings } = at;
  // An order that never reached the roster died with its function. It launched nothing.
  const ordering = fleet.ordering.filter((cohort) => now - cohort.at < 2 * settings.followUpMs);
  const unlisted = ordering.filter(({ id }) => !spare.some((cohort) => cohort.id === id));
  const machines = alive
    ? sum([...alive.values()], (ids) => ids.length) +
      sum(ordering, ({ id, size }) => (alive.has(id) ? 0 : size))
    : fleet.machines;

  const sources = new Set([...provisionsOf(pool, false), ...provisionsOf(pool, true)].map(sourceOf));
  const current = spare.filter(({ source }) => sources.has(source));
  const outdated = spare.filter(({ source }) => !sources.has(source));
  const sparesFor = (retry: boolean) => ({
    idle: current.flatMap((cohort) => (cohort.retry === retry ? cohort.idle : [])),
    booting: [
      ...current.flatMap((cohort) => (cohort.retry === retry ? cohort.booting : [])),
      ...unlisted.flatMap((cohort) => (cohort.retry === retry ? membersOf(cohort) : [])),
    ].length,
  });
  const [usual, onDemand] = [sparesFor(false), sparesFor(true)];

  // Retries have waited longest, so they get the room first, and in a full pool idle machines make way.
  const rules = rulesOf(pool);
  const unserved = Math.max(0, retries - onDemand.booting - onDemand.idle.length);
  const forRetries = Math.min(unserved, Math.max(0, rules.max - machines));
  // The claims before its first evaluation may be months of them.
  const started = Math.max(0, demand.started - (fleet.started ?? demand.started));
  const bootMs = measuredBoot(fleet.bootMs, spare);
  const { launch, retire, warm, history } = decide(
    rules,
    {
      ...{ now, queued: demand.queued, started, bootMs: bootMs ?? GUESSED_BOOT_MS },
      booting: usual.booting,
      idle: usual.idle.length,
      busy: Math.max(0, machines + forRetries - usual.booting - usual.idle.length),
    },
    fleet.history,
  );

  const queued = demand.queued + retries;
  // Machines that have died look like spares on their way, and would keep these jobs waiting.
  const stuck = queued > 0 && started === 0 && spare.length > 0;
  const audit = now - fleet.auditedAt >= (stuck ? 1 : 10) * settings.followUpMs;
  const active = machines + launch + queued > 0 || history.excess.length > 0;
  return {
    fleet: {
      ...{ history, started: demand.started, bootMs, machines, ordering, queued, warm },
      countedAt: alive ? now : fleet.countedAt,
      breakers: without(afterBoots(fleet.breakers, spare, at), (_, source) => !sources.has(source)),
      auditedAt: audit ? now : fleet.auditedAt,
      neededAt: machines > 0 || sources.size > 0 ? now : fleet.neededAt,
      // Half a tick, so that the sweeper's next one finds it due.
      dueAt: now + (active ? settings.sweepSeconds * 500 : 2 * settings.followUpMs),
    },
    launch: { retries: forRetries, others: launch },
    retire: [
      ...outdated.flatMap(({ booting, idle }) => [...booting, ...idle]),
      ...onDemand.idle.slice(retries),
      ...usual.idle.slice(0, Math.max(retire, unserved - forRetries)),
    ],
    audit,
  };
}

function rulesOf(pool: Pool | undefined): PoolRules {
  if (!pool?.providers.length) return { min: 0, max: 0, warmForMs: 0 };
  const { min, max, warmMinutes, draining } = pool;
  return draining ? { min: 0, max, warmForMs: 0 } : { min, max, warmForMs: warmMinutes * 60_000 };
}

/** A cohort counts once it is used up. Sooner, only its quickest machines would have booted. */
function measuredBoot(before: number | undefined, spare: OpenCohort[]): number | undefined {
  const done = spare.filter(isUsedUp);
  const boots = sum(done, ({ booted }) => booted);
  if (boots === 0) return before;
  const remembered = before === undefined ? 0 : BOOTS_REMEMBERED;
  return Math.round(((before ?? 0) * remembered + sum(done, ({ bootMs }) => bootMs)) / (remembered + boots));
}

function afterBoots(before: Breakers, spare: OpenCohort[], at: Moment): Breakers {
  const breakers = without(before, ({ failedAt }, source) =>
    spare.some((cohort) => cohort.source === source && cohort.booted > 0 && cohort.at > failedAt),
  );
  const failed = spare.filter((cohort) => isUsedUp(cohort) && cohort.booted === 0 && cohort.stillborn > 0);
  for (const [source, cohorts] of Map.groupBy(failed, ({ source }) => source)) {
    const count = sum(cohorts, ({ stillborn }) => stillborn);
    const detail = `${count} did not ask for work before they stopped or timed out`;
    breakers[source] = struck(breakers[source], { kind: 'boot', detail }, at, count);
  }
  return breakers;
}
