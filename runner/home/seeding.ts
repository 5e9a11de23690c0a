import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Environment } from '../core/execution.ts';
import type { JobLog } from '../output/job-log.ts';

/** What it takes to fill a fresh HOME from the user's. */
export interface Seeding {
  /** The runner's own environment. */
  env: Environment;
  /** The user's home. */
  from: string;
  /** The job's. */
  home: string;
  /** A folder of the job's outside its HOME, which may therefore hold links to the user's files. */
  support: string;
  /** The job is not a fork's. */
  trusted: boolean;
  log: JobLog;
}

/** A file that is missing or unreadable sets nothing for its tool either. */
export async function readSettings(file: string): Promise<string | undefined> {
  // Most are missing, and a read that fails costs far more than a look.
  return existsSync(file) ? readFile(file, 'utf8').catch(() => undefined) : undefined;
}

/** Synchronous, since handing so small a write to the thread pool costs more than the write. */
export function createFile(file: string, text: string, mode = 0o600): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text, { mode });
}

export function userConfigFolder({ env, from }: Seeding): string {
  return env.XDG_CONFIG_HOME || join(from, '.config');
}
