/** One pool's day under the real policy, as counts by the second. Nothing else of a cell is simulated. */
import type { History } from '../../../cells/ci/fleet/policy/history.ts';
import { decide, type PoolRules } from '../../../cells/ci/fleet/policy/policy.ts';
import type { Dice } from '../../sim/core/dice.ts';
import { range, total } from '../core/scenario.ts';
import { DAY, type Traffic } from './traffic.ts';

const JOB = { meanSeconds: 300, sigma: 0.8 };
/** From the evaluation of the pool until the provider has taken the launch. */
const LAUNCH_SECONDS = 1;
/** What the pool believes of its boots before it has seen one. */
const FIRST_BOOT_GUESS_SECONDS = 60;
/** One machine in so many never registers, and counts as booting until it is given up. */
const DUDS = { oneIn: 200, givenUpSeconds: 300 };
/** The sweeper's. After one in so many, the pool is not looked at for a while, whatever happens in it. */
const TICKS = { seconds: [4, 7], lostOneIn: 200, lostSeconds: 30 } as const;
/** Room for what ends after midnight. */
const SPAN = 2 * DAY;

/** What several pools add to. */
export class Tally {
  /** Jobs by the whole seconds that they waited. */
  readonly waits = new Float64Array(SPAN);
  /** By the second of the day. */
  readonly idle = new Float64Array(SPAN);
  readonly queued = new Float64Array(SPAN);
  readonly launched = new Float64Array(SPAN);
  retired = 0;
  historyBytes = 0;
}

/** A table to draw from: a log-normal's whole seconds, rounded up, with this mean before rounding. */
function logNormal({ meanSeconds, sigma }: Traffic['boot'], dice: Dice): number[] {
  const normal = () =>
    Math.sqrt(-2 * Math.log(1 - dice.fraction())) * Math.cos(2 * Math.PI * dice.fraction());
  const draws = range(4096).map(() => Math.exp(sigma * normal()));
  const scale = (meanSeconds * draws.length) / total(draws);
  return draws.map((draw) => Math.ceil(draw * scale));
}

function add(counts: Float64Array, index: number, count: number): void {
  counts[index] = (counts[index] ?? 0) + count;
}

/** It starts at midnight with no machine and no history, and runs on until the day's last job has started. */
export function runPool(
  rules: PoolRules,
  arrivals: Uint32Array,
  traffic: Traffic,
  dice: Dice,
  tally: Tally,
): void {
  const [boots, durations] = [logNormal(traffic.boot, dice), logNormal(JOB, dice)];
  const bySecond = () => new Float64Array(SPAN);
  const [ready, bootSeconds, givenUp, ending, waiting] = [
    bySecond(),
    bySecond(),
    bySecond(),
    bySecond(),
    bySecond(),
  ];
  let [queued, started, booting, idle, busy, oldest, nextTick] = [0, 0, 0, 0, 0, 0, 0];
  let stalledUntil = 0;
  let boot = FIRST_BOOT_GUESS_SECONDS;
  let history: History | undefined;

  for (let second = 0; second < DAY || queued > 0; second++) {
    if (second === SPAN) throw new Error(`${queued} jobs never started`);
    const registered = ready[second] ?? 0;
    // A moving mean over the last ten boots or so.
    if (registered > 0) boot += ((bootSeconds[second] ?? 0) / registered - boot) * (1 - 0.9 ** registered);
    booting -= registered + (givenUp[second] ?? 0);
    idle += registered;
    busy -= ending[second] ?? 0;
    waiting[second] = arrivals[second] ?? 0;
    queued += arrivals[second] ?? 0;

    while (queued > 0 && idle > 0) {
      while (waiting[oldest] === 0) oldest++;
      const jobs = Math.min(waiting[oldest] ?? 0, idle);
      add(waiting, oldest, -jobs);
      add(tally.waits, second - oldest, jobs);
      for (let job = 0; job < jobs; job++) add(ending, second + dice.pick(durations), 1);
      queued -= jobs;
      idle -= jobs;
      busy += jobs;
      started += jobs;
    }
    add(tally.idle, second, idle);
    add(tally.queued, second, queued);
    // As in a cell, where a job that queues, starts or ends makes the scheduler ask for an evaluation.
    const changed = started + (arrivals[second] ?? 0) + (ending[second] ?? 0) > 0;
    if (second < (changed ? stalledUntil : nextTick)) continue;

    const seen = { now: second * 1000, queued, started, booting, idle, busy, bootMs: boot * 1000 };
    const decision = decide(rules, seen, history);
    for (let machine = 0; machine < decision.launch; machine++) {
      if (dice.chance(1 / DUDS.oneIn)) {
        add(givenUp, second + DUDS.givenUpSeconds, 1);
        continue;
      }
      const seconds = LAUNCH_SECONDS + dice.pick(boots);
      add(ready, second + seconds, 1);
      add(bootSeconds, second + seconds, seconds);
    }
    history = decision.history;
    started = 0;
    booting += decision.launch;
    idle -= decision.retire;
    add(tally.launched, second, decision.launch);
    tally.retired += decision.retire;
    if (second < nextTick) continue;
    if (dice.chance(1 / TICKS.lostOneIn)) stalledUntil = second + TICKS.lostSeconds;
    nextTick = Math.max(stalledUntil, second + dice.between(...TICKS.seconds));
  }
  tally.historyBytes = Math.max(tally.historyBytes, JSON.stringify(history).length);
}
