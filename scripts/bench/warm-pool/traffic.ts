/** Three days of arrivals. The policy was tuned on two. The third was written before that, and run only after it. */
import { Dice } from '../../sim/core/dice.ts';
import { range, total } from '../core/scenario.ts';

const HOUR = 3600;
export const DAY = 24 * HOUR;
export const LABELS = 20;
const MEAN_RATE = 116;
const PEAK_RATE = 350;

export interface Traffic {
  /** The expected jobs in each second of the day, over all labels. */
  rates: number[];
  /** A label's share of the jobs. Label 0 is the most popular. */
  share(label: number, second: number): number;
  /** Jobs come in runs, all of a run's at once on one label. Each entry is equally likely. */
  runSizes: number[];
  /** Of the logarithm of a boot's time. */
  boot: { meanSeconds: number; sigma: number };
}

/** Each label has `ratio` times the jobs of the one before. */
function geometric(ratio: number): (label: number) => number {
  const sum = total(range(LABELS).map((label) => ratio ** label));
  const shares = range(LABELS).map((label) => ratio ** label / sum);
  return (label) => shares[label] ?? 0;
}

function withMean(rates: number[]): number[] {
  const scale = (MEAN_RATE * DAY) / total(rates);
  return rates.map((rate) => rate * scale);
}

function repeated(counts: Record<number, number>): number[] {
  return Object.entries(counts).flatMap(([size, times]) => range(times).map(() => Number(size)));
}

/**
 * A daily wave that is four times as high at 14:00 as at 02:00. At the top of each hour the rate jumps, to 350 at
 * 14:00, and falls back over three minutes. The first label has 40% of the jobs, and the last about 240 in the day.
 */
export function targetDay(): Traffic {
  const wave = (second: number) => 1 + 0.6 * Math.cos((2 * Math.PI * (second - 14 * HOUR)) / DAY);
  const burst = (second: number) => Math.max(0, 1 - (second % HOUR) / 180);
  // With a jump of j, the peak over the mean is 1.6 (1 + j) / (1 + j × the burst's mean).
  const ratio = PEAK_RATE / MEAN_RATE;
  const jump = (ratio - 1.6) / (1.6 - (ratio * total(range(HOUR).map(burst))) / HOUR);
  return {
    rates: withMean(range(DAY).map((second) => wave(second) * (1 + jump * burst(second)))),
    share: geometric(0.6),
    runSizes: repeated({ 1: 50, 2: 20, 4: 15, 8: 10, 16: 4, 40: 1 }),
    boot: { meanSeconds: 40, sigma: 0.2 },
  };
}

/**
 * Two continents' working days over a low night. Cron fires for 20 s at :00 and half as much at :30, at sizes that
 * vary by half from one time to the next. Two surges of ten minutes come unannounced, and at 16:20 the git host is
 * down for ten minutes and then delivers its backlog in five. Labels trade places between the continents, matrices
 * reach 256 jobs, and boots vary twice as much.
 */
export function roughDay(): Traffic {
  const dice = new Dice(2);
  const hump = (second: number, hour: number, hours: number) =>
    Math.exp(-(((second / HOUR - hour) / hours) ** 2) / 2);
  const within = (second: number, hour: number, minutes: number) =>
    second >= hour * HOUR && second < hour * HOUR + minutes * 60;
  const cronSizes = range(48).map((half) => (half % 2 === 0 ? 1.5 : 0.75) * (0.5 + dice.fraction()));
  const rate = (second: number) => {
    const people = 0.15 + hump(second, 9, 2) + 1.3 * hump(second, 18, 2.5);
    const cron = second % 1800 < 20 ? (cronSizes[Math.floor(second / 1800)] ?? 0) : 0;
    if (within(second, 16 + 1 / 3, 10)) return cron;
    if (within(second, 16.5, 5)) return 3 * people + cron;
    return (within(second, 7.2, 10) || within(second, 20.7, 10) ? 2 : 1) * people + cron;
  };
  const share = geometric(0.7);
  return {
    rates: withMean(range(DAY).map(rate)),
    share(label, second) {
      const west = Math.min(1, Math.max(0, (second / HOUR - 12) / 3));
      return (1 - west) * share(label) + west * share(label ^ 3);
    },
    runSizes: repeated({ 1: 500, 3: 250, 6: 150, 12: 70, 30: 25, 100: 4, 256: 1 }),
    boot: { meanSeconds: 40, sigma: 0.4 },
  };
}

/**
 * One office: a quiet night, a steep morning, a dip for lunch and a steep evening, all under a rate that wanders by
 * a fifth over some ten minutes. The hourly burst lasts a minute and starts up to 90 s late, as cron does on a busy
 * git host, and a nightly build at 02:10 comes once. Labels follow Zipf's law, and matrices reach 120 jobs.
 */
export function heldOutDay(): Traffic {
  const dice = new Dice(3);
  const rise = (second: number, hour: number) => 1 / (1 + Math.exp((hour * HOUR - second) / 900));
  const lateness = range(24).map(() => dice.between(0, 90));
  let wander = 0;
  const rate = (second: number) => {
    wander += -wander / 600 + 0.04 * (dice.fraction() - 0.5);
    const office = rise(second, 8.5) - rise(second, 18) - 0.4 * (rise(second, 12) - rise(second, 13));
    const sinceCron = (second % HOUR) - (lateness[Math.floor(second / HOUR)] ?? 0);
    const cron = sinceCron >= 0 && sinceCron < 60 ? 0.6 : 0;
    const nightly = second >= 2 * HOUR + 600 && second < 2 * HOUR + 900 ? 1 : 0;
    return (0.2 + office) * Math.exp(wander) + cron + nightly;
  };
  const zipf = (label: number) => (label + 1) ** -1.8;
  const sum = total(range(LABELS).map(zipf));
  return {
    rates: withMean(range(DAY).map(rate)),
    share: (label) => zipf(label) / sum,
    runSizes: repeated({ 1: 200, 2: 120, 5: 100, 10: 50, 24: 24, 60: 5, 120: 1 }),
    boot: { meanSeconds: 40, sigma: 0.3 },
  };
}

/** One label's jobs in each second. Runs arrive as a Poisson process. */
export function arrivalsOf({ rates, share, runSizes }: Traffic, label: number, dice: Dice): Uint32Array {
  const runsPerJob = runSizes.length / total(runSizes);
  const gap = () => -Math.log(1 - dice.fraction());
  let untilNext = gap();
  return Uint32Array.from(rates, (rate, second) => {
    let jobs = 0;
    untilNext -= rate * share(label, second) * runsPerJob;
    for (; untilNext <= 0; untilNext += gap()) jobs += dice.pick(runSizes);
    return jobs;
  });
}
