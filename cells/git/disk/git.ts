/** Runs stock git on a bare repository, with nothing of the user's or the machine's config. */
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { ApiError } from '../../../protocol/core/errors.ts';
import { size } from '../../../protocol/core/numbers.ts';

/** The first that merges many pairs of commits in one process, with no working copy. */
export const LEAST_GIT_VERSION = '2.39';

export interface SpawnOptions {
  env?: Record<string, string>;
  /** Kills the process. */
  signal?: AbortSignal;
}

export interface GitOptions extends SpawnOptions {
  input?: string | Uint8Array | Readable;
  /** Of its output. */
  maxBytes?: number;
  /** After so long the process is ended, and `GitTimedOut` is thrown. */
  timeoutMs?: number;
}

export class GitFailed extends Error {
  override readonly name = 'GitFailed';
  readonly exitCode: number | null;
  readonly stderr: string;

  constructor(args: string[], exitCode: number | null, stderr: string) {
    super(`git ${args.join(' ')} failed: ${stderr.trim() || `exit code ${exitCode}`}`);
    this.exitCode = exitCode;
    this.stderr = stderr;
  }
}

export class GitTimedOut extends Error {
  override readonly name = 'GitTimedOut';
}

const OUTPUT_BYTES = 128 * 1024 ** 2;
const KEPT_STDERR = 8192;

/** What git says of a pack or an index that it cannot read. */
const DAMAGE =
  /corrupt(ion)?\b|inflate|bad pack|packfile|index file|(unable|failed) to (read|unpack|apply)|cannot read/i;

/** One that failed to start has no id to send a signal to. */
export function stop(child: ChildProcessWithoutNullStreams): void {
  if (child.pid !== undefined) child.kill();
}

export class Git {
  readonly dir: string;
  readonly #env: Record<string, string>;
  readonly #onDamage?: () => void;
  readonly #signal?: AbortSignal;
  readonly #endings = new WeakMap<object, Promise<void>>();

  /** `env` and `signal` are for every process, unless it is given others. */
  constructor(dir: string, { env = {}, signal, onDamage }: SpawnOptions & { onDamage?(): void } = {}) {
    this.#signal = signal;
    this.dir = dir;
    this.#env = env;
    this.#onDamage = onDamage;
  }

  /** Its `stderr` is already flowing, so listen to it at once or not at all. */
  spawn(args: string[], { env, signal = this.#signal }: SpawnOptions = {}): ChildProcessWithoutNullStreams {
    const child = spawn('git', args, {
      cwd: this.dir,
      signal,
      env: {
        PATH: process.env.PATH,
        LC_ALL: 'C',
        GIT_DIR: this.dir,
        GIT_CONFIG_NOSYSTEM: '1',
        GIT_CONFIG_GLOBAL: '/dev/null',
        GIT_ATTR_NOSYSTEM: '1',
        // Anyone who may push can write `refs/replace/`, and so could disguise a commit.
        GIT_NO_REPLACE_OBJECTS: '1',
        ...this.#env,
        ...env,
      },
    });
    let stderr = '';
    // First, since a process that could not start for lack of file descriptors has no streams, but does emit an error.
    const ending = new Promise<void>((resolve, reject) => {
      child.on('error', (error) => reject(signal?.aborted ? signal.reason : error));
      child.on('close', (code) => {
        if (DAMAGE.test(stderr)) this.#onDamage?.();
        if (code === 0) resolve();
        else reject(new GitFailed(args, code, stderr));
      });
    });
    ending.catch(() => {});
    this.#endings.set(child, ending);
    child.stderr.on('data', (chunk: Buffer) => {
      stderr = (stderr + chunk.toString()).slice(-KEPT_STDERR);
    });
    // A process that stops reading says why by its exit code.
    child.stdin.on('error', () => {});
    return child;
  }

  /** Waits for a process that `spawn` started, and throws `GitFailed` unless it succeeded. */
  async ended(child: ChildProcessWithoutNullStreams): Promise<void> {
    await this.#endings.get(child);
  }

  /** Returns its output. */
  async git(args: string[], options: GitOptions = {}): Promise<Buffer> {
    const { maxBytes = OUTPUT_BYTES } = options;
    using running = this.#start(args, options);
    const chunks: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of running.child.stdout) {
      bytes += chunk.length;
      if (bytes > maxBytes)
        throw new ApiError('too-large', `the answer would be longer than ${size(maxBytes)}`);
      chunks.push(chunk);
    }
    await this.ended(running.child);
    return Buffer.concat(chunks);
  }

  /** Its output, of any length. Leaving the loop ends the process. */
  async *lines(args: string[], options: GitOptions = {}): AsyncGenerator<string> {
    using running = this.#start(args, options);
    yield* createInterface({ input: running.child.stdout });
    await this.ended(running.child);
  }

  #start(args: string[], options: GitOptions): Disposable & { child: ChildProcessWithoutNullStreams } {
    const { input, timeoutMs } = options;
    const child = this.spawn(args, options);
    const fail = (error: Error) => {
      child.emit('error', error);
      stop(child);
    };
    const timeOut = () => fail(new GitTimedOut(`git ${args.join(' ')} took more than ${timeoutMs} ms`));
    const timer = timeoutMs === undefined ? undefined : setTimeout(timeOut, timeoutMs);
    if (input instanceof Readable) {
      // Git must not take a part of its input for the whole.
      input.on('error', fail);
      input.pipe(child.stdin);
    } else child.stdin.end(input);
    return {
      child,
      [Symbol.dispose]() {
        clearTimeout(timer);
        if (input instanceof Readable) input.destroy();
        stop(child);
      },
    };
  }
}
