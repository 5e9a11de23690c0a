/** What differs between two commits. */
import { DIFF, LIMITED } from '../../../../cells/git/disk/diff-options.ts';
import { ApiError } from '../../../../protocol/core/errors.ts';
import type { FileChange } from '../../../../protocol/git/browse.ts';
import { EMPTY_TREE, NO_OBJECT } from '../../../../protocol/git/refs.ts';
import type { Commit } from './commits.ts';
import { type GitReader, literal } from './reader.ts';
import { split } from './split.ts';

/** GitHub's limit for one file. */
const PATCH_BYTES = 500_000;
const ALL_PATCHES_BYTES = 5_000_000;
const WHOLE_DIFF_BYTES = 20_000_000;

const PLAIN_FILE = '100644';

const STATUSES: Record<string, FileChange['status']> = {
  A: 'added',
  D: 'removed',
  R: 'renamed',
  T: 'changed',
};

export type Sides = [base: string, head: string];

/** A merge is compared with its first parent. */
export function sidesOf({ id, parents }: Commit): Sides {
  return [parents[0] ?? EMPTY_TREE, id];
}

async function listChanges(git: GitReader, compared: string[], most: number): Promise<FileChange[]> {
  const changes: FileChange[] = [];
  const fields = split(git.stream([...DIFF, '-z', '--raw', ...compared]), '\0');
  const next = async () => String((await fields.next()).value);
  for await (const field of fields) {
    const [oldMode, mode, before = '', after = '', letters = ''] = field.toString().slice(1).split(' ');
    const status = STATUSES[letters.charAt(0)] ?? 'modified';
    const previousPath = status === 'renamed' ? await next() : undefined;
    const sha = after === NO_OBJECT ? before : after;
    const isNewMode = status !== 'removed' && mode !== (status === 'added' ? PLAIN_FILE : oldMode);
    changes.push({
      previousPath,
      path: await next(),
      status,
      sha,
      newMode: isNewMode ? mode : undefined,
      additions: 0,
      deletions: 0,
      binary: false,
    });
    if (changes.length === most) break;
  }
  return changes;
}

function count(text: Buffer, part: string): number {
  let found = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) found++;
  return found;
}

/**
 * The first `most` files, of which those from `start` up to `end` get their patches. Lines are counted here, as the
 * diff arrives: git's own count comes only once it has compared every file. With `only`, it is just those paths,
 * and one patch may be as large as all may be together.
 */
export async function readChanges(
  git: GitReader,
  sides: Sides,
  most: number,
  [start, end]: [number, number] = [0, most],
  only?: string[],
): Promise<{ files: FileChange[]; truncated: boolean }> {
  const compared = [...sides, '--', ...(only ?? []).map(literal)];
  const patchBytes = only ? ALL_PATCHES_BYTES : PATCH_BYTES;
  const listed = await listChanges(git, compared, most + 1);
  const files = listed.slice(0, most);
  let [position, room] = [-1, ALL_PATCHES_BYTES];
  let lastTitle = '';
  for await (const section of split(git.stream([...DIFF, '--patch', ...compared]), '\ndiff --git ')) {
    const title = section.toString('latin1', 0, section.indexOf('\n')).replace(/^diff --git /, '');
    // A file that changes its type has two sections: its removal and its addition.
    if (title !== lastTitle) position++;
    lastTitle = title;
    const file = files[position];
    if (!file) break;

    const firstHunk = section.indexOf('\n@@ ');
    file.binary ||= firstHunk < 0 && section.includes('\nBinary files ');
    if (firstHunk < 0) continue;
    const hunks = section.subarray(firstHunk + 1);
    file.additions += count(hunks, '\n+');
    file.deletions += count(hunks, '\n-');
    if (position < start || position >= end || hunks.length > Math.min(patchBytes, room)) continue;
    room -= hunks.length;
    file.patch = (file.patch ? `${file.patch}\n` : '') + hunks.toString().replace(/\n$/, '');
  }
  return { files, truncated: listed.length > most };
}

async function whole(git: GitReader, args: string[]): Promise<Buffer> {
  const { bytes, truncated } = await git.readStart(args, WHOLE_DIFF_BYTES);
  if (!truncated) return bytes;
  throw new ApiError(
    'too-large',
    `this diff takes more than ${WHOLE_DIFF_BYTES} bytes. Fetch the commits instead`,
  );
}

export function readDiff(git: GitReader, sides: Sides): Promise<Buffer> {
  return whole(git, [...DIFF, '--patch', ...sides]);
}

/** As mail, for `git am`. `git format-patch` would skip a merge, and give another commit in its place. */
export function readPatch(git: GitReader, commit: string): Promise<Buffer> {
  const options = [
    '--format=email',
    '--patch-with-stat',
    '--summary',
    '--binary',
    '--diff-merges=first-parent',
  ];
  return whole(git, [...LIMITED, 'log', '--max-count=1', ...options, commit, '--']);
}

/** `range` is as `git rev-list` takes it. */
export function readPatches(git: GitReader, range: string[]): Promise<Buffer> {
  return whole(git, [...LIMITED, 'format-patch', '--stdout', '--no-signature', ...range, '--']);
}
