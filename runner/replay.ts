/** Ends a job with the result that it had in an earlier run, so that the jobs that need it find what they expect. */
import { createReadStream } from 'node:fs';
import type { NewArtifact } from '../protocol/ci/artifacts.ts';
import type { Strings } from '../protocol/core/names.ts';
import type { Execution, JobResult } from './core/execution.ts';
import { CellLink } from './gateway/cell-link.ts';
import { cellArtifacts } from './gateway/cell-stores.ts';

export interface EarlierResult {
  outputs: Strings;
  /** Each with the file on this machine that holds it. */
  artifacts: (NewArtifact & { path: string })[];
}

export async function replayJob(execution: Execution, result: EarlierResult): Promise<JobResult> {
  if (result.artifacts.length > 0) await uploadArtifacts(execution, result.artifacts);
  return {
    outcome: { conclusion: 'success', reason: 'it passed before, and was not run again' },
    report: { outputs: result.outputs, annotations: [], summary: '' },
  };
}

async function uploadArtifacts(
  { host, assignment, kill }: Execution,
  artifacts: EarlierResult['artifacts'],
): Promise<void> {
  const done = new AbortController();
  const link = await CellLink.open(host, assignment.jobToken, AbortSignal.any([kill, done.signal]));
  const store = cellArtifacts(link, (url) => url);
  try {
    for (const { name, contentType, digest, bytes, path } of artifacts) {
      // A stream's `end` is inclusive, and may not come before its start.
      const read = (start: number, length: number) =>
        createReadStream(path, { start, end: start + Math.max(0, length - 1) });
      await store.save({ name, contentType, digest }, { bytes, read });
    }
  } finally {
    done.abort();
  }
}
