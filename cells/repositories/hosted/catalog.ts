/**
 * A tenant's hosted repositories. Each has a record under its id, which is the truth. A name is claimed by an item of
 * its own before a record takes it, so two repositories never have one name. A claim outlives a rename, and so a
 * former name leads to its repository until another takes it.
 */
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { ApiError } from '../../../protocol/core/errors.ts';
import { Instant } from '../../../protocol/core/names.ts';
import { DAY_MS, MINUTE_MS } from '../../../protocol/core/time.ts';
import { fullNameOf, HostedRepository } from '../../../protocol/git/repositories.ts';
import { perCell } from '../../platform/cached.ts';
import type { Cell } from '../../platform/cell.ts';
import { Sealed } from '../../platform/crypto/keyring.ts';
import { decode, type Key, keyOf } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';

/** What opens a mirror's source: a credential, or an installation of the GitHub App with the repository's id there. */
const MirrorAccess = z.union([
  z.object({ credential: Sealed }),
  z.object({ installation: z.int(), repositoryId: z.int() }),
]);
export type MirrorAccess = z.infer<typeof MirrorAccess>;

export const RepositoryRecord = HostedRepository.extend({
  /** How many names it has had. A claim with a higher count is one that it has yet to take. */
  names: z.int(),
  mirrorAccess: MirrorAccess.optional(),
  removedAt: Instant.optional(),
});
export type RepositoryRecord = z.infer<typeof RepositoryRecord>;
export type StoredSource = Pick<RepositoryRecord, 'mirrorOf' | 'mirrorAccess'>;

export const HOSTED = {
  name: 'hosted',
  owner: 'tenant',
  move: { pass: 'settings', as: 'copy' },
  sealed: ({ mirrorAccess: access }) => (access && 'credential' in access ? [access.credential] : []),
  // For its purge, or its upkeep. The sweeper then puts that off again and again.
  dueAt: ({ removedAt, createdAt }) => removedAt ?? createdAt + DAY_MS,
  schema: RepositoryRecord,
} satisfies Kind<RepositoryRecord>;

const NameClaim = z.object({ id: z.int(), names: z.int(), at: Instant });
type NameClaim = z.infer<typeof NameClaim>;

export const HOSTED_NAME = {
  name: 'hosted-name',
  owner: 'tenant',
  move: { pass: 'settings', as: 'copy' },
  sealed: 'nothing',
  dueAt: 'never',
  schema: NameClaim,
} satisfies Kind<NameClaim>;

/** Longer than the function that makes a claim can last. */
const CLAIM_MS = MINUTE_MS;
const RECORD = 'id#';

export function recordKey(tenant: string, id: number): Key {
  return { pk: `${HOSTED.name}#${tenant}`, sk: RECORD + id };
}

function claimKey(tenant: string, name: string): Key {
  return { pk: `${HOSTED_NAME.name}#${tenant}`, sk: name.toLowerCase() };
}

function hasName(record: RepositoryRecord | undefined, name: string): record is RepositoryRecord {
  return record?.name.toLowerCase() === name.toLowerCase() && record.removedAt === undefined;
}

/** Nothing once it has been removed. */
export async function hostedWithId(
  cell: Cell,
  tenant: string,
  id: number,
): Promise<RepositoryRecord | undefined> {
  const record = await cell.table.get(HOSTED, recordKey(tenant, id));
  return record?.removedAt === undefined ? record : undefined;
}

/** Only a hint, which saves reading the claim. */
const lastIds = perCell(() => new LRUCache<string, number>({ max: 10_000 }));

/**
 * The repository that has or last had the name `OWNER/NAME`, in any case of letters. The answer is never cached: a
 * push to a name must not land in a repository that has just been removed.
 */
export async function findHosted(
  cell: Cell,
  tenant: string,
  fullName: string,
): Promise<RepositoryRecord | undefined> {
  const [owner, name = ''] = fullName.toLowerCase().split('/');
  if (owner !== tenant || !name) return undefined;
  const hint = `${tenant}/${name}`;
  const lastId = lastIds(cell).get(hint);
  const hinted = lastId === undefined ? undefined : await hostedWithId(cell, tenant, lastId);
  if (hasName(hinted, name)) return hinted;

  const claim = await cell.table.get(HOSTED_NAME, claimKey(tenant, name));
  const record = claim && (await hostedWithId(cell, tenant, claim.id));
  if (!claim || !record || record.names < claim.names) return undefined;
  lastIds(cell).set(hint, record.id);
  return record;
}

export async function listHosted(cell: Cell, tenant: string): Promise<RepositoryRecord[]> {
  const records = await cell.table.list(HOSTED, recordKey(tenant, 0).pk, RECORD);
  return records.filter(({ removedAt }) => removedAt === undefined);
}

/** In rising order, and with those of removed repositories whose data has yet to be deleted. */
export async function storedIds(cell: Cell, tenant: string, limit: number, from = 0): Promise<number[]> {
  const { pk, sk } = recordKey(tenant, from);
  const items = await cell.table.raw.query({
    // `:` follows the digits.
    KeyConditionExpression: 'pk = :pk AND sk BETWEEN :first AND :last',
    ExpressionAttributeValues: { ':pk': { S: pk }, ':first': { S: sk }, ':last': { S: `${RECORD}:` } },
    Limit: limit,
  });
  return items.map((item) => Number(item.sk?.S?.slice(RECORD.length)));
}

/** The id of the last repository to claim the name, even one that has been removed. */
export async function claimantOf(cell: Cell, tenant: string, name: string): Promise<number | undefined> {
  return (await cell.table.get(HOSTED_NAME, claimKey(tenant, name)))?.id;
}

/** Reserves the name for the record that is about to be written. Safe to repeat. */
export async function claimName(
  cell: Cell,
  { tenant, name, id, names }: Pick<RepositoryRecord, 'tenant' | 'name' | 'id' | 'names'>,
): Promise<void> {
  await cell.table.change(HOSTED_NAME, claimKey(tenant, name), async (claim) => {
    if (claim && claim.id !== id) {
      const holder = await cell.table.get(HOSTED, recordKey(tenant, claim.id));
      const isPending = (holder?.names ?? 0) < claim.names && cell.clock.now() < claim.at + CLAIM_MS;
      if (isPending || hasName(holder, name)) {
        throw new ApiError('conflict', `there is a repository ${fullNameOf({ tenant, name })} already`);
      }
    }
    return { id, names, at: cell.clock.now() };
  });
}

/** The last step of a purge. Its claims stay, as the trace of its names, but must not look as if their record were to come. */
export async function deleteRecord({ table }: Cell, { tenant, id }: RepositoryRecord): Promise<void> {
  const claims = await table.raw.partition(claimKey(tenant, '').pk);
  for (const item of claims.filter((item) => decode(HOSTED_NAME, item).value.id === id)) {
    await table.change(HOSTED_NAME, keyOf(item), (claim) => (claim?.id === id ? { ...claim, at: 0 } : claim));
  }
  await table.raw.delete(recordKey(tenant, id));
}
