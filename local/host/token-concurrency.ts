/**
 * On AWS each request has a Lambda instance to itself. Here all share one thread, so a caller with forty requests under
 * way would slow everybody else fortyfold, even within its rate. So a token's further requests wait their turn.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import { STATUS } from '../../protocol/core/errors.ts';

export const REQUESTS_AT_ONCE = 4;
/** A refusal keeps its turn this long, or a caller that ignores `Retry-After` would keep the thread busy with them. */
const REFUSAL_MS = 25;
/** Well within a client's time-out. After that its request would be served to nobody, with its repeat waiting behind it. */
export const LONGEST_WAIT_MS = 10_000;

export class TokenConcurrency {
  readonly #callers = new Map<string, { limit: LimitFunction; requests: number }>();

  /** Nothing if the request has waited too long, and is to be refused. */
  async serve<T extends { statusCode?: number }>(
    path: string,
    authorization: string | undefined,
    invoke: () => Promise<T>,
  ): Promise<T | undefined> {
    const [token] = /wgl_\S+/.exec(authorization ?? '') ?? [];
    // A pool's runners share a token, and each makes one request at a time. The platform admin's has no prefix.
    if (!token || path.startsWith('/v1/runner/')) return invoke();
    const caller = this.#callers.get(token) ?? { limit: pLimit(REQUESTS_AT_ONCE), requests: 0 };
    this.#callers.set(token, caller);
    caller.requests++;
    const deadline = performance.now() + LONGEST_WAIT_MS;
    try {
      return await caller.limit(async () => {
        if (performance.now() > deadline) return undefined;
        const reply = await invoke();
        if (reply.statusCode === STATUS['rate-limited']) await sleep(REFUSAL_MS);
        return reply;
      });
    } finally {
      if (--caller.requests === 0) this.#callers.delete(token);
    }
  }
}
