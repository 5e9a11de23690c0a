/**
 * A restored table names the packs, LFS objects and assets of its time. Those that have been deleted since are still in
 * the versioned git bucket, behind delete markers. This takes the markers away, with the operator's credentials: no role
 * of a cell may delete a version, so that no fault in a cell can destroy one.
 */
import {
  DeleteObjectsCommand,
  ListObjectVersionsCommand,
  type ObjectIdentifier,
  S3Client,
} from '@aws-sdk/client-s3';
import { timeouts } from '../cells/platform/runtime/aws-timeouts.ts';
import { MINUTE_MS } from '../protocol/core/time.ts';

/** Returns how many deletions it undid. It removes only delete markers, and is safe to repeat. */
export async function undelete(
  Bucket: string,
  since: Date,
  s3 = new S3Client({ followRegionRedirects: true, requestHandler: timeouts(MINUTE_MS) }),
): Promise<number> {
  // A marker's time is rounded, and by another clock than the table's. An object too many is tidied away again.
  const from = since.getTime() - MINUTE_MS;
  let undone = 0;
  const remove = async (Objects: ObjectIdentifier[]) => {
    if (Objects.length === 0) return;
    const reply = await s3.send(new DeleteObjectsCommand({ Bucket, Delete: { Objects, Quiet: true } }));
    const [failure] = reply.Errors ?? [];
    if (failure) throw new Error(`S3 did not bring back ${failure.Key}: ${failure.Code}`);
    undone += Objects.length;
  };

  let found: ObjectIdentifier[] = [];
  for (let place = {}; ; ) {
    const page = await s3.send(new ListObjectVersionsCommand({ Bucket, ...place }));
    // Only now, since this page was asked for by the last version of the one before.
    await remove(found);
    found = (page.DeleteMarkers ?? [])
      .filter(({ LastModified }) => LastModified && LastModified.getTime() >= from)
      .map(({ Key, VersionId }) => ({ Key, VersionId }));
    if (!page.IsTruncated) break;
    place = { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker };
  }
  await remove(found);
  return undone;
}
