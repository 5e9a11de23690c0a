/**
 * Runner time, as one item for each run and day. The run adds up its own jobs, each once, and an item is
 * only ever replaced by a later sum of the same run. So a repeated write counts nothing twice.
 */

import * as z from 'zod';
import { Day, totalled, Usage } from '../../../protocol/ci/records.ts';
import { ApiError, strayCursor } from '../../../protocol/core/errors.ts';
import { RunId } from '../../../protocol/core/names.ts';
import { sum } from '../../../protocol/core/numbers.ts';
import { DAY_MS } from '../../../protocol/core/time.ts';
import type { Cell } from '../../platform/cell.ts';
import { RECORD_DAYS } from '../../platform/config/topology.ts';
import { decode, keyAttributes } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { ABSENT } from '../../platform/store/table.ts';

const Share = z.object({ day: Day, rows: z.array(Usage) });
type Share = z.infer<typeof Share>;

export const USAGE = {
  name: 'usage',
  owner: 'tenant',
  move: { pass: 'history', as: 'copy' },
  sealed: 'nothing',
  dueAt: 'never',
  schema: Share,
  expiresAt: ({ day }) => Date.parse(day) + RECORD_DAYS * DAY_MS,
} satisfies Kind<Share>;

const partition = (tenant: string) => `${USAGE.name}#${tenant}`;

/** It grows with every attempt that is added. */
function size(rows: Usage[]): number {
  return sum(rows, ({ attempts, ms }) => attempts + ms);
}

/** `used` is all that the run has used so far. */
export async function recordUsage(cell: Cell, tenant: string, run: string, used: Usage[]): Promise<void> {
  for (const [day, rows] of Map.groupBy(used, ({ day }) => day)) {
    await cell.table.change(
      USAGE,
      { pk: partition(tenant), sk: `${day}#${run}` },
      (stored) => (stored && size(stored.rows) >= size(rows) ? stored : { day, rows }),
      ABSENT,
    );
  }
}

interface UsageQuery {
  from: string;
  to: string;
  limit: number;
  after?: string;
}

export async function readUsage(
  cell: Cell,
  tenant: string,
  { from, to, limit, after }: UsageQuery,
): Promise<{ usage: Usage[]; next?: string }> {
  if (from > to)
    throw new ApiError('invalid', `"from", ${from}, is later than "to", ${to}`, { fields: ['from', 'to'] });
  if (after !== undefined && !isWithin(after, from, to)) {
    throw strayCursor('an earlier page, for the same days');
  }
  const pk = partition(tenant);
  const items = await cell.table.raw.query({
    KeyConditionExpression: 'pk = :pk AND sk BETWEEN :from AND :to',
    ExpressionAttributeValues: { ':pk': { S: pk }, ':from': { S: from }, ':to': { S: `${to}~` } },
    ExclusiveStartKey: after === undefined ? undefined : keyAttributes({ pk, sk: after }),
    Limit: limit,
  });
  return {
    usage: totalled(items.flatMap((item) => decode(USAGE, item).value.rows)),
    next: items[limit - 1]?.sk?.S,
  };
}

function isWithin(sortKey: string, from: string, to: string): boolean {
  const [day, run] = [sortKey.slice(0, 10), sortKey.slice(11)];
  return sortKey === `${day}#${run}` && RunId.safeParse(run).success && from <= day && day <= to;
}
