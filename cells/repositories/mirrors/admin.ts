/** What a member may do with mirrors. */
import { ApiError } from '../../../protocol/core/errors.ts';
import type { MirrorSource } from '../../../protocol/git/mirror-routes.ts';
import type { MirrorStatus } from '../../../protocol/git/mirror-status.ts';
import { fullNameOf } from '../../../protocol/git/repositories.ts';
import type { NewRepository, RepositoryObject } from '../../../protocol/git/repository-routes.ts';
import type { Member } from '../../identity/callers.ts';
import type { Cell } from '../../platform/cell.ts';
import { refuseBarred } from '../../platform/network/addresses.ts';
import { refuseNewWork } from '../../tenancy/standing.ts';
import { getTenant } from '../../tenancy/tenants.ts';
import { HOSTED, type RepositoryRecord, recordKey, type StoredSource } from '../hosted/catalog.ts';
import { noRepository } from '../hosted/change.ts';
import { createRepository, type Held, rescan, viewOf } from '../hosted-admin.ts';
import { accessFor } from './access.ts';
import { stateOf } from './schedule.ts';
import { deleteSchedule, MIRROR, requestSync, scheduleKey } from './store.ts';

export async function createMirror(
  cell: Cell,
  member: Member,
  { source, ...order }: NewRepository & { source: MirrorSource },
): Promise<Held> {
  const held = await createRepository(cell, member, { ...order, ...(await toStore(cell, member, source)) });
  if (held.repository.mirrorOf) await requestSync(cell, held.repository);
  return held;
}

export async function syncMirror(cell: Cell, repository: RepositoryRecord): Promise<void> {
  requireMirror(repository);
  if (repository.archived)
    throw new ApiError(
      'forbidden',
      `${fullNameOf(repository)} is archived, and so does not follow its source`,
    );
  refuseNewWork(await getTenant(cell, repository.tenant));
  await requestSync(cell, repository);
}

/** An ordinary repository never becomes a mirror, whose first sync would delete its branches. */
export async function setMirrorSource(
  cell: Cell,
  member: Member,
  repository: RepositoryRecord,
  source: MirrorSource,
): Promise<RepositoryRecord> {
  const changed = await replaceSource(cell, repository, await toStore(cell, member, source));
  requireMirror(changed);
  await requestSync(cell, changed);
  return changed;
}

/** Safe to repeat. A sync that is under way can no longer undo a push: it changes only the refs that are as it saw them. */
export async function stopMirror(cell: Cell, repository: RepositoryRecord): Promise<RepositoryRecord> {
  const changed = await replaceSource(cell, repository, { mirrorOf: undefined, mirrorAccess: undefined });
  await deleteSchedule(cell, changed);
  await rescan(cell, changed);
  return changed;
}

export async function viewWithMirror(cell: Cell, held: Held): Promise<RepositoryObject> {
  return { ...viewOf(cell, held), mirror: await statusOf(cell, held.repository) };
}

async function statusOf(cell: Cell, repository: RepositoryRecord): Promise<MirrorStatus | undefined> {
  if (!repository.mirrorOf) return undefined;
  const schedule = (await cell.table.get(MIRROR, scheduleKey(repository))) ?? { tries: 0 };
  const { syncedAt, failure, nextAt } = schedule;
  return { state: stateOf(schedule), access: accessOf(repository), syncedAt, failure, nextAt };
}

function accessOf({ mirrorAccess }: RepositoryRecord): MirrorStatus['access'] {
  if (!mirrorAccess) return 'anonymous';
  return 'credential' in mirrorAccess ? 'credential' : 'github-app';
}

async function toStore(cell: Cell, member: Member, source: MirrorSource): Promise<StoredSource> {
  refuseBarred(source.url, cell.settings.hooks.allow);
  return { mirrorOf: source.url, mirrorAccess: await accessFor(cell, member, source) };
}

/** Leaves an ordinary repository as it is. */
function replaceSource(
  cell: Cell,
  repository: RepositoryRecord,
  source: StoredSource,
): Promise<RepositoryRecord> {
  return cell.table.change(HOSTED, recordKey(repository.tenant, repository.id), (stored) => {
    if (!stored || stored.removedAt !== undefined) throw noRepository(fullNameOf(repository));
    return stored.mirrorOf ? { ...stored, ...source, updatedAt: cell.clock.now() } : stored;
  });
}

function requireMirror(repository: RepositoryRecord): void {
  if (!repository.mirrorOf) throw new ApiError('conflict', `${fullNameOf(repository)} is not a mirror`);
}
