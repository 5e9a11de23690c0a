/**
 * Weighted deficit round robin over runner time.
 *
 * Counting starts would hand the pool to whoever has the longest jobs. So a tenant's deficit is spent
 * while its jobs run, and a tenant that already has its share of the runners is passed over.
 */
import { sum } from '../../../protocol/core/numbers.ts';

/** The runner time that one round grants for each unit of weight, and what an offer costs until it is claimed. */
export const QUANTUM_MS = 1000;

export interface Contender {
  tenant: string;
  weight: number;
  deficit: number;
  running: number;
  /** The fewest runners that it may have once the offers already made are claimed. */
  load: number;
  /** Its unclaimed offers. */
  offered: number;
  /** How many more offers it can use. */
  wants: number;
}

/** Whose job each of the next offers is, in order. `contenders` are in ring order. */
export function nextTurns(contenders: Contender[], offers: number): string[] {
  const lanes = contenders.map((contender) => ({ ...contender }));
  const turns: string[] = [];
  while (turns.length < offers) {
    const lane = firstInTurn(belowShare(lanes.filter(({ wants }) => wants > 0)));
    if (!lane) break;
    lane.load++;
    lane.offered++;
    lane.wants--;
    turns.push(lane.tenant);
  }
  return turns;
}

/** The runner on offer is shared out too, so someone is always below. */
function belowShare(lanes: Contender[]): Contender[] {
  const [now, soon] = [sum(lanes, ({ running }) => running), sum(lanes, ({ load }) => load)];
  const runners = Math.max(now, soon) + 1;
  const weights = sum(lanes, ({ weight }) => weight);
  return lanes.filter(({ load, weight }) => load < (runners * weight) / weights);
}

function firstInTurn(lanes: Contender[]): Contender | undefined {
  const rounds = ({ deficit, offered, weight }: Contender) =>
    roundsToCredit(deficit - offered * QUANTUM_MS, weight);
  return lanes.reduce<Contender | undefined>(
    (first, lane) => (first && rounds(first) <= rounds(lane) ? first : lane),
    undefined,
  );
}

/** How many rounds pass before a tenant has something to spend. */
function roundsToCredit(deficit: number, weight: number): number {
  return Math.max(0, Math.floor(-deficit / (QUANTUM_MS * weight)) + 1);
}

/** The deficits after as many rounds as it takes for someone to have credit. Nobody saves up over one round. */
export function afterRounds(lanes: Pick<Contender, 'deficit' | 'weight'>[]): number[] {
  const rounds = Math.min(...lanes.map(({ deficit, weight }) => roundsToCredit(deficit, weight)));
  return lanes.map(({ deficit, weight }) =>
    Math.min(deficit + rounds * QUANTUM_MS * weight, QUANTUM_MS * weight),
  );
}
