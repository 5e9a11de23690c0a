/** Snapshots go between the sender, S3 and the runner. The cell only signs. */

import type * as z from 'zod';
import type { getSnapshot } from '../../../protocol/ci/runner.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import type { Cell } from '../../platform/cell.ts';
import { randomId } from '../../platform/runtime/ids.ts';
import type { Prefix } from '../../platform/store/kind.ts';
import { pathOf } from '../../platform/store/ownership.ts';
import { refuseNewWork } from '../../tenancy/standing.ts';
import { getTenant } from '../../tenancy/tenants.ts';
import { fenced, type JobCredential } from '../jobs/credentials.ts';
import { identityOf } from '../jobs/identity.ts';
import { readJob } from '../jobs/store.ts';

export const SNAPSHOTS: Prefix = {
  bucket: 'runs',
  name: 'snapshots/',
  owner: 'tenant',
  move: 'snapshots',
  sealed: 'nothing',
  expires: true,
};

export const partKey = (tenant: string, id: string, part: number): string =>
  `${pathOf(SNAPSHOTS, tenant)}${id}/${part}`;

export async function createSnapshot(
  cell: Cell,
  tenant: string,
  partBytes: number[],
): Promise<{ id: string; uploadUrls: string[] }> {
  refuseNewWork(await getTenant(cell, tenant));
  const id = randomId(cell.random, 26);
  const urls = partBytes.map((bytes, part) => cell.buckets.runs.uploadUrl(partKey(tenant, id, part), bytes));
  return { id, uploadUrls: await Promise.all(urls) };
}

export async function snapshotFor(
  cell: Cell,
  credential: JobCredential,
): Promise<z.infer<typeof getSnapshot.reply>> {
  const job = fenced((await readJob(cell, credential))?.value, credential);
  const { snapshot } = (await identityOf(cell, job)).definition;
  if (!snapshot)
    throw new ApiError(
      'not-found',
      "the run's event came without a snapshot, so there is nothing to check out",
    );
  const { id, parts, shallow, refs } = snapshot;
  const urls = Array.from({ length: parts }, (_, part) =>
    cell.buckets.runs.downloadUrl(partKey(job.tenant, id, part)),
  );
  return { shallow, refs, downloadUrls: await Promise.all(urls) };
}
