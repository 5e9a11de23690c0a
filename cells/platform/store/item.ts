/** How a value is laid out as a DynamoDB item. */

import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import { shardOf } from '../runtime/ids.ts';
import { Corrupt } from './errors.ts';
import { FORMAT, refuseLaterFormat } from './format.ts';
import type { Kind, Layout } from './kind.ts';

export type Attributes = Record<string, AttributeValue>;

export interface Key {
  pk: string;
  sk: string;
}

/** The key of an item that has its partition to itself. The first part names its kind. */
export function soleKey(...parts: (string | number)[]): Key {
  return { pk: parts.join('#'), sk: '-' };
}

export interface Stored<T> {
  value: T;
  /** New and random with each write, so that a writer can tell its own. */
  revision: string;
  /** Absent once the item has left the due index. */
  dueAt?: number;
}

export class CorruptItem extends Corrupt {
  override readonly name = 'CorruptItem';
  readonly attributes: Attributes;

  constructor(attributes: Attributes, cause: unknown) {
    super(`item ${attributes.pk?.S}`, cause);
    this.attributes = attributes;
  }
}

/** Enough that a full cell's index writes stay far below one partition's limit. */
export const DUE_SHARDS = 8;

export function dueShard(key: Key): AttributeValue {
  return { S: String(shardOf(key.pk + key.sk, DUE_SHARDS)) };
}

export function number(value: number): AttributeValue {
  return { N: String(value) };
}

export function expiry(at: number): AttributeValue {
  return number(Math.ceil(at / 1000));
}

export function keyAttributes({ pk, sk }: Key): Attributes {
  return { pk: { S: pk }, sk: { S: sk } };
}

export function keyOf(attributes: Attributes): Key {
  return { pk: attributes.pk?.S ?? '', sk: attributes.sk?.S ?? '' };
}

export function contentOf(json: string, packed = false): AttributeValue {
  return packed ? { B: deflateRawSync(json) } : { S: json };
}

export function jsonIn({ content }: Attributes): string {
  return content?.B ? inflateRawSync(content.B).toString() : (content?.S ?? '');
}

export function encode<T>(kind: Kind<T>, key: Key, value: T, revision: string): Attributes {
  const dueAt = kind.dueAt === 'never' ? undefined : kind.dueAt(value);
  const expiresAt = kind.expiresAt?.(value);
  const listing = kind.listing?.(value);
  return {
    ...keyAttributes(key),
    format: number(FORMAT),
    revision: { S: revision },
    content: contentOf(JSON.stringify(value), kind.packed),
    ...(dueAt !== undefined && { dueShard: dueShard(key), dueAt: number(dueAt) }),
    ...(expiresAt !== undefined && { expiresAt: expiry(expiresAt) }),
    ...(listing && { listedAs: { S: `${kind.name}#${listing.as}` } }),
    ...(listing?.facets !== undefined && { facets: { S: listing.facets } }),
  };
}

export function decode<T>(kind: Layout<T>, attributes: Attributes): Stored<T> {
  const { revision, dueAt, format } = attributes;
  refuseLaterFormat(`item ${attributes.pk?.S}`, format?.N);
  try {
    return {
      value: kind.schema.parse(JSON.parse(jsonIn(attributes))),
      revision: revision?.S ?? '',
      dueAt: dueAt && Number(dueAt.N),
    };
  } catch (cause) {
    throw new CorruptItem(attributes, cause);
  }
}
