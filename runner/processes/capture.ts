import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import type { Environment } from '../core/execution.ts';
import { hasCode } from '../core/failure.ts';
import { signalProcess } from './table.ts';

export interface CaptureOptions {
  cwd: string;
  env: Environment;
  signal?: AbortSignal;
  input?: Iterable<string> | AsyncIterable<Uint8Array>;
}

/** Runs one of the runner's own tools and returns what it printed, or throws its complaint. */
export async function capture(file: string, args: string[], options: CaptureOptions): Promise<string> {
  const { cwd, env, signal, input = [] } = options;
  signal?.throwIfAborted();
  // A session of its own has no terminal to prompt on, and its helpers can be killed with it.
  const child = spawn(file, args, { cwd, env, detached: true });
  const kill = (): void => void (child.pid && signalProcess(-child.pid, 'SIGKILL'));
  signal?.addEventListener('abort', kill);
  const [closed, fed, stdout, stderr] = await Promise.allSettled([
    once(child, 'close'),
    pipeline(input, child.stdin),
    text(child.stdout),
    text(child.stderr),
  ]);
  signal?.removeEventListener('abort', kill);
  signal?.throwIfAborted();

  if (closed.status === 'rejected') {
    throw hasCode(closed.reason, 'ENOENT')
      ? new Error(`${file} is not installed on this runner`)
      : closed.reason;
  }
  // A tool may well exit without reading its input, but input that could not be had is the real cause.
  if (fed.status === 'rejected' && !hasCode(fed.reason, ...BROKEN_PIPE)) throw fed.reason;
  if (child.exitCode === 0 && stdout.status === 'fulfilled') return stdout.value;
  const complaint = stderr.status === 'fulfilled' ? stderr.value.trim() : '';
  throw new Error(
    `${file} ${args[0]} failed: ${complaint || `exit code ${child.exitCode ?? child.signalCode}`}`,
  );
}

const BROKEN_PIPE = ['EPIPE', 'ECONNRESET', 'ENOTCONN', 'ERR_STREAM_PREMATURE_CLOSE', 'ERR_STREAM_DESTROYED'];
