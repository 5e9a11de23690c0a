/** Items on their way from one cell to another. They travel as they are, so a new kind needs no code here. */
import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import * as z from 'zod';
import type { PackedItem } from '../../../protocol/admin/moves.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import type { Cell } from '../../platform/cell.ts';
import { Sealed } from '../../platform/crypto/keyring.ts';
import { type Attributes, keyOf } from '../../platform/store/item.ts';
import { indexedOwner } from '../../platform/store/ownership.ts';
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
  const keys = sealedIn(item).map((sealed) => boxKey(cell, sealed, publicKey));
  return { ...plainItem(item), keys: await Promise.all(keys) };
}

function sealedIn({ content }: Attributes): Sealed[] {
  const found: Sealed[] = [];
  if (!content?.S?.includes('"context":')) return found;
  JSON.parse(content.S, (_name, value: unknown) => {
    const sealed = Sealed.safeParse(value);
    if (sealed.success) found.push(sealed.data);
    return value;
  });
  return found;
}

export function attributesOf(tenant: string, { attributes }: PackedItem): Attributes {
  const item = parseItem(attributes);
  if (!item || indexedOwner(keyOf(item).pk) !== tenant) {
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
  let content = item.content?.S ?? '';
  for (const boxed of packed.keys) content = content.replace(boxed.replaces, await rewrap(boxed));
  return { ...item, content: { S: content } };
}

export function kindOf(item: Attributes): string {
  return keyOf(item).pk.split('#')[0] ?? '';
}
