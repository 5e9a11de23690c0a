/**
 * A pool of worker threads. SQLite and re2js block their thread, so they never run on the one that serves pushes.
 * Tasks are short, tenants take turns between them, and a task whose caller has given up is ended with its thread.
 */
import { addAbortListener, once } from 'node:events';
import { Worker } from 'node:worker_threads';
import pLimit, { type LimitFunction } from 'p-limit';
import { MINUTE_MS } from '../../../protocol/core/time.ts';
import { KeyedLimit, unlessAborted } from './waiting.ts';

export type Tasks = Record<string, (...input: never[]) => unknown>;

/** Runs one of `T` on a thread. Its input and its result are copied. */
export type Run<T extends Tasks> = <Name extends keyof T & string>(
  name: Name,
  ...input: Parameters<T[Name]>
) => Promise<Awaited<ReturnType<T[Name]>>>;

const IDLE_MS = 5 * MINUTE_MS;
/** Most abandoned tasks end within this, which is cheaper than a new thread. */
const GRACE_MS = 200;
const HEAP_MB = 512;

export class Threads {
  readonly #program: URL;
  readonly #all: LimitFunction;
  /** A tenant has no more than its share in the common line, so nobody waits behind another's backlog. */
  readonly #perTenant: KeyedLimit;
  readonly #started = new Set<Worker>();
  /** The last is taken first, since its caches are warm and the others can then end. */
  readonly #idle: { thread: Worker; timer: NodeJS.Timeout }[] = [];

  constructor(program: URL, { size, perTenant }: { size: number; perTenant: number }) {
    this.#program = program;
    this.#all = pLimit(size);
    this.#perTenant = new KeyedLimit(perTenant);
  }

  for<T extends Tasks>(tenant: string, signal: AbortSignal): Run<T> {
    return async (name, ...input) => {
      const turn = this.#perTenant.run(tenant, () => this.#all(() => this.#run({ name, input }, signal)));
      const [reply] = await unlessAborted(turn, signal);
      if ('error' in reply) throw reply.error;
      return reply.value;
    };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#started].map((thread) => this.#end(thread)));
  }

  async #run(task: { name: string; input: unknown[] }, signal: AbortSignal): ReturnType<typeof once> {
    signal.throwIfAborted();
    const thread = this.#take();
    const overdue = new AbortController();
    using _abandoned = addAbortListener(signal, () => setTimeout(() => overdue.abort(), GRACE_MS));
    try {
      thread.postMessage(task);
      const reply = await once(thread, 'message', { signal: overdue.signal });
      this.#idle.push({ thread, timer: setTimeout(() => this.#end(thread), IDLE_MS).unref() });
      return reply;
    } catch (error) {
      await this.#end(thread);
      throw error;
    }
  }

  #take(): Worker {
    const idle = this.#idle.pop();
    clearTimeout(idle?.timer);
    if (idle) return idle.thread;
    const thread = new Worker(this.#program, {
      execArgv: ['--no-warnings'],
      resourceLimits: { maxOldGenerationSizeMb: HEAP_MB },
    });
    this.#started.add(thread.on('error', () => this.#end(thread)));
    return thread;
  }

  async #end(thread: Worker): Promise<void> {
    const place = this.#idle.findIndex((idle) => idle.thread === thread);
    if (place >= 0) clearTimeout(this.#idle.splice(place, 1)[0]?.timer);
    await thread.terminate();
    this.#started.delete(thread);
  }
}
