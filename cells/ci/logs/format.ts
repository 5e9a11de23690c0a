/**
 * A log object is a row of gzip members, so `zcat` reads it: an index, then blocks of entries, each of
 * which can be fetched by its range and opened alone. A chunk is such an object with one block. Pure.
 */
import { promisify } from 'node:util';
import { gunzip, gunzipSync, gzip, gzipSync } from 'node:zlib';
import * as z from 'zod';
import { countLines } from '../../../protocol/ci/log-lines.ts';
import { LogEntry, LogStep } from '../../../protocol/ci/logs.ts';
import { LIMITS } from '../../../protocol/core/limits.ts';
import { FORMAT, refuseLaterFormat } from '../../platform/store/format.ts';

const Index = z.object({
  /** How many lines come before its first. */
  after: z.int(),
  blocks: z.array(z.object({ lines: z.int(), bytes: z.int(), packedBytes: z.int() })),
  steps: z.array(LogStep).optional(),
});

export interface Block {
  lines: number;
  /** Of its JSON. */
  bytes: number;
  gzip: Uint8Array;
}

/** Where a block is, in its log and in its object. */
interface Extent extends Omit<Block, 'gzip'> {
  after: number;
  start: number;
  end: number;
}

export interface Contents {
  extents: Extent[];
  steps?: LogStep[];
}

/** As in BGZF, a field in the first member's header says how long that member is. */
const HEADER = Buffer.from([0x1f, 0x8b, 8, 4, 0, 0, 0, 0, 0, 255, 8, 0, ...Buffer.from('Wg'), 4, 0]);
const PLAIN_HEADER_BYTES = 10;
const LENGTH_BYTES = 4;

export async function packBlock(entries: LogEntry[]): Promise<Block> {
  const json = Buffer.from(JSON.stringify(entries));
  // The thread pool is not worth the wait for the few lines of a watched job.
  const packed = json.length < 1 << 16 ? gzipSync(json) : await promisify(gzip)(json);
  return { lines: countLines(entries), bytes: json.length, gzip: packed };
}

export function packObject(after: number, blocks: Block[], steps?: LogStep[]): Buffer {
  const listed = blocks.map(({ lines, bytes, gzip }) => ({ lines, bytes, packedBytes: gzip.length }));
  const index = gzipSync(JSON.stringify({ format: FORMAT, after, blocks: listed, steps })).subarray(
    PLAIN_HEADER_BYTES,
  );
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32LE(HEADER.length + LENGTH_BYTES + index.length);
  return Buffer.concat([HEADER, length, index, ...blocks.map(({ gzip }) => gzip)]);
}

/** How much of an object `contentsOf` needs. */
export function indexBytes(start: Buffer): number {
  return start.length < HEADER.length + LENGTH_BYTES ? 0 : start.readUInt32LE(HEADER.length);
}

export function contentsOf(key: string, object: Buffer): Contents {
  let end = indexBytes(object);
  const json = JSON.parse(gunzipSync(object.subarray(0, end)).toString());
  refuseLaterFormat(`log ${key}`, json.format);
  const index = Index.parse(json);
  let line = index.after;
  const extents = index.blocks.map(({ lines, bytes, packedBytes }) => {
    line += lines;
    end += packedBytes;
    return { lines, bytes, after: line - lines, start: end - packedBytes, end };
  });
  return { extents, steps: index.steps };
}

const Entries = z.array(LogEntry);

/** A runner's word for what it has packed is checked only here. A bad block keeps its count of lines. */
export async function unpackBlock({ lines, bytes, gzip }: Block): Promise<LogEntry[]> {
  try {
    const limit = { maxOutputLength: Math.min(bytes, LIMITS.logChunkBytes) };
    const json = bytes < 1 << 16 ? gunzipSync(gzip, limit) : await promisify(gunzip)(gzip, limit);
    const entries = Entries.parse(JSON.parse(json.toString()));
    if (countLines(entries) === lines) return entries;
  } catch {
    // Marked below.
  }
  const text = `${lines} lines of this log are damaged.${'\n'.repeat(lines - 1)}`;
  return [{ step: 0, at: 0, kind: 'error', text }];
}
