/** Signed deliveries to the App's address. Like GitHub, it tries once. */
import { createHmac, randomUUID } from 'node:crypto';
import { repositoryShape, userShape } from './shapes.ts';
import { installationOn, type Repository, type SentWebhook, type World } from './world.ts';

/** Past what a JavaScript number holds, as GitHub's are. */
const FIRST_ID = 3_800_000_000_000_000_001n;

/** With the `guid` of an earlier delivery, it is a redelivery. */
export async function deliver(world: World, event: string, payload: object, guid: string = randomUUID()) {
  const { appId, webhookUrl, webhookSecret } = world.app;
  const redelivery = world.deliveries.some((earlier) => earlier.guid === guid);
  const id = FIRST_ID + BigInt(world.nextId());
  const delivery: SentWebhook = { id, guid, event, payload, at: world.now(), redelivery, status: 0 };
  if (webhookUrl && !world.dropDeliveries) {
    const body = JSON.stringify(payload);
    const headers = {
      'content-type': 'application/json',
      'user-agent': 'GitHub-Hookshot/stand-in',
      'x-github-event': event,
      'x-github-delivery': guid,
      'x-github-hook-installation-target-type': 'integration',
      'x-github-hook-installation-target-id': String(appId),
      'x-hub-signature-256': `sha256=${createHmac('sha256', webhookSecret).update(body).digest('hex')}`,
    };
    const reply = await fetch(webhookUrl, { method: 'POST', headers, body }).catch(() => undefined);
    await reply?.body?.cancel();
    delivery.status = reply?.status ?? 0;
  }
  world.deliveries.push(delivery);
  return delivery;
}

/** Nothing is sent about a repository that the App is not installed on. */
export async function announce(
  world: World,
  repository: Repository,
  sender: string,
  event: string,
  about: object,
) {
  const installation = installationOn(world, repository);
  if (!installation || installation.suspended) return undefined;
  return deliver(world, event, {
    ...about,
    repository: repositoryShape(world, repository),
    sender: userShape(sender),
    installation: { id: installation.id, node_id: '' },
  });
}
