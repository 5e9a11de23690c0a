/** Where operators and intake workers leave word for each other. It is in S3, since the table may be the trouble. */

import pMap from 'p-map';
import * as z from 'zod';
import { BreakerMode, BreakerReport, type BreakerView } from '../../../protocol/admin/admin.ts';
import { cached } from '../../platform/cached.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import type { Prefix } from '../../platform/store/kind.ts';

export const BREAKER_MODE: Prefix = {
  bucket: 'runs',
  name: 'breaker/mode',
  owner: 'cell',
  move: 'never',
  sealed: 'nothing',
  expires: false,
};
export const BREAKER_REPORTS: Prefix = { ...BREAKER_MODE, name: 'breaker/workers/', expires: true };

const WORST_FIRST = ['open', 'half-open', 'ramping', 'closed'] as const;

/** A worker whose breaker is not closed reports this often, while events keep it awake. */
export const REPORT_MS = 15_000;

export function forceBreaker(cell: Cell, mode: BreakerMode): Promise<void> {
  return cell.buckets.runs.put(BREAKER_MODE.name, { mode });
}

async function readMode(cell: Cell): Promise<BreakerMode> {
  return (await cell.buckets.runs.find(BREAKER_MODE.name, z.object({ mode: BreakerMode })))?.mode ?? 'auto';
}

export const breakerMode = cached(readMode);

export function reportBreaker(cell: Cell, report: BreakerReport): Promise<void> {
  return cell.buckets.runs.put(BREAKER_REPORTS.name + report.worker, report);
}

export async function readBreaker(cell: Cell): Promise<BreakerView> {
  const [mode, listed] = await Promise.all([readMode(cell), cell.buckets.runs.list(BREAKER_REPORTS.name)]);
  const recent = listed.filter(({ modifiedAt }) => cell.clock.now() - modifiedAt < 4 * REPORT_MS);
  const workers = await pMap(recent, ({ key }) => cell.buckets.runs.get(key, BreakerReport), FAN_OUT);
  const worst = WORST_FIRST.find((state) => workers.some((worker) => worker.state === state)) ?? 'closed';
  return { mode, state: mode === 'auto' ? worst : mode, workers };
}

/** For callers that poll. */
export const viewBreaker = cached(readBreaker);
