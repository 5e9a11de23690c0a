/** Writes that outlast a power cut. A file's name is part of its folder, which needs a flush of its own. */
import { closeSync, fsyncSync, mkdirSync, openSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

export function flushFolder(path: string): void {
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** With whichever of its parents are missing. `path` is absolute. */
export function createFolder(path: string): void {
  const first = mkdirSync(path, { recursive: true });
  if (first === undefined) return;
  for (let made = path; made.length >= first.length; made = dirname(made)) flushFolder(dirname(made));
}

/** Whole or not at all, and for its owner alone. The folder's lock keeps other writers off the draft. */
export function replaceFile(path: string, content: Uint8Array | string): void {
  const draft = `${path}.draft`;
  writeFileSync(draft, content, { mode: 0o600, flush: true });
  renameSync(draft, path);
  flushFolder(dirname(path));
}
