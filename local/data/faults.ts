/** What can be wrong with a data folder. These errors cross threads, which keeps their properties but not their class. */

const DAMAGED = 'WAGGLE_DAMAGED';
/** SQLITE_FULL, and SQLITE_IOERR_SHMSIZE for the index of its log. */
const SQLITE_NO_ROOM = [13, 4874];

/** The emulators' name for the error. Whatever wraps it on its way through a cell keeps that in its text. */
export const DISK_FULL = 'DiskFull';

const RESTORE = 'Restore the whole data folder from a backup, or move it away to start with an empty one';

/** `problem` goes on from the file's name, as "is missing" does. */
export function damaged(file: string, problem: string, remedy = RESTORE): Error {
  return Object.assign(new Error(`the data folder is damaged: ${file} ${problem}. ${remedy}`), {
    code: DAMAGED,
  });
}

export function isDamage(error: unknown): error is Error & { code: typeof DAMAGED } {
  return error instanceof Error && 'code' in error && error.code === DAMAGED;
}

export function isDiskFull(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  if ('errcode' in error) return SQLITE_NO_ROOM.includes(Number(error.errcode));
  return 'code' in error && (error.code === 'ENOSPC' || error.code === 'EDQUOT');
}
