/** The event of a posted status. It is written with the status, so the sweeper raises one that a crash has left. */
import type { JsonObject } from '../../../protocol/core/names.ts';
import type { CommitStatus } from '../../../protocol/git/checks.ts';
import { sendCheckEnded } from '../../ci/checks/ended.ts';
import type { Cell } from '../../platform/cell.ts';
import { putOff } from '../../platform/due.ts';
import { hostedWithId, type RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import type { RepositoryKey } from '../../repositories/hosted/keys.ts';
import { addStatus, COMMIT_STATUS, type NewStatus, statusKey } from '../../repositories/hosted/statuses.ts';
import { isMoving } from '../../tenancy/move-state.ts';
import { readTenant } from '../../tenancy/tenants.ts';
import { raiseEvent } from './raise.ts';

/** An item holds 400 KB, and a commit's message has no limit. */
const KEPT_PAYLOAD_BYTES = 100_000;

export async function postStatus(
  cell: Cell,
  repository: RepositoryRecord,
  sha: string,
  fields: NewStatus,
  payloadOf: (status: CommitStatus) => JsonObject,
): Promise<CommitStatus> {
  const status = await addStatus(cell, repository, sha, fields, (status) => {
    const payload = payloadOf(status);
    const fits = Buffer.byteLength(JSON.stringify(payload)) <= KEPT_PAYLOAD_BYTES;
    return {
      payload: fits ? payload : { ...payload, commit: { sha } },
      dueAt: cell.clock.now() + cell.settings.followUpMs,
    };
  });
  await announce(cell, repository, sha, status, payloadOf(status));
  return status;
}

export async function sweepStatus(cell: Cell, key: RepositoryKey, sortKey: string): Promise<void> {
  const [sha = '', id] = sortKey.split('#');
  const status = await putOff(cell, COMMIT_STATUS, statusKey(key, sha, Number(id)));
  // Both cells of a move have it, and the new one raises it afterwards.
  if (!status?.outbox || isMoving(await readTenant(cell, key.tenant))) return;
  const repository = await hostedWithId(cell, key.tenant, key.id);
  if (repository) await announce(cell, repository, sha, status, status.outbox.payload);
}

/** Safe to repeat. */
async function announce(
  cell: Cell,
  repository: RepositoryRecord,
  sha: string,
  { id, state, creator }: CommitStatus,
  payload: JsonObject,
): Promise<void> {
  await Promise.all([
    raiseEvent(cell, repository, { id: `${sha} ${id}`, event: 'status', sender: creator, payload }),
    state !== 'pending' && sendCheckEnded(cell, repository, sha),
  ]);
  await cell.table.change(
    COMMIT_STATUS,
    statusKey(repository, sha, id),
    (stored) => stored && { ...stored, outbox: undefined },
  );
}
