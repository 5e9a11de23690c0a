import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { hasCode } from './failure.ts';

/**
 * Like `mkdtemp`, but with the lowest free number in place of a random name. Jobs then mostly see the same paths,
 * which caches need: their versions hash the paths, and their contents, such as a virtualenv, hold them.
 */
export function createNumberedFolder(prefix: string): string {
  mkdirSync(dirname(prefix), { recursive: true, mode: 0o700 });
  for (let number = 1; ; number++) {
    try {
      mkdirSync(`${prefix}${number}`, { mode: 0o700 });
      return `${prefix}${number}`;
    } catch (error) {
      if (!hasCode(error, 'EEXIST')) throw error;
    }
  }
}
