/** An attempt's log, as its job's item describes it, and where its objects are. */

import { ApiError } from '../../../protocol/core/errors.ts';
import type { Prefix } from '../../platform/store/kind.ts';
import { pathOf } from '../../platform/store/ownership.ts';
import type { Attempt, Job } from '../jobs/job.ts';

export interface Log extends Attempt {
  tenant: string;
  job: string;
}

export function logsOf({ tenant, id, attempts }: Job): Log[] {
  return attempts.map((attempt) => ({ ...attempt, tenant, job: id }));
}

/** Attempts count from 1. */
export function logOf(job: Job | undefined, id: string, attempt: number): Log {
  const log = job && logsOf(job)[attempt - 1];
  if (!log) throw new ApiError('not-found', `job ${id} has no attempt ${attempt}`);
  return log;
}

/** A log of one chunk is in its final form as it is. */
export function isToBeCompacted({ endedAt, chunks }: Attempt): boolean {
  return endedAt !== undefined && chunks > 1;
}

const COMPACTED = 'whole.gz';

export const LOGS: Prefix = {
  bucket: 'logs',
  name: '',
  owner: 'tenant',
  move: 'logs',
  sealed: 'nothing',
  expires: true,
};

/** A listing gives the oldest logs first, wherever and whenever their objects were written. */
function folderOf({ tenant, job, epoch, startedAt }: Log): string {
  return `${pathOf(LOGS, tenant)}${String(Math.floor(startedAt)).padStart(14, '0')}/${job}/${epoch}/`;
}

export function ownerOfKey(key: string): Pick<Log, 'startedAt' | 'job' | 'epoch'> {
  const [, , startedAt, job = '', epoch] = key.split('/');
  return { startedAt: Number(startedAt), job, epoch: Number(epoch) };
}

export function chunkKey(log: Log, sequence: number): string {
  return `${folderOf(log)}${sequence}.gz`;
}

export function compactedKey(log: Log): string {
  return folderOf(log) + COMPACTED;
}

/** The object that takes the place of a chunk. */
export function compactedKeyOf(chunk: string): string {
  return chunk.replace(/[^/]+$/, COMPACTED);
}
