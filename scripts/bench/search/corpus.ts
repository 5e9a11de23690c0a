/** The files that are searched. No two are alike, or the index would seem smaller than it is. */
import { isUtf8 } from 'node:buffer';
import { hash } from 'node:crypto';
import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { sortBy } from 'es-toolkit';
import { INDEX_LIMITS } from '../../../protocol/search/index-status.ts';
import { ROOT } from '../../bundle.ts';

export interface Corpus {
  /** It has these files and no others. */
  dir: string;
  /** In the order of their paths' hashes, so that any start of the list is a fair sample. */
  files: { path: string; bytes: number }[];
  bytes: number;
}

const LEAST_BYTES = 150_000_000;
const SOURCE = /\.([cm]?[jt]sx?|py|rb|go|rs|java|c|cc|cpp|h|sh|css|md)$/;
/** On average. A file with longer lines has been minified. */
const LINE_BYTES = 200;
/** Git treats these specially, and its fast-import would need these characters quoted. */
const AWKWARD = /(^|\/)\.git|["\n]/i;

/** Copies the text files of `given`, or else enough of the source in `node_modules`. */
export async function gatherCorpus(dir: string, given?: string): Promise<Corpus> {
  const from = given ?? join(ROOT, 'node_modules');
  const paths = (await readdir(from, { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(from, join(parentPath, name)))
    .filter((path) => !AWKWARD.test(path) && (given || SOURCE.test(path)))
    .map((path) => ({ path, order: hash('sha1', path) }));
  const corpus: Corpus = { dir, files: [], bytes: 0 };
  const seen = new Set<string>();
  for (const { path } of sortBy(paths, ['order'])) {
    if (!given && corpus.bytes >= LEAST_BYTES) break;
    if (statSync(join(from, path)).size > INDEX_LIMITS.fileBytes) continue;
    const content = readFileSync(join(from, path));
    const id = hash('sha1', content);
    if (seen.has(id) || content.includes(0) || !isUtf8(content) || (!given && isMinified(content))) continue;
    seen.add(id);
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
    corpus.files.push({ path, bytes: content.length });
    corpus.bytes += content.length;
  }
  if (corpus.files.length === 0) throw new Error(`${from} has no text files`);
  if (corpus.bytes < LEAST_BYTES)
    console.error(
      `${from} has only ${Math.round(corpus.bytes / 1e6)} MB of text. The targets are for 150 MB or more.`,
    );
  return corpus;
}

function isMinified(content: Buffer): boolean {
  return content.length > LINE_BYTES * content.toString('latin1').split('\n').length;
}

/** By bytes. */
export function tenthOf({ dir, files, bytes }: Corpus): Corpus {
  const tenth: Corpus = { dir, files: [], bytes: 0 };
  for (const file of files) {
    if (tenth.bytes >= bytes / 10) break;
    tenth.files.push(file);
    tenth.bytes += file.bytes;
  }
  return tenth;
}
