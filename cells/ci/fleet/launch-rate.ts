/**
 * Token buckets that all of a cell's pools and function instances share: one of machines for each provider, and one
 * of calls for each way to launch. A repeated take only wastes tokens.
 */

import * as z from 'zod';
import type { ProviderName } from '../../../protocol/ci/provisions.ts';
import { Instant } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import type { LaunchLimits } from '../../platform/runtime/provider.ts';
import { FORMAT } from '../../platform/store/format.ts';
import { number, soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import type { Book } from './providers/pace.ts';

const Bucket = z.object({ tokens: z.number(), at: Instant });
export const LAUNCH_RATE = {
  name: 'launch-rate',
  owner: 'cell',
  move: 'never',
  sealed: 'nothing',
  dueAt: 'never',
  schema: Bucket,
} satisfies Kind<z.infer<typeof Bucket>>;

/** Of the burst. Only an order that fits in it may have it, or one pool's backlog would take each token as it came. */
const RESERVE = 0.2;

/** How many of the `wanted` machines may be launched now. */
export async function takeLaunches(
  cell: Cell,
  provider: ProviderName,
  { burst, perSecond }: LaunchLimits,
  wanted: number,
): Promise<number> {
  const reserve = Math.floor(burst * RESERVE);
  let taken = 0;
  await cell.table.change(LAUNCH_RATE, soleKey(LAUNCH_RATE.name, provider), (bucket) => {
    const at = Math.max(cell.clock.now(), bucket?.at ?? 0);
    const tokens = bucket ? Math.min(burst, bucket.tokens + ((at - bucket.at) / 1000) * perSecond) : burst;
    taken = Math.min(wanted, Math.max(0, Math.floor(tokens) - (wanted > reserve ? reserve : 0)));
    return taken === 0 ? bucket : { tokens: tokens - taken, at };
  });
  return taken;
}

/** They were taken for machines that will not be ordered. If this is repeated, the bucket of calls still holds. */
export async function returnLaunches(cell: Cell, provider: ProviderName, count: number): Promise<void> {
  await cell.table.change(
    LAUNCH_RATE,
    soleKey(LAUNCH_RATE.name, provider),
    (bucket) => bucket && { ...bucket, tokens: bucket.tokens + count },
  );
}

/** In place and with no read, since every launch of the cell writes the one item. */
export function bookInTable({ table }: Pick<Cell, 'table'>): Book {
  return async (bucket, { now, gapMs, latest }) => {
    const key = soleKey(LAUNCH_RATE.name, bucket);
    const wasFull = await table.raw.update(LAUNCH_RATE, key, {
      UpdateExpression: 'SET fullAt = :fullAt, #format = :format',
      ConditionExpression: 'attribute_not_exists(fullAt) OR fullAt < :now',
      ExpressionAttributeNames: { '#format': 'format' },
      ExpressionAttributeValues: {
        ':now': number(now),
        ':fullAt': number(now + gapMs),
        ':format': number(FORMAT),
      },
    });
    if (wasFull) return now + gapMs;
    const booked = await table.raw.update(LAUNCH_RATE, key, {
      UpdateExpression: 'ADD fullAt :gapMs',
      ConditionExpression: 'fullAt <= :latest',
      ExpressionAttributeValues: { ':gapMs': number(gapMs), ':latest': number(latest) },
      ReturnValues: 'ALL_NEW',
    });
    return booked && Number(booked.fullAt?.N);
  };
}
