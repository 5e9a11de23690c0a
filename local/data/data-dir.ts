import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CannotStart } from '../core/cannot-start.ts';
import { DISK_FULL, isDamage, isDiskFull } from './faults.ts';
import { createFolder, replaceFile } from './flush.ts';
import type { DataFolder } from './folder.ts';

/** Takes a data folder for this process alone, until it is disposed of or the process dies. */
export async function lockDataDir(dataDir: string, { path }: DataFolder): Promise<Disposable> {
  try {
    createFolder(path);
    // Other users must not enter it, whoever made its parent.
    chmodSync(path, 0o700);
  } catch (cause) {
    const why = cause instanceof Error ? cause.message : cause;
    throw new CannotStart(`cannot keep data in ${dataDir}: ${why}`, { cause });
  }
  const lock = (await import('./lock.ts')).takeLock(join(path, 'lock'));
  if (!lock)
    throw new CannotStart(`another cell is running on ${dataDir}. Stop it, or choose another folder`);
  return lock;
}

/** The folder may lie in a repository, and neither a commit nor a snapshot should take its keys. */
export function hideFromGit({ path }: DataFolder): void {
  const file = join(path, '.gitignore');
  if (!existsSync(file) || readFileSync(file, 'utf8') !== '*\n') replaceFile(file, '*\n');
}

/** Why a start failed, if the user can remove the reason. */
export function refusalOf(error: unknown): string | undefined {
  if (error instanceof CannotStart || isDamage(error)) return error.message;
  if (isDiskFull(error) || String(error).includes(DISK_FULL))
    return 'the disk that holds the data folder is full. Make room, and start again';
  // The system's own words name the file, such as one that this user may not read.
  if (error instanceof Error && 'syscall' in error && 'path' in error)
    return `cannot start: ${error.message}`;
  return undefined;
}
