import { mkdir, readFile, writeFile } from 'node:fs/promises';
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
export function readSettings(file: string): Promise<string | undefined> {
  return readFile(file, 'utf8').catch(() => undefined);
}

export async function createFile(file: string, text: string, mode = 0o600): Promise<void> {
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, text, { mode });
}

export function userConfigFolder({ env, from }: Seeding): string {
  return env.XDG_CONFIG_HOME || join(from, '.config');
}
