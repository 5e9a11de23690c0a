/** The plain scan that searches are measured and checked against. Like them, it ignores case. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { countBy } from 'es-toolkit';
import { exec } from '../core/processes.ts';
import type { Corpus } from './corpus.ts';

export type Pattern = { literal: string } | { regex: string };

/** How ripgrep says that nothing matches. */
const NO_MATCH = 1;

async function rg({ dir }: Corpus, args: string[]): Promise<string> {
  const running = exec('rg', ['--no-config', '--no-ignore', '--hidden', '--ignore-case', ...args, '.'], {
    cwd: dir,
    maxBuffer: 1 << 30,
  });
  return running.then(
    ({ stdout }) => stdout,
    (error: unknown) => (running.child.exitCode === NO_MATCH ? '' : Promise.reject(error)),
  );
}

/** Its output, in which a path ends with a NUL. */
export function scan(corpus: Corpus, pattern: Pattern): Promise<string> {
  // In RE2 these classes are ASCII alone.
  const sought =
    'literal' in pattern ? ['-Fe', pattern.literal] : ['-e', pattern.regex.replace(/\\[wds]/g, '(?-u:$&)')];
  return rg(corpus, ['--null', '--line-number', '--max-columns=2000', ...sought]);
}

/** Each as `PATH:LINE`. */
export function placesIn(output: string): Set<string> {
  return new Set(Array.from(output.matchAll(/^\.\/(.*)\0(\d+):/gm), ([, path, line]) => `${path}:${line}`));
}

/** Names from different files of `part`, each of which occurs at most five times in all of the corpus. */
export async function rareNames(corpus: Corpus, part: Corpus, count: number): Promise<string[]> {
  const names = part.files.slice(0, 50 * count).flatMap(({ path }) => {
    const found = readFileSync(join(part.dir, path), 'utf8').match(/\b[a-z]\w{9,19}\b/gi) ?? [];
    return found[Math.floor(found.length / 2)]?.toLowerCase() ?? [];
  });
  const output = await rg(corpus, ['-Fo', '--no-filename', ...names.flatMap((name) => ['-e', name])]);
  const uses = countBy(output.toLowerCase().split('\n'), (name) => name);
  const rare = [...new Set(names)].filter((name) => (uses[name] ?? Infinity) <= 5).slice(0, count);
  if (rare.length === 0) throw new Error('the corpus has no rare name to search for');
  return rare;
}
