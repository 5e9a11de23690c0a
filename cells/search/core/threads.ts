/**
 * A pool of worker threads. SQLite and re2js block their thread, so they never run on the one that serves pushes.
 * Tasks are short, tenants take turns between them, and a task whose caller has given up is ended with its thread.
 * One regular expression on one file can take any time, and cannot yield. Such tasks get a line of their own.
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

interface Task {
  name: string;
  input: unknown[];
}
type Reply = ReturnType<typeof once>;

export interface Sizes {
  /** Threads for the common line. */
  size: number;
  perTenant: number;
  /** Further threads for tasks that turn out slow. With none free, a task is ended and later run again, so it must be safe to repeat. */
  slow?: number;
}

/** Several times what a task takes that yields when it should. */
const SLOW_MS = 250;
const LOOK_MS = 100;
const IDLE_MS = 5 * MINUTE_MS;
/** Most abandoned tasks end within this, which is cheaper than a new thread. */
const GRACE_MS = 200;
const HEAP_MB = 512;

export class Threads {
  readonly #program: URL;
  readonly #common: LimitFunction;
  readonly #slow: LimitFunction | undefined;
  /** A tenant has no more than its share in the common line, so nobody waits behind another's backlog. */
  readonly #perTenant: KeyedLimit;
  readonly #started = new Set<Worker>();
  /** The last is taken first, since its caches are warm and the others can then end. */
  readonly #idle: { thread: Worker; timer: NodeJS.Timeout }[] = [];

  constructor(program: URL, { size, perTenant, slow }: Sizes) {
    this.#program = program;
    this.#common = pLimit(size);
    this.#slow = slow ? pLimit(slow) : undefined;
    this.#perTenant = new KeyedLimit(perTenant);
  }

  for<T extends Tasks>(tenant: string, signal: AbortSignal): Run<T> {
    return async (name, ...input) => {
      const turn = this.#perTenant.run(tenant, async () => {
        const { reply } = await this.#common(() => this.#begin({ name, input }, signal));
        return reply;
      });
      const [reply] = await unlessAborted(turn, signal);
      if ('error' in reply) throw reply.error;
      return reply.value;
    };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#started].map((thread) => this.#end(thread)));
  }

  /** The reply is wrapped, so that the task can leave the common line before it has ended. */
  async #begin(task: Task, signal: AbortSignal): Promise<{ reply: Reply }> {
    const [thread, stop, slow] = [await this.#take(signal), new AbortController(), this.#slow];
    const reply = this.#run(thread, task, signal, stop);
    if (!slow || !(await turnsSlow(thread, reply))) {
      await reply;
      return { reply };
    }
    if (slow.activeCount + slow.pendingCount < slow.concurrency) return { reply: slow(() => reply) };
    stop.abort();
    await reply.catch(() => {});
    return { reply: slow(async () => this.#run(await this.#take(signal), task, signal)) };
  }

  async #run(thread: Worker, task: Task, signal: AbortSignal, stop = new AbortController()): Reply {
    using _abandoned = addAbortListener(signal, () => setTimeout(() => stop.abort(), GRACE_MS));
    try {
      thread.postMessage(task);
      const reply = await once(thread, 'message', { signal: stop.signal });
      this.#idle.push({ thread, timer: setTimeout(() => this.#end(thread), IDLE_MS).unref() });
      return reply;
    } catch (error) {
      await this.#end(thread);
      throw error;
    }
  }

  async #take(signal: AbortSignal): Promise<Worker> {
    signal.throwIfAborted();
    const idle = this.#idle.pop();
    clearTimeout(idle?.timer);
    if (idle) return idle.thread;
    const thread = new Worker(this.#program, {
      execArgv: ['--no-warnings'],
      resourceLimits: { maxOldGenerationSizeMb: HEAP_MB },
    });
    this.#started.add(thread.on('error', () => this.#end(thread)));
    // Its first message says that it has loaded, which must not count as a task's time.
    await once(thread, 'message');
    return thread;
  }

  async #end(thread: Worker): Promise<void> {
    const place = this.#idle.findIndex((idle) => idle.thread === thread);
    if (place >= 0) clearTimeout(this.#idle.splice(place, 1)[0]?.timer);
    await thread.terminate();
    this.#started.delete(thread);
  }
}

/** False once `reply` has come. It goes by processor time, so that a busy machine makes no task slow. */
async function turnsSlow(thread: Worker, reply: Reply): Promise<boolean> {
  const slow = Promise.withResolvers<true>();
  let before: number | undefined;
  const look = ({ user, system }: NodeJS.CpuUsage): void => {
    const usedMs = (user + system) / 1000;
    before ??= usedMs;
    if (usedMs - before >= SLOW_MS) slow.resolve(true);
  };
  // A thread that has ended cannot be asked, and its reply then says why.
  using _looks = setInterval(() => thread.cpuUsage().then(look, () => {}), LOOK_MS);
  return await Promise.race([slow.promise, reply.then(() => false)]);
}
