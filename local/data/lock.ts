import { statSync, truncateSync } from 'node:fs';
import { DatabaseSync } from 'node:sqlite';

/**
 * Holds `file` until it is disposed of or the process dies, or gives nothing if another has it. Node has no file lock
 * of its own. SQLite's is the kernel's, so `kill -9` leaves nothing stale.
 */
export function takeLock(file: string): Disposable | undefined {
  // Nothing is ever stored in it, and SQLite would refuse whatever got there.
  if (statSync(file, { throwIfNoEntry: false })?.size) truncateSync(file);
  const lock = new DatabaseSync(file);
  try {
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
    return lock;
  } catch (error) {
    lock.close();
    if (String(error).includes('locked')) return undefined;
    throw error;
  }
}
