/** One HTTP request or SSH command, from its arrival to its line in the log. */
import { setMaxListeners } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { GitStore } from '../../../cells/git/store.ts';
import type { Cell } from '../../../cells/platform/cell.ts';
import type { CodeSearch } from '../../../cells/search/instance/code-search.ts';
import { refusalFor } from '../../../functions/adapters/http.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { HOUR_MS, SECOND_MS } from '../../../protocol/core/time.ts';
import type { ResponseCache } from '../cache/response-cache.ts';
import { type Budget, Overloaded } from './budget.ts';
import type { GitContext } from './context.ts';
import type { GitMetrics } from './metrics.ts';
import { OPERATIONS, type Operation } from './operations.ts';
import type { Uploads } from './relay.ts';

/** What all calls of one instance of the service share. */
export interface Instance {
  cell: Cell;
  store: GitStore;
  search: CodeSearch;
  responses: ResponseCache;
  metrics: GitMetrics;
  uploads: Uploads;
  /** One for the whole deployment. The SSH host key and the key that signs LFS tickets derive from it. */
  secret: Uint8Array;
  /** The public one, as in `known_hosts`. */
  hostKey: string;
}

export interface Budgets {
  requests: Budget;
  work: Budget;
}

export interface Exchange {
  call: Call;
  request: IncomingMessage;
  response: ServerResponse;
}

/** A request counts once more for each such part of it that is kept in memory. */
const BYTES_PER_REQUEST = 128 * 1024;

export const CLIENT_LEFT = new ApiError('invalid', 'the client has left');
const ENDED = new ApiError('invalid', 'the request has ended');

export class Call implements GitContext, Disposable {
  readonly instance: Instance;
  readonly cell: Cell;
  readonly store: GitStore;
  readonly budgets: Budgets;
  readonly signal: AbortSignal;
  readonly #controller = new AbortController();
  readonly #held = new DisposableStack();
  readonly #startedAt: number;
  #details: Record<string, unknown> = {};
  #deadline?: NodeJS.Timeout;
  /** Its place in the budget of requests. */
  #place?: { account: string; share: number; room: Disposable };
  #counted = 1;

  constructor(instance: Instance, budgets: Budgets) {
    this.instance = instance;
    this.cell = instance.cell;
    this.store = instance.store;
    this.budgets = budgets;
    this.signal = this.#controller.signal;
    this.#startedAt = this.cell.clock.now();
    setMaxListeners(0, this.signal);
    this.#allow(HOUR_MS);
  }

  /** A call may be admitted again, once it is known to be something else. */
  async admit(account: string, operation: Operation): Promise<void> {
    const { cost, share, timeoutMs } = OPERATIONS[operation];
    const { requests, work } = this.budgets;
    this.note(operation === 'session' ? { account } : { account, operation });
    if (!this.#place || share < this.#place.share) {
      // It gives up its place first, or calls that hold places could wait for each other's.
      this.#place?.room[Symbol.dispose]();
      const room = this.#held.use(await requests.admit(account, { cost: 1, share }, this.signal));
      this.#place = { account, share, room };
    }
    if (cost > 0) this.#held.use(await work.admit(account, { cost, share }, this.signal));
    this.#allow(timeoutMs);
  }

  async reserve(bytes: number): Promise<void> {
    const cost = Math.ceil(bytes / BYTES_PER_REQUEST) - this.#counted;
    if (cost <= 0 || !this.#place) return;
    const { account, share } = this.#place;
    this.#held.use(await this.budgets.requests.admit(account, { cost, share }, this.signal));
    this.#counted += cost;
  }

  note(details: Record<string, unknown>): void {
    this.#details = { ...this.#details, ...details };
  }

  abort(reason: ApiError): void {
    this.#controller.abort(reason);
  }

  timeOut(message: string): void {
    if (!this.signal.aborted) this.instance.metrics.count('GitTimeouts');
    this.abort(new ApiError('unavailable', message));
  }

  refusalFor(error: unknown): ApiError {
    const refusal = refusalFor({ log: this.cell.log }, this.signal.aborted ? this.signal.reason : error);
    const isFault = refusal.retryable && !this.signal.aborted && !(error instanceof ApiError);
    this.note({ refusal: refusal.message, shed: refusal instanceof Overloaded || undefined });
    if (isFault) this.note({ fault: true });
    return refusal;
  }

  [Symbol.dispose](): void {
    const { metrics } = this.instance;
    clearTimeout(this.#deadline);
    // Ends any git process that is still running for it.
    this.abort(ENDED);
    this.#held.dispose();
    metrics.count('GitRequests');
    if (this.#details.shed) metrics.count('GitShed');
    if (this.#details.fault) metrics.count('GitFaults');
    this.cell.log.info('git request', { ...this.#details, ms: this.cell.clock.now() - this.#startedAt });
  }

  #allow(ms: number): void {
    clearTimeout(this.#deadline);
    this.#deadline = setTimeout(() => this.timeOut(`the request took more than ${ms / SECOND_MS} s`), ms);
  }
}
