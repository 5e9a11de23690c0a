/** DynamoDB's values as they travel, which is how dynalite takes and keeps them: binary is base64. */
import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import type { Attributes } from '../../../cells/platform/store/item.ts';

interface WireValue {
  S?: string;
  N?: string;
  B?: string;
  BOOL?: boolean;
  SS?: string[];
  NS?: string[];
  BS?: string[];
  M?: WireItem;
  L?: WireValue[];
}

export type WireItem = Record<string, WireValue>;

export function toWire(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64');
  if (Array.isArray(value)) return value.map(toWire);
  const copy: Record<string, unknown> = {};
  for (const [name, inner] of Object.entries(value)) if (inner !== undefined) copy[name] = toWire(inner);
  return copy;
}

export function fromWire(item: WireItem): Attributes {
  const attributes: Attributes = {};
  for (const [name, value] of Object.entries(item)) attributes[name] = attributeOf(value);
  return attributes;
}

function attributeOf({ S, N, B, BOOL, SS, NS, BS, M, L }: WireValue): AttributeValue {
  if (S !== undefined) return { S };
  if (N !== undefined) return { N };
  if (B !== undefined) return { B: Buffer.from(B, 'base64') };
  if (BOOL !== undefined) return { BOOL };
  if (SS) return { SS: [...SS] };
  if (NS) return { NS: [...NS] };
  if (BS) return { BS: BS.map((member) => Buffer.from(member, 'base64')) };
  if (M) return { M: fromWire(M) };
  return L ? { L: L.map(attributeOf) } : { NULL: true };
}
