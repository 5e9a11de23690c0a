/** Reads the output of `git diff-tree -r -z --no-renames`. */

export interface Change {
  path: string;
  /** Blobs' ids. Absent where there is no file: nothing at all, a symbolic link or a submodule. */
  before?: string;
  after?: string;
  /** The offset of the next change. */
  end: number;
}

export function* changesIn(output: Uint8Array, from = 0): Generator<Change> {
  const diff = Buffer.from(output.buffer, output.byteOffset, output.length);
  const blobOf = (mode = '', id?: string) => (mode.startsWith('100') ? id : undefined);
  for (let at = from; at < diff.length; ) {
    const pathAt = diff.indexOf(0, at) + 1;
    const end = diff.indexOf(0, pathAt) + 1;
    const [oldMode, newMode, oldId, newId] = diff.toString('latin1', at + 1, pathAt).split(' ');
    const path = diff.toString('utf8', pathAt, end - 1);
    yield { path, before: blobOf(oldMode, oldId), after: blobOf(newMode, newId), end };
    at = end;
  }
}
