/** Replaces an ended attempt's chunks with one object. Each step is safe to repeat, even by two invocations at once. */
import pMap, { pMapIterable } from 'p-map';
import type { LogEntry, LogStep } from '../../../protocol/ci/logs.ts';
import type { Cell } from '../../platform/cell.ts';
import { batches, FAN_OUT } from '../../platform/runtime/batches.ts';
import { readTenant } from '../../tenancy/tenants.ts';
import { readJob } from '../jobs/store.ts';
import { unscheduleCompaction } from './compaction-schedule.ts';
import { type Block, packBlock, packObject, unpackBlock } from './format.ts';
import { chunkKey, compactedKey, type Log, logsOf } from './log.ts';
import { lostLine, sentLines } from './lost.ts';
import { LogGone, readChunk } from './reader.ts';
import { indexSteps } from './steps.ts';

/** Smaller chunks are joined until they have this much. A larger one is a block as it is. */
const BLOCK_BYTES = 256 * 1024;
const KEYS_PER_DELETE = 1000;

export async function compact(cell: Cell, tenant: string, id: string): Promise<void> {
  const [name = '', attempt] = id.split('/');
  const job = (await readJob(cell, { tenant, id: name }))?.value;
  const log = job && logsOf(job)[Number(attempt) - 1];
  if (log && (await writeCompacted(cell, log))) {
    // A move may have listed the chunks and not the object. One that begins after this read lists the object.
    if ((await readTenant(cell, tenant))?.departure) return;
    const keys = sequencesOf(log).map((sequence) => chunkKey(log, sequence));
    await pMap(batches(keys, KEYS_PER_DELETE), (lot) => cell.buckets.logs.deleteMany(lot), FAN_OUT);
  }
  await unscheduleCompaction(cell, tenant, id);
}

/** Says whether the object is there. */
async function writeCompacted(cell: Cell, log: Log): Promise<boolean> {
  const key = compactedKey(log);
  try {
    await cell.logObjects.create(key, await joinChunks(cell, log));
    return true;
  } catch (error) {
    if (!(error instanceof LogGone)) throw error;
  }
  // An earlier try has begun to delete the chunks, or the log is past its retention.
  if (await cell.buckets.logs.describe(key)) return true;
  cell.log.warn('a log was gone before it was compacted', { job: log.job, epoch: log.epoch });
  return false;
}

async function joinChunks(cell: Cell, log: Log): Promise<Buffer> {
  const blocks: Block[] = [];
  const steps: LogStep[] = [];
  let [small, smallBytes]: [LogEntry[][], number] = [[], 0];
  let last: LogEntry | undefined;
  const packSmall = async () => {
    if (small.length > 0) blocks.push(await packBlock(small.flat()));
    [small, smallBytes] = [[], 0];
  };

  for await (const chunk of pMapIterable(sequencesOf(log), (n) => readChunk(cell, log, n), FAN_OUT)) {
    const entries = await unpackBlock(chunk);
    indexSteps(steps, { after: chunk.after, entries });
    last = entries.at(-1);
    if (chunk.bytes >= BLOCK_BYTES) {
      await packSmall();
      blocks.push(chunk);
      continue;
    }
    small.push(entries);
    smallBytes += chunk.bytes;
    if (smallBytes >= BLOCK_BYTES) await packSmall();
  }
  await packSmall();
  if (log.lost) indexSteps(steps, { after: sentLines(log), entries: [lostLine(log, last)] });
  return packObject(0, blocks, steps);
}

function sequencesOf({ chunks }: Log): number[] {
  return Array.from({ length: chunks }, (_, sequence) => sequence);
}
