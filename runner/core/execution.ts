// The seam between the protocol loop and whatever runs a job.
import type { GitHubToken } from '../../protocol/ci/github-token.ts';
import type { LogEntry } from '../../protocol/ci/logs.ts';
import type { Assignment, Outcome, Report } from '../../protocol/ci/runner.ts';
import type { Strings } from '../../protocol/core/names.ts';

export type Environment = Readonly<Record<string, string | undefined>>;

export interface Delays {
  /** From SIGINT to SIGTERM. */
  interruptMs: number;
  /** From SIGTERM to SIGKILL. */
  terminateMs: number;
  /** How long a step that has exited waits for its children to close its output. */
  outputMs: number;
  /** How long a cancelled job may spend on `always()` and post steps. */
  cleanupMs: number;
}

export interface Host {
  /** The cell's address. */
  url: string;
  name: string;
  /** Each job gets a folder of its own in here. */
  workDir: string;
  /** Kept between jobs, and safe to share between runners. */
  stateDir: string;
  /** Keeps the dependency cache here, in place of the cell's. For a cell that ends with its run. */
  cacheDir?: string;
  /** The runner's own environment. Steps see only an allow-list of it. */
  env: Environment;
  /** The machine runs one job and is thrown away, so that job has its real HOME and works in it. */
  dedicated?: boolean;
  delays?: Partial<Delays>;
}

export interface LogSink {
  /** Always accepts. A producer without end must look at `full`. */
  write(entry: LogEntry): void;
  readonly full: boolean;
  /** Resolves once the sink is no longer full. */
  room(): Promise<void>;
}

export interface SnapshotPack {
  shallow: string[];
  refs: Strings;
  /** Downloads as it is read. */
  bytes: AsyncIterable<Uint8Array>;
}

export interface Execution {
  assignment: Omit<Assignment, 'leaseToken'>;
  host: Host;
  log: LogSink;
  /** Stop in good order. The reason is a sentence for people. */
  cancel: AbortSignal;
  /** The lease is gone: stop at once, and run nothing more. The result is discarded. */
  kill: AbortSignal;
  snapshot(signal: AbortSignal): Promise<SnapshotPack>;
  /** One try, for a job that came from GitHub. */
  githubToken(signal: AbortSignal): Promise<GitHubToken>;
}

export interface JobResult {
  outcome: Outcome;
  report?: Report;
}

/** Resolves only when nothing of the job is running any more. */
export type Execute = (execution: Execution) => Promise<JobResult>;
