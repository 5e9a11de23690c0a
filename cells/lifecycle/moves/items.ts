/** Items on their way from one cell to another. They travel as they are, but for the keys of what is sealed in them. */

import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import * as z from 'zod';
import type { PackedItem } from '../../../protocol/admin/moves.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import type { Cell } from '../../platform/cell.ts';
import type { Sealed } from '../../platform/crypto/keyring.ts';
import { valueIfSound } from '../../platform/dead-letters.ts';
import { type Attributes, contentOf, jsonIn, keyOf } from '../../platform/store/item.ts';
import { indexedOwner } from '../../platform/store/ownership.ts';
import { kindOf } from '../kinds.ts';
import { boxKey, type Rewrap } from './transit.ts';

/** Set on the old cell's item once a pass has offered it. */
export const SENT = 'sentInMove';

const Value: z.ZodType<AttributeValue> = z.lazy(() =>
  z.union([
    z.object({ S: z.string() }),
    z.object({ N: z.string() }),
    z.object({ B: z.base64().transform((text) => Buffer.from(text, 'base64')) }),
    z.object({ BOOL: z.boolean() }),
    z.object({ NULL: z.boolean() }),
    z.object({ SS: z.array(z.string()) }),
    z.object({ NS: z.array(z.string()) }),
    z.object({ L: z.array(Value) }),
    z.object({ M: z.record(z.string(), Value) }),
  ]),
);
const Item = z.record(z.string(), Value);

/** For an item that holds nothing sealed. */
export function plainItem({ [SENT]: _, ...item }: Attributes): PackedItem {
  const spellBytes = (_name: string, value: { B?: unknown }) =>
    value?.B instanceof Uint8Array ? { B: Buffer.from(value.B).toString('base64') } : value;
  return { attributes: JSON.stringify(item, spellBytes), keys: [] };
}

export async function packItem(cell: Cell, item: Attributes, publicKey: string): Promise<PackedItem> {
  const keys = sealedIn(cell, item).map((sealed) => boxKey(cell, sealed, publicKey));
  return { ...plainItem(item), keys: await Promise.all(keys) };
}

/** A damaged item follows as it is. */
function sealedIn(cell: Cell, item: Attributes): Sealed[] {
  const kind = kindOf(keyOf(item));
  if (kind.sealed === 'nothing') return [];
  const value = valueIfSound(cell, kind, item);
  return value === undefined ? [] : kind.sealed(value);
}

export function attributesOf(tenant: string, { attributes }: PackedItem): Attributes {
  const item = parseItem(attributes);
  if (!item || indexedOwner(kindOf(keyOf(item)), keyOf(item).pk) !== tenant) {
    throw new ApiError('invalid', `that is not an item of tenant "${tenant}"`);
  }
  return item;
}

function parseItem(text: string): Attributes | undefined {
  try {
    return Item.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export async function unpackItem(tenant: string, packed: PackedItem, rewrap: Rewrap): Promise<Attributes> {
  const item = attributesOf(tenant, packed);
  if (packed.keys.length === 0) return item;
  const json = await rewrap(jsonIn(item), packed.keys);
  return { ...item, content: contentOf(json, item.content?.B !== undefined) };
}
