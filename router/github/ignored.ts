/** The deliveries that went to no tenant, for an admin who wonders where an event is. */

import { decode } from '../../cells/platform/store/item.ts';
import { IgnoredDelivery } from '../../protocol/ci/github.ts';
import { strayCursor } from '../../protocol/core/errors.ts';
import { DAY_MS } from '../../protocol/core/time.ts';
import type { Router } from '../router.ts';
import { routerKind } from '../router.ts';
import { DELIVERY_DAYS } from '../topology.ts';

const IGNORED = routerKind({
  schema: IgnoredDelivery,
  expiresAt: ({ receivedAt }) => receivedAt + DELIVERY_DAYS * DAY_MS,
});
const PARTITION = 'ignored';

const sortKey = ({ receivedAt, id }: IgnoredDelivery) => `${new Date(receivedAt).toISOString()}_${id}`;

export async function noteIgnored(router: Router, delivery: IgnoredDelivery): Promise<void> {
  await router.table.put(IGNORED, { pk: PARTITION, sk: sortKey(delivery) }, delivery);
  router.metrics?.addMetric('IgnoredDeliveries', 'Count', 1);
}

export async function listIgnored(
  router: Router,
  { limit, after }: { limit: number; after?: string },
): Promise<{ deliveries: IgnoredDelivery[]; next?: string }> {
  if (after !== undefined && !/^\d{4}-[\w:.-]{1,100}$/.test(after)) throw strayCursor();
  const items = await router.table.raw.query({
    KeyConditionExpression: 'pk = :pk AND sk < :after',
    // `~` follows every digit.
    ExpressionAttributeValues: { ':pk': { S: PARTITION }, ':after': { S: after ?? '~' } },
    ScanIndexForward: false,
    Limit: limit,
  });
  const deliveries = items.map((item) => decode(IGNORED, item).value);
  const last = deliveries[limit - 1];
  return { deliveries, next: last && sortKey(last) };
}
