import { randomBytes } from 'node:crypto';
import { SendMessageCommand } from '@aws-sdk/client-sqs';
import type { SQSEvent } from 'aws-lambda';
import type * as z from 'zod';
import { Bucket } from '../../cells/platform/store/bucket.ts';
import { Table } from '../../cells/platform/store/table.ts';
import { RouterConfig, type RouterConfigInput } from '../../router/config.ts';
import type { Router } from '../../router/router.ts';
import { ROUTER_CONFIG_VARIABLE } from '../../router/topology.ts';
import { type Host, keyringOf, SYSTEM_CLOCK } from './connect.ts';
import { type Handler, lambdaHost, withTelemetry } from './lambda.ts';
import type { QueueHandler } from './queue.ts';

export function connectRouter(input: RouterConfigInput, host: Host & { fetch?: typeof fetch }): Router {
  const config = RouterConfig.parse(input);
  const { clients, clock = SYSTEM_CLOCK, random = randomBytes } = host;
  const send = async (QueueUrl: string, message: object, DelaySeconds?: number, MessageGroupId?: string) => {
    const MessageBody = JSON.stringify(message);
    await clients.sqs.send(new SendMessageCommand({ QueueUrl, MessageBody, DelaySeconds, MessageGroupId }));
  };
  return {
    config,
    settings: config.settings,
    table: new Table({ client: clients.dynamodb, tableName: config.table, clock }, random),
    bucket: new Bucket(clients.s3, config.bucket),
    keyring: host.keyring ?? keyringOf(config.key),
    send: (message, delaySeconds) => send(config.queueUrl, message, delaySeconds),
    relay: (message, delaySeconds) =>
      send(
        config.relayQueueUrl,
        message,
        delaySeconds,
        message.kind === 'minute' ? undefined : message.installation?.toString(),
      ),
    fetch: host.fetch ?? fetch,
    clock,
    random,
    log: host.logger,
    metrics: host.metrics,
  };
}

/** Connects on the first invocation, so that importing a function needs no AWS environment. */
export function onRouterLambda<Event, Result>(
  create: (router: Router) => Handler<Event, Result>,
): Handler<Event, Result> {
  let handler: Handler<Event, Result> | undefined;
  return (event, context) => {
    handler ??= create(
      connectRouter(
        JSON.parse(process.env[ROUTER_CONFIG_VARIABLE] ?? 'null'),
        lambdaHost({ cell: 'router' }),
      ),
    );
    return handler(event, context);
  };
}

/** A message that fails is left for SQS to bring back, and holds up no other. */
export function routerQueueHandler<Message>(
  router: Router,
  schema: z.ZodType<Message>,
  handle: (message: Message) => Promise<void>,
): QueueHandler {
  return withTelemetry(router, async ({ Records }: SQSEvent) => {
    const failures = Records.map(async ({ body, messageId }) => {
      try {
        await handle(schema.parse(JSON.parse(body)));
        return [];
      } catch (error) {
        router.log.error('message failed', { body, error });
        return [{ itemIdentifier: messageId }];
      }
    });
    return { batchItemFailures: (await Promise.all(failures)).flat() };
  });
}
