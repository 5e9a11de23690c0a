import { LRUCache } from 'lru-cache';
import { DIFF } from '../../git/disk/diff-options.ts';
import type { LocalCopy } from '../../git/store.ts';
import { diffBaseOf, ownCommitsOf } from './diff-base.ts';
import type { Pull } from './pull.ts';

/** By the two commits, which decide it. Clients poll a pull request, and counting reads every changed file. */
const summaries = new LRUCache<string, string>({ max: 10_000 });

/** Of its own changes. */
export async function sizeOf(
  copy: LocalCopy,
  pull: Pull,
  signal?: AbortSignal,
): Promise<NonNullable<Pull['size']>> {
  const commits = await copy.git(['rev-list', '--count', ...(await ownCommitsOf(copy, pull))], { signal });
  const base = await diffBaseOf(copy, pull);
  const sides = [base, pull.head.sha];
  const summary =
    summaries.get(sides.join()) ?? String(await copy.git([...DIFF, '--shortstat', ...sides], { signal }));
  summaries.set(sides.join(), summary);
  const count = (word: string) => Number(new RegExp(`(\\d+) ${word}`).exec(summary)?.[1] ?? 0);
  return {
    commits: Number(commits),
    additions: count('insertion'),
    deletions: count('deletion'),
    changed_files: count('file'),
    diff_base_sha: base,
  };
}
