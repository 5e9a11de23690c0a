import type { SQSEvent } from 'aws-lambda';
import { MoverMessage } from '../protocol/router.ts';
import { handleMessage } from '../router/mover.ts';
import type { Router } from '../router/router.ts';
import { withTelemetry } from './adapters/lambda.ts';
import type { QueueHandler } from './adapters/queue.ts';
import { onRouterLambda } from './connect-router.ts';

export function create(router: Router): QueueHandler {
  return withTelemetry(router, async ({ Records }: SQSEvent) => {
    const batchItemFailures = [];
    for (const { body, messageId } of Records) {
      try {
        await handleMessage(router, MoverMessage.parse(JSON.parse(body)));
      } catch (error) {
        router.log.error('message failed', { body, error });
        batchItemFailures.push({ itemIdentifier: messageId });
      }
    }
    return { batchItemFailures };
  });
}

export const handler = onRouterLambda(create);
