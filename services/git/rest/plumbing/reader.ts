import { GitFailed } from '../../../../cells/git/disk/git.ts';
import type { LocalCopy } from '../../../../cells/git/store.ts';

/** The most of git's output that one request holds in memory. */
const HELD_BYTES = 32 << 20;

/** A path as git's commands take it, with no meaning for `*` or a leading `:`. */
export function literal(path: string): string {
  return `:(literal)${path}`;
}

/** A repository as one request reads it. No command outlasts the request, or fills its memory. */
export class GitReader {
  readonly refs: LocalCopy['refs'];
  /** The entry of the ref log that they are as of. */
  readonly sequence: number;
  readonly defaultBranch: string;
  readonly #copy: LocalCopy;
  readonly #signal: AbortSignal;

  constructor(copy: LocalCopy, defaultBranch: string, signal: AbortSignal) {
    this.refs = copy.refs;
    this.sequence = copy.sequence;
    this.defaultBranch = defaultBranch;
    this.#copy = copy;
    this.#signal = signal;
  }

  read(args: string[], input?: string): Promise<Buffer> {
    return this.#copy.git(args, { input, signal: this.#signal, maxBytes: HELD_BYTES });
  }

  /** As `read`, for the functions that also take a whole copy. */
  git(args: string[]): Promise<Buffer> {
    return this.read(args);
  }

  async lines(args: string[], input?: string): Promise<string[]> {
    return (await this.read(args, input)).toString().split('\n').slice(0, -1);
  }

  /** For a command that fails to say no. */
  async readIfAny(args: string[]): Promise<string | undefined> {
    try {
      return (await this.read(args)).toString();
    } catch (error) {
      if (error instanceof GitFailed) return undefined;
      throw error;
    }
  }

  /** Git is stopped if its reader stops early. */
  async *stream(args: string[], input?: string): AsyncGenerator<Buffer> {
    const child = this.#copy.spawn(args, { signal: this.#signal });
    try {
      // If git ends before it has read this, its exit code says why.
      child.stdin.on('error', () => {}).end(input);
      yield* child.stdout;
      await this.#copy.ended(child);
    } finally {
      child.kill();
    }
  }

  async readStart(
    args: string[],
    most: number,
    input?: string,
  ): Promise<{ bytes: Buffer; truncated: boolean }> {
    const chunks: Buffer[] = [];
    let length = 0;
    for await (const chunk of this.stream(args, input)) {
      chunks.push(chunk);
      length += chunk.length;
      if (length > most) break;
    }
    return { bytes: Buffer.concat(chunks, Math.min(length, most)), truncated: length > most };
  }
}
