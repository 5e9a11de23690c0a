/** Receipt needs S3 and SQS alone: neither a sick table nor a cell that is down loses a delivery. */
import { createHmac, timingSafeEqual } from 'node:crypto';
import { type Opened, openDelivery, purposeOf } from '../../forge/github/events.ts';
import { DeliveryId, type GitHubDelivery } from '../../protocol/ci/github.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import type { Router } from '../router.ts';
import { DELIVERIES_PREFIX } from '../topology.ts';
import { findApp, secretOf } from './app.ts';

export const deliveryKey = (id: string) => DELIVERIES_PREFIX + id;

/** `headers` have lower-case names. */
export async function receive(
  router: Router,
  headers: Record<string, string | undefined>,
  bytes: Uint8Array,
): Promise<void> {
  const app = await findApp(router);
  if (
    !app ||
    !isSigned(bytes, headers['x-hub-signature-256'], await secretOf(router, app, 'webhookSecret'))
  ) {
    router.metrics?.addMetric('BadSignatures', 'Count', 1);
    throw new ApiError('unauthenticated', "X-Hub-Signature-256 is not that of the App's webhook secret");
  }
  const { data: id } = DeliveryId.safeParse(headers['x-github-delivery']);
  const event = headers['x-github-event'] ?? '';
  if (!id) throw new ApiError('invalid', 'X-GitHub-Delivery is missing or malformed');
  if (!/^[\w.-]{1,64}$/.test(event)) throw new ApiError('invalid', 'X-GitHub-Event is missing or malformed');
  await keep(router, { id, event, receivedAt: router.clock.now(), body: new TextDecoder().decode(bytes) });
}

function isSigned(bytes: Uint8Array, header: string | undefined, secret: string): boolean {
  const [, given] = /^sha256=([0-9a-f]{64})$/.exec(header ?? '') ?? [];
  const expected = createHmac('sha256', secret).update(bytes).digest();
  return given !== undefined && timingSafeEqual(Buffer.from(given, 'hex'), expected);
}

/** A repeat keeps the first one's time, and is queued again in case the first was not. */
export async function keep(router: Router, delivery: GitHubDelivery): Promise<void> {
  const opened = tryOpening(delivery);
  if (purposeOf(opened) === 'echo') return;
  await router.bucket.create(deliveryKey(delivery.id), delivery);
  await router.relay({ kind: 'delivery', id: delivery.id, installation: opened.installation?.id });
}

function tryOpening(delivery: GitHubDelivery): Opened {
  try {
    return openDelivery(delivery);
  } catch {
    throw new ApiError('invalid', "the body is not a JSON object. The webhook's content type must be JSON");
  }
}
