/** Feeds one queue's messages to its worker. It keeps them hidden from other instances for as long as they take. */
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ChangeMessageVisibilityBatchCommand,
  DeleteMessageBatchCommand,
  type Message,
  ReceiveMessageCommand,
} from '@aws-sdk/client-sqs';
import pMap from 'p-map';
import { type GitQueueName, QUEUES, queueName } from '../../../cells/platform/config/topology.ts';
import { parseMessage, setMessageAside } from '../../../cells/platform/dead-letters.ts';
import { batches, FAN_OUT } from '../../../cells/platform/runtime/batches.ts';
import { Corrupt } from '../../../cells/platform/store/errors.ts';
import type { Messages } from '../../../cells/platform/store/queues.ts';
import { backoffMs } from '../../../protocol/core/backoff.ts';
import { MINUTE_MS, SECOND_MS } from '../../../protocol/core/time.ts';
import { Backlog, type Turn } from './backlog.ts';
import type { WorkContext, Worker } from './worker.ts';

/** Many, so that a tenant's flood leaves room to receive the others' messages. Each is a few hundred bytes. */
const MOST_HELD = 10_000;
const POLL_SECONDS = 20;
const PAUSE_MS = SECOND_MS;
const BACKOFF = { firstMs: SECOND_MS, longestMs: 5 * MINUTE_MS };

interface Received<Queue extends GitQueueName> {
  raw: Message;
  message: Messages[Queue];
}

/** The logger leaves out what an `AggregateError` holds, and that has no message of its own. */
function firstOf(error: unknown): unknown {
  return error instanceof AggregateError ? firstOf(error.errors[0]) : error;
}

export class Consumer<Queue extends GitQueueName> {
  readonly #worker: Worker<Queue>;
  readonly #context: WorkContext;
  readonly #url: string;
  readonly #backlog: Backlog<Received<Queue>>;
  readonly #held = new Set<Message>();
  readonly #turns = new Set<Promise<void>>();

  constructor(worker: Worker<Queue>, context: WorkContext) {
    this.#worker = worker;
    this.#context = context;
    this.#url = context.cell.queues.url(queueName(context.cell.config.name, worker.queue));
    this.#backlog = new Backlog(worker.concurrency, worker.perTenant);
  }

  /** Until the context's signal aborts. What is not done by then goes back to the queue. */
  async run(): Promise<void> {
    const { signal } = this.#context;
    const { visibilitySeconds } = QUEUES[this.#worker.queue];
    const renew = () => this.#hide([...this.#held], () => visibilitySeconds);
    using _renewal = setInterval(renew, (visibilitySeconds * SECOND_MS) / 3);
    while (!signal.aborted) {
      const pause = () => sleep(PAUSE_MS, undefined, { signal }).catch(() => {});
      try {
        await (this.#held.size < MOST_HELD ? this.#receive() : pause());
      } catch (error) {
        this.#report('messages were not received', error);
        await pause();
      }
      this.#startTurns();
    }
    await Promise.all(this.#turns);
    await this.#hide([...this.#held], () => 0);
  }

  async #receive(): Promise<void> {
    const { cell, signal } = this.#context;
    const { Messages = [] } = await cell.queues.client.send(
      new ReceiveMessageCommand({
        QueueUrl: this.#url,
        MaxNumberOfMessages: 10,
        WaitTimeSeconds: POLL_SECONDS,
        MessageSystemAttributeNames: ['ApproximateReceiveCount'],
      }),
      // The client's own time-out is shorter than a long poll.
      { abortSignal: signal, requestTimeout: (POLL_SECONDS + 10) * SECOND_MS },
    );
    for (const raw of Messages) {
      const parsed = parseMessage(raw.Body ?? '', this.#worker.schema);
      if (parsed instanceof Corrupt) {
        await setMessageAside(cell, this.#worker.queue, raw.Body ?? '', parsed);
        await this.#delete([raw]);
        continue;
      }
      const { message } = parsed;
      this.#held.add(raw);
      this.#backlog.add(message.tenant, this.#worker.subject(message), { raw, message });
    }
  }

  #startTurns(): void {
    while (!this.#context.signal.aborted) {
      const turn = this.#backlog.start();
      if (!turn) return;
      const done: Promise<void> = this.#take(turn).then(() => {
        this.#backlog.end(turn);
        this.#turns.delete(done);
        this.#startTurns();
      });
      this.#turns.add(done);
    }
  }

  async #take({ tenant, subject, items: [first, ...others] }: Turn<Received<Queue>>): Promise<void> {
    const raws = [first, ...others].map(({ raw }) => raw);
    try {
      await this.#worker.handle([first.message, ...others.map(({ message }) => message)], this.#context);
      for (const raw of raws) this.#held.delete(raw);
      await this.#delete(raws);
    } catch (error) {
      if (this.#context.signal.aborted) return;
      this.#report('message failed', error, { tenant, subject });
      for (const raw of raws) this.#held.delete(raw);
      await this.#hide(raws, ({ Attributes }) => {
        return backoffMs(Number(Attributes?.ApproximateReceiveCount ?? 1) - 1, BACKOFF) / SECOND_MS;
      });
    }
  }

  async #delete(raws: Message[]): Promise<void> {
    await this.#inBatches(raws, (batch) => {
      const Entries = batch.map(({ ReceiptHandle }, n) => ({ Id: String(n), ReceiptHandle }));
      return this.#context.cell.queues.client.send(
        new DeleteMessageBatchCommand({ QueueUrl: this.#url, Entries }),
      );
    });
  }

  async #hide(raws: Message[], seconds: (raw: Message) => number): Promise<void> {
    await this.#inBatches(raws, (batch) => {
      const Entries = batch.map((raw, n) => ({
        Id: String(n),
        ReceiptHandle: raw.ReceiptHandle,
        VisibilityTimeout: seconds(raw),
      }));
      const command = new ChangeMessageVisibilityBatchCommand({ QueueUrl: this.#url, Entries });
      return this.#context.cell.queues.client.send(command);
    });
  }

  /** A call that fails only makes a message come back at another time. */
  async #inBatches(raws: Message[], send: (batch: Message[]) => Promise<unknown>): Promise<void> {
    const report = (error: unknown) => this.#report('messages were not settled', error);
    await pMap(batches(raws, 10), (batch) => send(batch).catch(report), FAN_OUT);
  }

  #report(what: string, error: unknown, details?: object): void {
    const { cell, signal } = this.#context;
    if (!signal.aborted)
      cell.log.error(what, { queue: this.#worker.queue, ...details, error: firstOf(error) });
  }
}
