/** What threads need to know from git. One request asks each question once. */
import { memoize } from 'es-toolkit';
import { NO_OBJECT } from '../../../protocol/git/refs.ts';
import { DIFF, LIMITED } from '../../git/disk/diff-options.ts';
import type { Git } from '../../git/disk/git.ts';
import { linesOf, type PatchLine, shiftOf } from './patch.ts';

const OUTPUT_BYTES = 32 << 20;
const SUBMODULE = '160000';

export interface ChangedFile {
  path: string;
  previousPath: string;
  /** Its blobs. A side where it is absent, or is a submodule, has none. */
  LEFT?: string;
  RIGHT?: string;
}

function filesIn(raw: string): Map<string, ChangedFile> {
  const files = new Map<string, ChangedFile>();
  const fields = raw.split('\0').slice(0, -1).values();
  const blob = (mode?: string, id?: string) => (mode === SUBMODULE || id === NO_OBJECT ? undefined : id);
  for (const field of fields) {
    const [leftMode, rightMode, left, right, status] = field.slice(1).split(' ');
    const previousPath = fields.next().value ?? '';
    const path = status?.startsWith('R') ? (fields.next().value ?? '') : previousPath;
    files.set(path, { path, previousPath, LEFT: blob(leftMode, left), RIGHT: blob(rightMode, right) });
  }
  return files;
}

export class Diffs {
  readonly #read: (args: string[]) => Promise<string>;
  readonly #parseFiles = memoize(filesIn);
  readonly #parseLines = memoize(linesOf);

  constructor(git: Git, signal: AbortSignal) {
    const read = async (args: string[]) =>
      (await git.git(args, { signal, maxBytes: OUTPUT_BYTES })).toString();
    this.#read = memoize(read, { getCacheKey: (args) => args.join('\0') });
  }

  /** A commit that was force-pushed away is collected some time after its pull request has ended. */
  async has(commit: string): Promise<boolean> {
    return (await this.#read(['rev-list', '--no-walk', '--ignore-missing', commit])) !== '';
  }

  /** By their paths at `head`. */
  async files(base: string, head: string): Promise<Map<string, ChangedFile>> {
    return this.#parseFiles(await this.#read([...DIFF, '-z', '--raw', base, head]));
  }

  async lines(base: string, head: string, { path, previousPath }: ChangedFile): Promise<PatchLine[]> {
    const paths = [previousPath, path].map((each) => `:(literal)${each}`);
    return this.#parseLines(await this.#read([...DIFF, '--patch', base, head, '--', ...paths]));
  }

  /** As `shiftOf`, from one blob to another. A last line that gains its line break has not changed. */
  async shift(
    from: string | undefined,
    to: string | undefined,
    first: number,
    last: number,
  ): Promise<number | undefined> {
    if (from === to) return 0;
    if (!from || !to) return undefined;
    return shiftOf(
      await this.#read([...LIMITED, 'diff', '--unified=0', '--ignore-space-at-eol', from, to]),
      first,
      last,
    );
  }
}
