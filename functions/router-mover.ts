import type { SQSEvent } from 'aws-lambda';
import { MoverMessage } from '../protocol/router.ts';
import { handleMessage } from '../router/mover.ts';
import type { Router } from '../router/router.ts';
import { withTelemetry } from './adapters/lambda.ts';
import type { QueueHandler } from './adapters/queue.ts';
import { onRouterLambda } from './connect-router.ts';

/** A batch is one message, so a throw fails no other. */
export function create(router: Router): QueueHandler {
  return withTelemetry(router, async ({ Records }: SQSEvent) => {
    for (const { body } of Records) await handleMessage(router, MoverMessage.parse(JSON.parse(body)));
    return { batchItemFailures: [] };
  });
}

export const handler = onRouterLambda(create);
