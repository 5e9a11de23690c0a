import type { Clock } from '../../../platform/runtime/host.ts';
import { Throttled } from '../../../platform/runtime/provider.ts';

/** Leaves the call, and its fallback, time within the function's own. */
const LONGEST_WAIT_MS = 15_000;

interface Booking {
  now: number;
  gapMs: number;
  /** A bucket that is not full again by then takes no more bookings. */
  latest: number;
}

/** Takes a token from the bucket of that name, and says when it will be full again. Nothing if it refuses. */
export type Book = (bucket: string, booking: Booking) => Promise<number | undefined>;

/** Its buckets know only the calls of this function instance. */
export function bookInMemory(): Book {
  const buckets = new Map<string, number>();
  return async (bucket, { now, gapMs, latest }) => {
    const fullAt = Math.max(buckets.get(bucket) ?? 0, now);
    if (fullAt > latest) return undefined;
    buckets.set(bucket, fullAt + gapMs);
    return fullAt + gapMs;
  };
}

/** Holds calls to the rate of one of AWS's token buckets. */
export class Pace {
  readonly #clock: Clock;
  readonly #book: Book;
  readonly #call: string;
  readonly #gapMs: number;
  readonly #burstMs: number;

  constructor({ clock, book }: { clock: Clock; book: Book }, call: string, burst: number, perSecond: number) {
    this.#clock = clock;
    this.#book = book;
    this.#call = call;
    this.#gapMs = 1000 / perSecond;
    this.#burstMs = Math.max(1, burst) * this.#gapMs;
  }

  /** Takes a token, and waits until the bucket has had it. */
  async turn(): Promise<void> {
    const now = this.#clock.now();
    const latest = now + this.#burstMs - this.#gapMs + LONGEST_WAIT_MS;
    const fullAt = await this.#book(this.#call, { now, gapMs: this.#gapMs, latest });
    if (fullAt === undefined) throw new Throttled(`too many ${this.#call} calls wait for their turn`);
    const waitMs = fullAt - this.#burstMs - this.#clock.now();
    if (waitMs > 0) await this.#clock.sleep(waitMs);
  }
}
