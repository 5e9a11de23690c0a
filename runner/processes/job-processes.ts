import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import type { Strings } from '../../protocol/core/names.ts';
import type { Delays, LogSink } from '../core/execution.ts';
import { hasCode } from '../core/failure.ts';
import { pause } from '../core/retry.ts';
import { Pipe } from './pipe.ts';
import { listProcesses, type ProcessEntry, signalProcess, withDescendants } from './table.ts';
import * as watchdog from './watchdog.ts';

export interface Invocation {
  file: string;
  args: string[];
  cwd: string;
  env: Strings;
}

export interface Supervision {
  stdout(bytes: Uint8Array): void;
  stderr(bytes: Uint8Array): void;
  /** Ask the process to end, ever less politely. */
  stop: AbortSignal;
}

export interface ProcessOptions {
  /** A folder of the job's, for pipes. */
  scratch: string;
  delays: Delays;
  pressure: Pick<LogSink, 'full' | 'room'>;
  /** Kill whatever runs, without asking. */
  kill: AbortSignal;
}

/** As the reason of `stop`: the process gets SIGTERM at once, with no SIGINT before it. */
export class Termination extends Error {}

export type Exit = { code: number } | { signal: string };

/** Starts a job's processes, and sees to it that none outlives the job. */
export class JobProcesses {
  readonly #options: ProcessOptions;
  /** Inherited by every descendant, so that it marks even those that leave their group. */
  readonly #trackingId = watchdog.TRACKING_PREFIX + randomUUID();
  /** The process groups that still had members when last seen, and whether their leader lives. */
  readonly #groups = new Map<number, 'led' | 'orphaned'>();
  readonly #lingering: Pipe[] = [];

  constructor(options: ProcessOptions) {
    this.#options = options;
  }

  async run(invocation: Invocation, supervision: Supervision): Promise<Exit> {
    const pipes = await Pipe.pair(this.#options.scratch, invocation.env.PATH ?? '');
    this.#connect(pipes, supervision);
    try {
      return await this.#supervise(invocation, pipes, supervision.stop);
    } finally {
      await this.#finishReading(pipes);
    }
  }

  /** Kills whatever the job left running, and says how many processes that was. */
  async close(): Promise<number> {
    if (!watchdog.isGuarded(this.#trackingId)) return 0;
    const killed = await this.#killAll((entry, all) => {
      const state = this.#groups.get(entry.group);
      // If an orphaned group has a leader again, its number has gone to a stranger.
      const reused = state === 'orphaned' && all.some(({ pid }) => pid === entry.group);
      return entry.marked || (state !== undefined && !reused);
    });
    for (const pipe of this.#lingering) pipe.close();
    watchdog.release(this.#trackingId);
    return killed;
  }

  #connect([out, err]: [Pipe, Pipe], { stdout, stderr }: Supervision): void {
    const { pressure } = this.#options;
    let paused = false;
    const throttle = (): void => {
      if (paused || !pressure.full) return;
      paused = true;
      for (const pipe of [out, err]) pipe.pause();
      void pressure.room().then(() => {
        paused = false;
        for (const pipe of [out, err]) pipe.resume();
      });
    };
    out.onData = (bytes) => {
      stdout(bytes);
      throttle();
    };
    err.onData = (bytes) => {
      // An `add-mask` on standard output must take effect before what followed it on standard error.
      out.drain();
      stderr(bytes);
      throttle();
    };
  }

  async #supervise(invocation: Invocation, pipes: Pipe[], stop: AbortSignal): Promise<Exit> {
    const { kill, delays } = this.#options;
    const child = this.#spawn(invocation, pipes, stop);
    const group = child.pid;
    const exited = once(child, 'exit').catch((error: unknown) => {
      throw hasCode(error, 'ENOENT') ? new Error(`${invocation.file}: command not found`) : error;
    });
    if (group === undefined) return exited.then(() => ({ code: 1 }));

    const timers: NodeJS.Timeout[] = [];
    let killing: Promise<unknown> | undefined;
    const killTree = (): void => {
      killing ??= this.#killAll((entry) => entry.group === group).finally(() =>
        signalProcess(-group, 'SIGKILL'),
      );
    };
    const escalate = (): void => {
      const terminate = (): boolean => signalProcess(-group, 'SIGTERM');
      if (stop.reason instanceof Termination) terminate();
      else {
        signalProcess(-group, 'SIGINT');
        timers.push(setTimeout(terminate, delays.interruptMs));
      }
      timers.push(setTimeout(killTree, delays.interruptMs + delays.terminateMs));
    };
    this.#track(group, 'led');
    kill.addEventListener('abort', killTree);
    stop.addEventListener('abort', escalate);
    try {
      await exited;
      return child.exitCode === null ? { signal: String(child.signalCode) } : { code: child.exitCode };
    } finally {
      kill.removeEventListener('abort', killTree);
      stop.removeEventListener('abort', escalate);
      for (const timer of timers) clearTimeout(timer);
      await killing;
      this.#track(group, 'orphaned');
    }
  }

  #spawn({ file, args, cwd, env }: Invocation, pipes: Pipe[], stop: AbortSignal): ChildProcess {
    try {
      this.#options.kill.throwIfAborted();
      stop.throwIfAborted();
      return spawn(file, args, {
        cwd,
        env: { RUNNER_TRACKING_ID: this.#trackingId, ...env },
        stdio: ['ignore', ...pipes.map(({ writeEnd }) => writeEnd)],
        detached: true,
      });
    } catch (error) {
      if (hasCode(error, 'E2BIG'))
        throw new Error('an environment variable or input is too large to pass on');
      // Node's own message quotes the value, shortened so that a secret in it would not be masked.
      if (hasCode(error, 'ERR_INVALID_ARG_VALUE'))
        throw new Error('a variable or argument holds a null byte');
      throw error;
    } finally {
      for (const pipe of pipes) pipe.releaseWriteEnd();
    }
  }

  /** All that the process itself wrote is in the pipes by now. Its children get a moment more. */
  async #finishReading(pipes: Pipe[]): Promise<void> {
    const { delays, pressure, kill } = this.#options;
    const deadline = performance.now() + delays.outputMs;
    for (const pipe of pipes) pipe.drain();
    while (pipes.some(({ closed }) => !closed) && performance.now() < deadline && !kill.aborted) {
      await pause(5);
      if (!pressure.full) for (const pipe of pipes) pipe.drain();
    }
    // A server left in the background must neither block on its output nor die of a broken pipe.
    for (const pipe of pipes.filter(({ closed }) => !closed)) {
      pipe.onData = () => {};
      pipe.resume();
      this.#lingering.push(pipe);
    }
  }

  #track(group: number, state: 'led' | 'orphaned'): void {
    this.#groups.set(group, state);
    for (const known of this.#groups.keys()) if (!signalProcess(-known, 0)) this.#groups.delete(known);
    watchdog.guard(this.#trackingId, [...this.#groups.keys()]);
  }

  /** Looks again after each round, because a process can fork between being listed and being killed. */
  async #killAll(chosen: (entry: ProcessEntry, all: ProcessEntry[]) => boolean): Promise<number> {
    const killed = new Set<number>();
    for (let round = 0; round < 200; round++) {
      const all = await listProcesses(`RUNNER_TRACKING_ID=${this.#trackingId}`);
      const hit = withDescendants(all, (entry) => chosen(entry, all)).filter((pid) =>
        signalProcess(pid, 'SIGKILL'),
      );
      if (hit.length === 0) break;
      for (const pid of hit) killed.add(pid);
      await pause(5);
    }
    return killed.size;
  }
}
