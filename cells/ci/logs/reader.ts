/**
 * Reads a log by line numbers, from its chunks or from the object that has replaced them. That object is
 * whole before any chunk goes, so a reader that misses a chunk finds it.
 */

import { entriesBetween, lastLineOf } from '../../../protocol/ci/log-lines.ts';
import type { LogSegment, LogStep } from '../../../protocol/ci/logs.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { LIMITS } from '../../../protocol/core/limits.ts';
import { immutable } from '../../platform/cached.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { Corrupt } from '../../platform/store/errors.ts';
import { type Block, type Contents, contentsOf, indexBytes, unpackBlock } from './format.ts';
import { chunkKey, compactedKey, isToBeCompacted, type Log } from './log.ts';
import { lostLine, sentLines } from './lost.ts';

/** Lambda's 6 MB counts the reply after it has been escaped once more. */
const SEGMENT_BYTES = 2 * LIMITS.logChunkBytes;
const SEGMENT_CHUNKS = 200;
/** Nearly always the whole index, and for most logs the blocks too. */
const FIRST_BYTES = 128 * 1024;

interface PlacedBlock extends Block {
  after: number;
}

export class LogGone extends ApiError {
  constructor({ job }: Log) {
    super('not-found', `the log of job ${job} has been deleted`);
  }
}

/** An object's index and its first bytes, or with none asked for, all of it. */
const openObject = immutable(
  async (cell, key: string, firstBytes?: number): Promise<(Contents & { start: Buffer }) | undefined> => {
    let start = await cell.logObjects.read(key, firstBytes ? [0, firstBytes] : undefined);
    if (start && indexBytes(start) > start.length)
      start = await cell.logObjects.read(key, [0, indexBytes(start)]);
    return start && { ...contentsOf(key, start), start };
  },
  ({ start, extents }) => start.length + 500 * extents.length,
);

export async function readChunk(cell: Cell, log: Log, sequence: number): Promise<PlacedBlock> {
  const key = chunkKey(log, sequence);
  const object = await openObject(cell, key);
  if (!object) throw new LogGone(log);
  const [extent] = object.extents;
  if (!extent) throw new Corrupt(`log ${key}`);
  return { ...extent, gzip: object.start.subarray(extent.start, extent.end) };
}

/** Nothing, until the log has been compacted. */
export async function compactedSteps(cell: Cell, log: Log): Promise<LogStep[] | undefined> {
  return (await openObject(cell, compactedKey(log), FIRST_BYTES))?.steps;
}

/** At least one line, unless there is none between the two. It may stop short of `until`. */
export async function readSegment(cell: Cell, log: Log, after: number, until: number): Promise<LogSegment> {
  const sent = sentLines(log);
  const segment = await readSent(cell, log, after, Math.min(until, sent));
  if (until <= sent || lastLineOf(segment) !== sent) return segment;
  const { entries } = after < sent ? segment : await readSent(cell, log, Math.max(0, sent - 1), sent);
  return { after, entries: [...segment.entries, lostLine(log, entries.at(-1))] };
}

async function readSent(cell: Cell, log: Log, after: number, until: number): Promise<LogSegment> {
  if (after >= until) return { after, entries: [] };
  const compacted = () => fromCompacted(cell, log, after, until);
  const blocks =
    (isToBeCompacted(log) ? await compacted() : undefined) ??
    (await fromChunks(cell, log, after, until).catch((error: unknown) => {
      if (!(error instanceof LogGone)) throw error;
      return compacted();
    }));
  if (!blocks) throw new LogGone(log);
  const parts = await Promise.all(
    blocks.map(async (block) =>
      entriesBetween({ after: block.after, entries: await unpackBlock(block) }, after, until),
    ),
  );
  return { after, entries: parts.flat() };
}

async function fromCompacted(
  cell: Cell,
  log: Log,
  after: number,
  until: number,
): Promise<PlacedBlock[] | undefined> {
  const key = compactedKey(log);
  const object = await openObject(cell, key, FIRST_BYTES);
  if (!object) return undefined;
  let bytes = 0;
  const extents = object.extents.filter((extent) => {
    if (extent.after + extent.lines <= after || extent.after >= until) return false;
    bytes += extent.bytes;
    // The first goes whatever its size, which a runner's false word can make larger than a segment.
    return bytes <= SEGMENT_BYTES || bytes === extent.bytes;
  });
  const [start = 0, end = 0] = [extents[0]?.start, extents.at(-1)?.end];
  const range =
    end <= object.start.length ? object.start.subarray(start) : await cell.logObjects.read(key, [start, end]);
  return (
    range && extents.map((each) => ({ ...each, gzip: range.subarray(each.start - start, each.end - start) }))
  );
}

async function fromChunks(cell: Cell, log: Log, after: number, until: number): Promise<PlacedBlock[]> {
  const first = await chunkAfter(cell, log, after);
  const last = Math.min(log.chunks, first + SEGMENT_CHUNKS);
  const blocks: PlacedBlock[] = [];
  for (let bytes = 0, lot = 1; first + blocks.length < last; ) {
    const next = first + blocks.length;
    const length = Math.min(lot, last - next);
    for (const block of await Promise.all(Array.from({ length }, (_, n) => readChunk(cell, log, next + n)))) {
      bytes += block.bytes;
      if (bytes > SEGMENT_BYTES) return blocks;
      blocks.push(block);
      if (block.after + block.lines >= until) return blocks;
    }
    // As many at once as are likely to fit.
    const likely = Math.floor(((SEGMENT_BYTES - bytes) * blocks.length) / bytes);
    if (likely === 0) break;
    lot = Math.min(likely, FAN_OUT.concurrency);
  }
  return blocks;
}

/** The chunk with the line after this one. It gallops back from the end, where most readers are. */
async function chunkAfter(cell: Cell, log: Log, line: number): Promise<number> {
  let [low, high] = [0, line === 0 ? 0 : log.chunks - 1];
  for (let stride = 0; low < high; stride = 2 * stride + 1) {
    const probe = Math.max(high - stride, Math.ceil((low + high) / 2));
    const { after, lines } = await readChunk(cell, log, probe);
    if (after > line) high = probe - 1;
    else if (after + lines > line) return probe;
    else low = probe + 1;
  }
  return low;
}
