/** A pool's ready queue: the scheduler puts offers on it, and idle runners long-poll SQS for them. */

import { CreateQueueCommand, DeleteMessageCommand, SQSServiceException } from '@aws-sdk/client-sqs';
import * as z from 'zod';
import type { OfferPoll } from '../../../protocol/ci/runner.ts';
import { Instant } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import { qualified } from '../../platform/config/deployment.ts';
import { readyQueueName } from '../../platform/config/topology.ts';
import { Ticket } from './tickets.ts';

/** It grants nothing by itself: the claim checks the job. */
export const Offer = z.object({
  id: z.string().regex(/^[0-9a-z]{1,16}$/),
  ticket: Ticket,
  madeAt: Instant,
  /** About how many slots the tenant held. */
  held: z.int().min(0),
});
export type Offer = z.infer<typeof Offer>;

/** AWS takes a signature for five minutes. */
const POLL_VALID_MS = 4 * 60_000;
export const LONG_POLL_SECONDS = 20;

export async function createReadyQueue(cell: Cell, pool: string): Promise<void> {
  await cell.queues.client.send(
    new CreateQueueCommand({
      QueueName: qualified(cell.config, readyQueueName(cell.config.name, pool)),
      Attributes: { SqsManagedSseEnabled: 'true' },
    }),
  );
}

export async function sendOffers(cell: Cell, pool: string, offers: Offer[]): Promise<void> {
  await cell.queues.sendEntries(
    readyQueueName(cell.config.name, pool),
    offers.map(({ id, ticket, madeAt, held }) => ({
      MessageBody: JSON.stringify({ id, ticket, madeAt, held }),
    })),
  );
}

/** It stands where an offer would, and makes the runner that takes it ask for a new poll. */
export const RECALL = 'recall';

/** For idle runners, which hold a signed poll for minutes. */
export async function recallRunners(cell: Cell, pool: string): Promise<void> {
  const queue = readyQueueName(cell.config.name, pool);
  if ((await cell.queues.depth(queue)) > 0) return;
  await cell.queues.sendEntries(
    queue,
    Array.from({ length: 10 }, () => ({ MessageBody: RECALL })),
  );
}

export async function deleteOffer(cell: Cell, pool: string, receipt: string): Promise<void> {
  try {
    await cell.queues.client.send(
      new DeleteMessageCommand({ QueueUrl: urlOf(cell, pool), ReceiptHandle: receipt }),
    );
  } catch (error) {
    // The receipt has expired. The offer comes round again, and is refused then.
    if (!(error instanceof SQSServiceException && error.$fault === 'client')) throw error;
  }
}

/** The signature covers the body, so a runner can take one offer at a time from this queue, and no more. */
export async function signOfferPoll(cell: Cell, pool: string): Promise<OfferPoll> {
  const QueueUrl = urlOf(cell, pool);
  const { protocol, hostname, host, origin } = new URL(QueueUrl);
  const body = JSON.stringify({
    QueueUrl,
    MaxNumberOfMessages: 1,
    WaitTimeSeconds: LONG_POLL_SECONDS,
    VisibilityTimeout: cell.settings.offerVisibilitySeconds,
  });
  const signer = await cell.queues.client.config.signer();
  const signed = await signer.sign(
    {
      method: 'POST',
      protocol,
      hostname,
      path: '/',
      headers: {
        host,
        'content-type': 'application/x-amz-json-1.0',
        'x-amz-target': 'AmazonSQS.ReceiveMessage',
      },
      body,
    },
    { signingDate: new Date(cell.clock.now()) },
  );
  const { host: _setByTheClient, ...headers } = signed.headers;
  return { url: `${origin}/`, headers, body, validMs: POLL_VALID_MS };
}

function urlOf(cell: Cell, pool: string): string {
  return cell.queues.url(readyQueueName(cell.config.name, pool));
}
