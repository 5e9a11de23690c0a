/** What a job hands back besides its conclusion and its log. Most jobs have nothing, and cost no blob. */

import { Report } from '../../../protocol/ci/runner.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { LIMITS } from '../../../protocol/core/limits.ts';
import { immutable } from '../../platform/cached.ts';
import type { Cell } from '../../platform/cell.ts';
import type { Prefix } from '../../platform/store/kind.ts';
import { pathOf } from '../../platform/store/ownership.ts';
import type { Job } from './job.ts';

const EMPTY = Report.parse({});

export const REPORTS: Prefix = {
  bucket: 'runs',
  name: 'reports/',
  owner: 'tenant',
  move: 'blobs',
  sealed: 'nothing',
  expires: true,
};

function reportKey({ tenant, id, epoch }: Job): string {
  return `${pathOf(REPORTS, tenant)}${id}/${epoch}`;
}

/** Says whether there was anything to store. */
export async function putReport(cell: Cell, job: Job, report: Report): Promise<boolean> {
  const outputBytes = Buffer.byteLength(Object.entries(report.outputs).flat().join(''));
  if (outputBytes > LIMITS.outputBytes) {
    throw new ApiError(
      'too-large',
      `a job's outputs may take ${LIMITS.outputBytes} bytes, not ${outputBytes}`,
    );
  }
  if (Buffer.byteLength(report.summary) > LIMITS.summaryBytes) {
    throw new ApiError('too-large', `a job's summary may take ${LIMITS.summaryBytes} bytes`);
  }
  if (JSON.stringify(report) === JSON.stringify(EMPTY)) return false;
  await cell.buckets.runs.put(reportKey(job), report);
  return true;
}

const storedReport = immutable((cell, key: string) => cell.buckets.runs.get(key, Report));

export async function getReport(cell: Cell, job: Job | undefined): Promise<Report> {
  return job?.state === 'completed' && job.reported ? storedReport(cell, reportKey(job)) : EMPTY;
}
