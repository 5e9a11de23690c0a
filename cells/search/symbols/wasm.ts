/** A bundle has no package beside it, so `scripts/bundle-wasm.ts` replaces this module with one that holds the files. */
import { readFile } from 'node:fs/promises';

export function readWasm(file: string): Promise<Uint8Array> {
  return readFile(new URL(file, import.meta.resolve('@vscode/tree-sitter-wasm')));
}
