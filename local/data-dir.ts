import { randomBytes } from 'node:crypto';
import { chmod, mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CannotStart } from './cannot-start.ts';

/** Takes a data folder's `cell/` for this process alone, until it is disposed of or the process dies. */
export async function lockDataDir(path: string): Promise<{ folder: string } & Disposable> {
  const folder = await privateFolder(path, 'cell').catch((cause: Error) => {
    throw new CannotStart(`cannot keep data in ${path}: ${cause.message}`, { cause });
  });
  // The folder may lie in a repository, and neither a commit nor a snapshot should take its keys.
  await writeFile(join(folder, '.gitignore'), '*\n');
  // Node has no file lock of its own. SQLite's is the kernel's, so `kill -9` leaves nothing stale.
  const { DatabaseSync } = await import('node:sqlite');
  const lock = new DatabaseSync(join(folder, 'lock'));
  try {
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
  } catch (cause) {
    lock.close();
    if (!String(cause).includes('locked')) throw cause;
    throw new CannotStart(`another cell is running on ${path}. Stop it, or choose another folder`, {
      cause,
    });
  }
  return { folder, [Symbol.dispose]: () => lock.close() };
}

/** A folder in the data folder that other users cannot enter, whoever made its parent. */
async function privateFolder(dataDir: string, name: string): Promise<string> {
  const path = join(dataDir, name);
  await mkdir(path, { recursive: true });
  await chmod(path, 0o700);
  return path;
}

/** Reads a secret file, first making it whole or not at all, for its owner alone. */
export async function keptSecret(file: string, make: () => Promise<Uint8Array | string>): Promise<Buffer> {
  try {
    return await readFile(file);
  } catch (error) {
    if (!(error instanceof Error && 'code' in error && error.code === 'ENOENT')) throw error;
  }
  await replaceSecret(file, await make());
  return readFile(file);
}

export async function replaceSecret(file: string, content: Uint8Array | string): Promise<void> {
  const draft = `${file}.${randomBytes(4).toString('hex')}`;
  await writeFile(draft, content, { mode: 0o600, flag: 'wx', flush: true });
  await rename(draft, file);
}
