/** Enters each write in its owner's index, and says where a tenant's objects lie. */
import type { UpdateItemCommandInput } from '@aws-sdk/client-dynamodb';
import type { Attributes, Key } from './item.ts';
import type { Ownership, Prefix } from './kind.ts';

export function indexedOwner({ name, owner }: Ownership, pk: string): string | undefined {
  if (owner === 'cell') return undefined;
  const [first, tenant] = pk.split('#');
  // It would be moved, removed and swept as another kind, or not at all.
  if (first !== name) throw new Error(`${pk} is not a key of the kind "${name}"`);
  return owner === 'tenant' ? tenant : undefined;
}

/** In every bucket. A move and a removal find a tenant's objects by it. */
export function tenantFolder(tenant: string): string {
  return `tenants/${tenant}/`;
}

export function pathOf({ name }: Prefix, tenant: string): string {
  return tenantFolder(tenant) + name;
}

export function ownedItem(kind: Ownership, item: Attributes): Attributes {
  const pk = item.pk?.S ?? '';
  const tenant = indexedOwner(kind, pk);
  return tenant ? { ownedBy: { S: tenant }, listedAs: { S: pk }, ...item } : item;
}

export type Update = Omit<UpdateItemCommandInput, 'TableName' | 'Key'>;

/** An update may be what creates the item. */
export function ownedUpdate(kind: Ownership, { pk }: Key, update: Update): Update {
  const tenant = indexedOwner(kind, pk);
  if (!tenant) return update;
  const { UpdateExpression: given = '', ExpressionAttributeValues: values } = update;
  const set = 'SET ownedBy = :ownedBy, listedAs = if_not_exists(listedAs, :listedAs)';
  return {
    ...update,
    UpdateExpression: /\bSET /.test(given) ? given.replace(/\bSET /, `${set}, `) : `${given} ${set}`,
    ExpressionAttributeValues: { ...values, ':ownedBy': { S: tenant }, ':listedAs': { S: pk } },
  };
}
