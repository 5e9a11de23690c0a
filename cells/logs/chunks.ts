/** An attempt's log is a row of blobs. The job's item says how many of them count. */
import * as z from 'zod';
import { ApiError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { type LogChunk, LogEntry } from '../../protocol/logs.ts';
import type { Cell } from '../cell.ts';
import type { Job } from '../jobs/job.ts';

const Entries = z.array(LogEntry);

function chunkKey({ tenant, id }: Job, epoch: number, sequence: number): string {
  return `tenants/${tenant}/${id}/${epoch}/${sequence}`;
}

export async function putChunk(cell: Cell, job: Job, { sequence, entries }: LogChunk): Promise<void> {
  if (sizeOf(entries) > LIMITS.logChunkBytes) {
    throw new ApiError('too-large', `a log chunk may take ${LIMITS.logChunkBytes} bytes`);
  }
  await cell.buckets.logs.put(chunkKey(job, job.epoch, sequence), entries);
}

export function getChunk(cell: Cell, job: Job, epoch: number, sequence: number): Promise<LogEntry[]> {
  return cell.buckets.logs.get(chunkKey(job, epoch, sequence), Entries);
}

export function sizeOf(entries: LogEntry[]): number {
  return Buffer.byteLength(JSON.stringify(entries));
}
