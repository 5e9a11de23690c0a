/** Turns the blobs of a diff that the index lacks into documents, one step's worth at a time. */
import { sum } from '../../../protocol/core/numbers.ts';
import { SECOND_MS } from '../../../protocol/core/time.ts';
import { INDEX_LIMITS } from '../../../protocol/search/index-status.ts';
import type { Git } from '../../git/disk/git.ts';
import { documentIdOf, partsOf } from '../core/document-id.ts';
import type { DOCUMENT_TASKS } from '../core/documents.ts';
import type { Document } from '../engine.ts';
import { type Change, changesIn } from '../places/diff.ts';
import type { Step } from './step.ts';

const PAGE = 1000;
/** For blobs that are slow to parse, and for long diffs whose blobs are tiny or indexed already. */
const STEP_MS = 15 * SECOND_MS;

interface Wanted {
  id: string;
  /** Nothing if it is too large. */
  bytes?: number;
  /** The offset in the diff after the first change that has it. */
  end: number;
}

/** `offset` is where the next step goes on. It is the diff's length once every blob has its document. */
export async function newDocuments(
  step: Step,
  copy: Git,
  diff: Buffer,
  from: number,
): Promise<{ documents: Document[]; offset: number }> {
  const { cell, threads, tenant, signal } = step;
  const run = threads.for<typeof DOCUMENT_TASKS>(tenant, signal);
  const endsAt = cell.clock.now() + STEP_MS;
  const documents = new Map<string, Document>();
  let [offset, room] = [from, cell.settings.search.stepBytes];
  while (offset < diff.length && room > 0) {
    const page = changesIn(diff, offset).take(PAGE).toArray();
    const missing = await missingOf(step, copy, page, documents);
    const wanted = firstWithin(missing, room);
    for (const [{ id, end }, content] of await contentsOf(copy, wanted, signal)) {
      documents.set(id, await run('makeDocument', id, content && new Uint8Array(content)));
      if (cell.clock.now() >= endsAt) return { documents: [...documents.values()], offset: end };
    }
    room -= sum(wanted, ({ bytes = 0 }) => bytes);
    offset = (wanted.length < missing.length ? wanted : page).at(-1)?.end ?? diff.length;
    if (cell.clock.now() >= endsAt) break;
  }
  return { documents: [...documents.values()], offset };
}

async function missingOf(
  { engine, index, signal }: Step,
  copy: Git,
  changes: Change[],
  made: Map<string, Document>,
): Promise<Wanted[]> {
  const ends = new Map<string, number>();
  for (const { after, path, end } of changes) {
    const id = after && documentIdOf(after, path);
    if (id && !made.has(id) && !ends.has(id)) ends.set(id, end);
  }
  if (ends.size > 0)
    for await (const present of engine.find(index, { among: [...ends.keys()] }, signal))
      for (const id of present) ends.delete(id);
  if (ends.size === 0) return [];

  const input = blobList([...ends.keys()]);
  const sizes = await Array.fromAsync(
    copy.lines(['cat-file', '--batch-check=%(objectsize)'], { input, signal }),
  );
  return Array.from(ends, ([id, end], n) => {
    const bytes = Number(sizes[n]);
    if (Number.isNaN(bytes)) throw new Error(`git has no size for the blob of ${id}: ${sizes[n]}`);
    return { id, end, bytes: bytes <= INDEX_LIMITS.fileBytes ? bytes : undefined };
  });
}

/** The last one may go beyond `room`, so that there is at least one. */
function firstWithin(missing: Wanted[], room: number): Wanted[] {
  let count = 0;
  for (let left = room; left > 0 && count < missing.length; count++) left -= missing[count]?.bytes ?? 0;
  return missing.slice(0, count);
}

async function contentsOf(copy: Git, wanted: Wanted[], signal: AbortSignal): Promise<[Wanted, Buffer?][]> {
  const input = blobList(wanted.filter(({ bytes }) => bytes !== undefined).map(({ id }) => id));
  const output = input ? await copy.git(['cat-file', '--batch'], { input, signal }) : Buffer.of();
  let at = 0;
  return wanted.map((blob) => {
    if (blob.bytes === undefined) return [blob];
    // A line of header comes before the content, and a newline after it.
    const start = output.indexOf('\n', at) + 1;
    at = start + blob.bytes + 1;
    if (output[at - 1] !== 0x0a) throw new Error(`git did not give the blob of ${blob.id}`);
    return [blob, output.subarray(start, at - 1)];
  });
}

function blobList(ids: string[]): string {
  return ids.map((id) => `${partsOf(id).blob}\n`).join('');
}
