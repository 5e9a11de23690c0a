import { getGitHubToken } from '../../protocol/ci/github-token.ts';
import type { LogChunk } from '../../protocol/ci/logs.ts';
import { handBackJob } from '../../protocol/ci/machines.ts';
import { completeJob, heartbeat, type Outcome, type Pace } from '../../protocol/ci/runner.ts';
import type { Client } from '../../protocol/client/client.ts';
import { ApiError, messageOf } from '../../protocol/core/errors.ts';
import type { Connection } from '../core/connection.ts';
import type { Execute, Host, JobResult } from '../core/execution.ts';
import { clip } from '../core/failure.ts';
import { persist } from '../core/retry.ts';
import { LogJournal } from './log-journal.ts';
import { LogQueue } from './log-queue.ts';
import type { Claim } from './offers.ts';
import { downloadSnapshot } from './snapshot-download.ts';

/** An exclusive job is killed this long before its lease ends, or a quarter of the lease if that is less. */
const MARGIN_MS = 5_000;
/** How long a runner that was told to stop goes on trying to report. */
const LAST_WORDS_MS = 5_000;
const EMPTY_HEARTBEAT_MS = 10_000;

type LeaseEnd = { type: 'completed'; outcome: Outcome } | { type: 'abandoned'; reason: string };

/** One job from claim to result: keeps its lease, sends its log, and stops it when the cell says so. */
export class Lease {
  readonly #connection: Connection;
  readonly #client: Client;
  readonly #claim: Claim;
  /** The machine is about to be taken away. */
  readonly #reclaimed: AbortSignal;
  readonly #log: LogQueue;
  readonly #cancel = new AbortController();
  readonly #lost = new AbortController();
  #pace: Pace;
  #renewedAt: number;
  #running = true;
  #wake: () => void = () => {};
  #selfFence: NodeJS.Timeout | undefined;
  #lastWords: NodeJS.Timeout | undefined;

  constructor(connection: Connection, claim: Claim, workDir: string, reclaimed: AbortSignal) {
    this.#reclaimed = reclaimed;
    this.#connection = connection;
    this.#client = connection.client.withToken(claim.assignment.leaseToken);
    this.#claim = claim;
    const journal = new LogJournal(workDir, { url: this.#client.url, token: claim.assignment.leaseToken });
    this.#log = new LogQueue({ folder: workDir, journal, onDue: () => this.#wake() });
    this.#pace = claim.assignment.pace;
    this.#renewedAt = claim.sentAt;
  }

  async work(execute: Execute, host: Host, shutdown: AbortSignal): Promise<LeaseEnd> {
    const onShutdown = (): void => {
      this.#cancel.abort('the runner was stopped');
      if (this.#running) return;
      this.#lastWords = setTimeout(
        () => this.#lose('the runner was stopped before it could report'),
        LAST_WORDS_MS,
      );
    };
    shutdown.addEventListener('abort', onShutdown);
    if (shutdown.aborted) onShutdown();

    this.#armSelfFence();
    const renewing = this.#keepRenewing().catch((error: unknown) => this.#lose(messageOf(error)));
    const result = await this.#execute(execute, host);
    const cutShort = this.#reclaimed.aborted;
    this.#running = false;
    clearTimeout(this.#selfFence);
    if (shutdown.aborted) onShutdown();
    this.#wake();

    try {
      await renewing;
      this.#lost.signal.throwIfAborted();
      if (cutShort) return await this.#handBack();
      return { type: 'completed', outcome: await this.#complete(result) };
    } catch (error) {
      return { type: 'abandoned', reason: messageOf(this.#lost.signal.reason ?? error) };
    } finally {
      shutdown.removeEventListener('abort', onShutdown);
      clearTimeout(this.#lastWords);
      this.#log.discard();
    }
  }

  async #execute(execute: Execute, host: Host): Promise<JobResult> {
    const { leaseToken: _, ...assignment } = this.#claim.assignment;
    try {
      return await execute({
        assignment,
        host,
        log: this.#log,
        cancel: this.#cancel.signal,
        kill: AbortSignal.any([this.#lost.signal, this.#reclaimed]),
        githubToken: (signal) => this.#client.call(getGitHubToken, {}, { signal }),
        snapshot: (signal) => downloadSnapshot({ ...this.#connection, client: this.#client }, signal),
      });
    } catch (error) {
      return failure(`the runner broke down: ${messageOf(error)}`);
    }
  }

  async #keepRenewing(): Promise<void> {
    while (this.#running && !this.#lost.signal.aborted) {
      const { heartbeatMs, flushMs } = this.#pace;
      const waitMs = Math.min(this.#renewedAt + heartbeatMs, this.#log.dueAt(flushMs)) - performance.now();
      if (waitMs <= 0) {
        await this.#renew();
        continue;
      }
      const { promise, resolve } = Promise.withResolvers<void>();
      const timer = setTimeout(resolve, waitMs);
      this.#wake = resolve;
      await promise;
      clearTimeout(timer);
    }
  }

  async #renew(): Promise<void> {
    await this.#persist(async (signal) => {
      // Each chunk is a write to S3, so it rides along only with the heartbeat that is nearest to its time.
      const { flushMs, heartbeatMs } = this.#pace;
      const due = !this.#running || this.#log.dueAt(flushMs) <= performance.now() + heartbeatMs / 2;
      const chunk = due ? await this.#log.next() : undefined;
      const sentAt = performance.now();
      const { pace, cancel } = await this.#beat(chunk, signal);
      if (chunk) this.#log.acknowledge();
      this.#pace = pace;
      this.#renewedAt = sentAt;
      this.#armSelfFence();
      if (cancel !== undefined) this.#cancel.abort(cancel);
    });
  }

  /** The client's own time-out would let one dead connection use up most of a lease. */
  async #beat(chunk: LogChunk | undefined, signal: AbortSignal): Promise<{ pace: Pace; cancel?: string }> {
    if (chunk) return this.#client.call(heartbeat, { chunk }, { signal });
    const overdue = AbortSignal.timeout(EMPTY_HEARTBEAT_MS);
    return this.#client
      .call(heartbeat, {}, { signal: AbortSignal.any([signal, overdue]) })
      .catch((error: unknown) => {
        throw error === overdue.reason ? new ApiError('unavailable', 'a heartbeat got no answer') : error;
      });
  }

  /** Sends what is left of the log, and spares the retry the wait for a lapse. */
  async #handBack(): Promise<LeaseEnd> {
    while (this.#log.backlog) await this.#renew();
    await this.#renew();
    await this.#persist((signal) => this.#client.call(handBackJob, {}, { signal }));
    return { type: 'abandoned', reason: 'its machine is being taken away' };
  }

  async #complete(result: JobResult): Promise<Outcome> {
    while (this.#log.backlog) await this.#renew();
    const chunk = await this.#log.next();
    const send = async (final: JobResult): Promise<Outcome> => {
      await this.#persist((signal) => this.#client.call(completeJob, { ...final, chunk }, { signal }));
      return final.outcome;
    };
    try {
      return await send(result);
    } catch (error) {
      // Left to lapse, the job would run again only to be refused again.
      if (!(error instanceof ApiError) || (error.code !== 'too-large' && error.code !== 'invalid'))
        throw error;
      return send(failure(`the cell refused the job's result: ${error.message}`));
    }
  }

  #persist<T>(attempt: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { signal } = this.#lost;
    const { onRetry } = this.#connection;
    return persist(() => attempt(signal), { signal, onRetry, longestWaitMs: this.#pace.heartbeatMs });
  }

  /** Epochs fence our writes, not the job's: once the lease ends, the group's next holder may start. */
  #armSelfFence(): void {
    clearTimeout(this.#selfFence);
    if (!this.#claim.assignment.exclusive || !this.#running) return;
    const { leaseMs } = this.#pace;
    this.#selfFence = setTimeout(
      () => this.#lose('the job holds a concurrency group, and its lease could not be renewed'),
      Math.max(0, this.#renewedAt + leaseMs - Math.min(MARGIN_MS, leaseMs / 4) - performance.now()),
    );
  }

  #lose(reason: string): void {
    this.#lost.abort(reason);
    this.#log.discard();
    this.#wake();
  }
}

function failure(reason: string): JobResult {
  return { outcome: { conclusion: 'failure', reason: clip(reason, 500) } };
}
