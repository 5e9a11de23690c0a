/** Which faults a seed injects, and how often. Each seed draws its own mix, so that no fault hides another's effect. */
import type { Dice } from './dice.ts';
import { SECOND, type Timeline } from './timeline.ts';
import type { Trace } from './trace.ts';

/** The highest chance of each fault, per occasion. */
const RATES = {
  // Per AWS call.
  crash: 0.03,
  'late-landing': 0.02,
  'lost-reply': 0.06,
  'slow-call': 0.05,
  throttle: 0.15,
  'partial-batch': 0.4,
  // Per write to the due index.
  'index-lag': 0.6,
  // Per message.
  'duplicate-message': 0.3,
  'late-message': 0.2,
  'reordered-messages': 0.8,
  'second-scheduler': 0.6,
  // Per HTTP request.
  'lost-http-reply': 0.15,
  'late-http-request': 0.08,
  // Per step of a runner.
  'runner-dies': 0.15,
  'runner-freezes': 0.25,
  // Per call to a provider, and per machine.
  'provider-refuses': 0.4,
  'provider-lost-reply': 0.3,
  'never-boots': 0.3,
  // Per function instance.
  'clock-skew': 1,
  // Per second.
  'table-outage': 0.015,
};

type Fault = keyof typeof RATES;
export type FaultCounts = Map<string, number>;

/** How far a function's clock may be off, either way. */
export const SKEW_MS = 500;

/** The share of seeds without any fault, in which the cell is held to its promptness throughout. */
const CALM_SEEDS = 0.2;

export class Faults {
  readonly counts: FaultCounts = new Map();
  /** The last instant at which a fault, such as a freeze, still acts. */
  actingUntil = -Infinity;
  readonly #rates = new Map<string, number>();
  readonly #stopAt: number;
  readonly #dice: Dice;
  readonly #timeline: Timeline;
  readonly #trace: Trace;
  #started = false;

  constructor(dice: Dice, timeline: Timeline, trace: Trace) {
    this.#dice = dice;
    this.#timeline = timeline;
    this.#trace = trace;
    const calm = dice.chance(CALM_SEEDS);
    for (const [fault, rate] of Object.entries(RATES)) {
      if (!calm && dice.chance(0.55)) this.#rates.set(fault, rate * dice.pick([0.1, 0.3, 1]));
    }
    this.#stopAt = timeline.now + (calm ? 0 : dice.spread(30, 240) * SECOND);
  }

  start(): void {
    this.#started = true;
  }

  /** No fault is to come, and none still acts. */
  get over(): boolean {
    return this.#timeline.now > Math.max(this.#stopAt, this.actingUntil);
  }

  strikes(fault: Fault, who: string): boolean {
    const rate = this.#rates.get(fault);
    if (!rate || !this.#started || this.#timeline.now >= this.#stopAt || !this.#dice.chance(rate))
      return false;
    this.counts.set(fault, (this.counts.get(fault) ?? 0) + 1);
    this.#trace.note(who, `FAULT ${fault}`);
    this.lasting(0);
    return true;
  }

  /** Notes that the fault just injected acts for this long, and returns that. */
  lasting(ms: number): number {
    this.actingUntil = Math.max(this.actingUntil, this.#timeline.now + ms);
    return ms;
  }
}
