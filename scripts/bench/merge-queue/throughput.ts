/**
 * The real queue with its default settings, on a simulated clock. 200 entries wait, and 10 of them, at seeded places,
 * fail every run that holds them. A run takes from 9 to 11 minutes whether it passes or fails, so runs end in any
 * order. A run counts from its start, also if it is cancelled. One at a time is the same queue with one run and no batches.
 */
import { GitSettings } from '../../../cells/platform/config/git.ts';
import type { QueueSettings } from '../../../cells/pulls/queue/decisions/queue.ts';
import { Dice } from '../../sim/core/dice.ts';
import { MINUTE } from '../../sim/core/timeline.ts';
import { InMemoryQueue } from '../../sim/merge-queue/in-memory.ts';
import { type Figures, range, total } from '../core/scenario.ts';

const ENTRIES = 200;
const BAD = 10;
const MOST_RUNS = 5;
const SEEDS = range(20).map((n) => 1001 + n);

export async function measureThroughput(): Promise<Figures> {
  const settings = GitSettings.parse({}).mergeQueue;
  if (settings.runs > MOST_RUNS) throw new Error(`the target is for at most ${MOST_RUNS} runs at once`);
  const [queued, serial]: [Tally[], Tally[]] = [[], []];
  for (const seed of SEEDS) {
    queued.push(await drain(seed, settings));
    serial.push(await drain(seed, { ...settings, runs: 1, batchSize: 1 }));
  }
  const sum = (tallies: Tally[], of: keyof Tally) => total(tallies.map((tally) => tally[of]));
  return {
    // Both merge the same entries.
    mergesOverSerial: sum(serial, 'ms') / sum(queued, 'ms'),
    runsPerMerge: sum(queued, 'runs') / sum(queued, 'merges'),
    worstMergesOverSerial: Math.min(...queued.map(({ ms }, n) => (serial[n]?.ms ?? 0) / ms)),
    worstRunsPerMerge: Math.max(...queued.map(({ runs, merges }) => runs / merges)),
  };
}

interface Tally {
  ms: number;
  runs: number;
  merges: number;
}

async function drain(seed: number, settings: QueueSettings): Promise<Tally> {
  const dice = new Dice(seed);
  const bad = new Set(dice.shuffled(range(ENTRIES)).slice(0, BAD));
  const world = new InMemoryQueue(dice, settings, () => dice.between(9 * MINUTE, 11 * MINUTE));
  const { project, timeline } = world;
  const changes = range(ENTRIES).map((n) => project.open(bad.has(n) ? { flaw: 'fails' } : {}));
  for (const change of changes) world.enqueue(change);
  await world.drain();

  const wrong = changes.find(({ flaw, state }) => (state === 'merged') !== (flaw === undefined));
  if (wrong) throw new Error(`seed ${seed}: #${wrong.number} is ${wrong.state}, and should not be`);
  return { ms: timeline.elapsed, runs: project.runs.size, merges: ENTRIES - BAD };
}
