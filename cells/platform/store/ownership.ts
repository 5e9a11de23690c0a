/**
 * Whose an item is follows from its key: `<kind>#<tenant>#...`, unless the kind is the cell's own. Every
 * write enters the item in its owner's index, so a new kind is moved and removed with no code of its own.
 */
import type { UpdateItemCommandInput } from '@aws-sdk/client-dynamodb';
import type { Attributes, Key } from './item.ts';

/** Kinds whose key has something other than a tenant after the kind. */
const CELL_KINDS: ReadonlySet<string> = new Set([
  'bell',
  'ledger',
  'pool-tokens',
  'fleet',
  'machine',
  'launch-rate',
]);

/** Kinds that come and go with jobs and runs, in one partition for each tenant. They are found by its name. */
export const PASSING_KINDS: readonly string[] = ['tickets', 'outbox', 'slots', 'unfinished'];

/** It expires within a minute. */
const RATE_KIND = 'rate';

export function indexedOwner(pk: string): string | undefined {
  const [kind = '', tenant] = pk.split('#');
  return CELL_KINDS.has(kind) || PASSING_KINDS.includes(kind) || kind === RATE_KIND ? undefined : tenant;
}

/** In every bucket. A move and a removal find a tenant's objects by it. */
export function tenantFolder(tenant: string): string {
  return `tenants/${tenant}/`;
}

export function ownedItem(item: Attributes): Attributes {
  const pk = item.pk?.S ?? '';
  const tenant = indexedOwner(pk);
  return tenant ? { ownedBy: { S: tenant }, listedAs: { S: pk }, ...item } : item;
}

export type Update = Omit<UpdateItemCommandInput, 'TableName' | 'Key'>;

/** An update may be what creates the item. */
export function ownedUpdate({ pk }: Key, update: Update): Update {
  const tenant = indexedOwner(pk);
  if (!tenant) return update;
  const { UpdateExpression: given = '', ExpressionAttributeValues: values } = update;
  const set = 'SET ownedBy = :ownedBy, listedAs = if_not_exists(listedAs, :listedAs)';
  return {
    ...update,
    UpdateExpression: /\bSET /.test(given) ? given.replace(/\bSET /, `${set}, `) : `${given} ${set}`,
    ExpressionAttributeValues: { ...values, ':ownedBy': { S: tenant }, ':listedAs': { S: pk } },
  };
}
