/**
 * The temporary folder in which a local run's jobs get theirs. A working tree's runs use the same path wherever
 * it is free, since caches hash and hold absolute paths. So it and the run's record link to each other, which
 * tells a kept folder from a later run's at the same path.
 */
import { hash, randomUUID } from 'node:crypto';
import { readlinkSync, renameSync, symlinkSync, unlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const TO_WORK = 'work';
const TO_RECORD = 'record';

export async function createWorkFolder(top: string): Promise<string> {
  const { createNumberedFolder } = await import('../../runner/core/numbered-folder.ts');
  return createNumberedFolder(join(tmpdir(), `waggle-work-${hash('sha256', top).slice(0, 6)}-`));
}

export function linkWorkFolder(record: string, work: string): void {
  symlinkSync(work, join(record, TO_WORK));
  symlinkSync(record, join(work, TO_RECORD));
}

/** Its path is free as soon as this has been called, although removing a large folder takes seconds. */
export async function removeWorkFolderOf(record: string): Promise<void> {
  let aside: string;
  try {
    const work = readlinkSync(join(record, TO_WORK));
    // Of several runs that get this far at once, only one succeeds here.
    unlinkSync(join(record, TO_WORK));
    if (readlinkSync(join(work, TO_RECORD)) !== record) return;
    aside = `${work}-${randomUUID()}`;
    renameSync(work, aside);
  } catch {
    // It is gone already.
    return;
  }
  await removeFolder(aside);
}

/** As far as it can: what is left over is no reason to fail a run. */
export async function removeFolder(folder: string): Promise<void> {
  const { removeTree } = await import('../../runner/core/remove-tree.ts');
  await removeTree(folder).catch(() => {});
}
