/** While an attempt runs, its log is a row of objects. The job's item says how many of them count. */

import type { LogChunk } from '../../../protocol/ci/logs.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { LIMITS } from '../../../protocol/core/limits.ts';
import type { Cell } from '../../platform/cell.ts';
import type { LeasedJob, LogSize } from '../jobs/job.ts';
import { type Block, packBlock, packObject } from './format.ts';
import { chunkKey, logOf } from './log.ts';

/** As many as the storage worker can read in one invocation. At the cell's pace, a job of five days has half of that. */
const MOST_CHUNKS = 600_000;

/** Returns the log's size with this chunk. The caller's fenced write then makes it visible. */
export async function storeChunk(cell: Cell, job: LeasedJob, chunk: LogChunk | undefined): Promise<LogSize> {
  const log = logOf(job, job.id, job.attempts.length);
  const size = { chunks: log.chunks, lines: log.lines, bytes: log.bytes };
  if (!chunk) return size;
  if (chunk.sequence > log.chunks) {
    throw new ApiError('invalid', `log chunk ${chunk.sequence} came before chunk ${log.chunks}`);
  }

  const fresh = (await blocksOf(chunk)).slice(log.chunks - chunk.sequence);
  const objects = fresh.map((block) => {
    const object = { key: chunkKey(log, size.chunks++), bytes: packObject(size.lines, [block]) };
    size.lines += block.lines;
    size.bytes += Math.max(block.bytes, block.gzip.length);
    return object;
  });
  // Our runner stops at the limit and says so in the log. The margin is for the ends of its steps.
  if (size.bytes > LIMITS.logBytes * 1.125 || size.lines > LIMITS.logLines * 1.125) {
    throw new ApiError('too-large', `a log may take ${LIMITS.logBytes} bytes and ${LIMITS.logLines} lines`);
  }
  if (size.chunks > MOST_CHUNKS) throw new ApiError('too-large', `a log may have ${MOST_CHUNKS} chunks`);
  await Promise.all(objects.map(({ key, bytes }) => cell.logObjects.put(key, bytes)));
  return size;
}

async function blocksOf(chunk: LogChunk): Promise<Block[]> {
  if ('packed' in chunk)
    return chunk.packed.map((each) => ({ ...each, gzip: Buffer.from(each.gzip, 'base64') }));
  const block = await packBlock(chunk.entries);
  if (block.bytes > LIMITS.logChunkBytes) {
    throw new ApiError('too-large', `a log chunk may take ${LIMITS.logChunkBytes} bytes`);
  }
  return [block];
}
