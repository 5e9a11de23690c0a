import { randomBytes } from 'node:crypto';
import {
  type Assignment,
  claimOffer,
  type OfferPoll,
  polledOffer,
  signOfferPoll,
} from '../../protocol/ci/runner.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { type Connection, fetchSigned } from '../core/connection.ts';
import { persist } from '../core/retry.ts';

/** SQS holds a poll for 20 s at most. */
const POLL_TIMEOUT_MS = 35_000;

export interface Claim {
  assignment: Assignment;
  /** When the successful request was sent, on the monotonic clock. The lease counts from then. */
  sentAt: number;
}

type Offer = { Body: string; ReceiptHandle: string };

/** Waits for offers and claims them, keeping one signed poll for as long as it is valid. */
export class Offers {
  readonly #connection: Connection;
  readonly #runner: string;
  #signed: { poll: OfferPoll; expiresAt: number } | undefined;

  constructor(connection: Connection, runner: string) {
    this.#connection = connection;
    this.#runner = runner.slice(0, 64);
  }

  /** The next job, or nothing once `stop` fires. A claim under way is seen through, lest its job be stranded. */
  async next(stop: AbortSignal): Promise<Claim | undefined> {
    const { emit, onRetry } = this.#connection;
    const policy = { signal: stop, onRetry };
    try {
      await persist(() => this.#sign(stop), policy);
      emit({ type: 'idle' });
      while (!stop.aborted) {
        const offer = await persist(() => this.#poll(stop), policy);
        if (!offer) continue;
        const claimId = randomBytes(24).toString('base64url');
        const claim = await persist(() => this.#claim(offer, claimId), policy);
        if (claim) return claim;
      }
    } catch (error) {
      if (!stop.aborted) throw error;
    }
    return undefined;
  }

  async #sign(signal: AbortSignal): Promise<OfferPoll> {
    const now = performance.now();
    if (!this.#signed || now >= this.#signed.expiresAt) {
      const poll = await this.#connection.client.call(signOfferPoll, {}, { signal });
      this.#signed = { poll, expiresAt: now + poll.validMs };
    }
    return this.#signed.poll;
  }

  async #poll(stop: AbortSignal): Promise<Offer | undefined> {
    const { url, headers, body } = await this.#sign(stop);
    const signal = AbortSignal.any([stop, AbortSignal.timeout(POLL_TIMEOUT_MS)]);
    try {
      const reply = await fetchSigned(this.#connection, url, { method: 'POST', headers, body, signal });
      return polledOffer(reply.toString());
    } catch (cause) {
      // The credentials behind a signature can expire before the signature does.
      this.#signed = undefined;
      if (cause instanceof ApiError) throw cause;
      throw new ApiError('unavailable', "the ready queue's answer is not SQS's", { cause });
    }
  }

  async #claim(offer: Offer, claimId: string): Promise<Claim | undefined> {
    const { client, emit } = this.#connection;
    const sentAt = performance.now();
    try {
      const request = { offer: offer.Body, receipt: offer.ReceiptHandle, claimId, runner: this.#runner };
      // The lease is timed from `sentAt`, so a rate limit is waited out between two tries.
      const reply = await client.call(claimOffer, request, { rateLimitPatienceMs: 0 });
      if (reply.claimed) return { assignment: reply.assignment, sentAt };
      if (reply.recalled) this.#signed = undefined;
      else emit({ type: 'refused', reason: reply.reason });
    } catch (error) {
      // It may have come from a cell that the pool has left.
      this.#signed = undefined;
      // One bad offer must not take the runner down.
      if (!(error instanceof ApiError) || error.retryable || refusesToken(error)) throw error;
      emit({ type: 'refused', reason: error.message });
    }
    return undefined;
  }
}

export function refusesToken({ code }: ApiError): boolean {
  return code === 'unauthenticated' || code === 'forbidden';
}
