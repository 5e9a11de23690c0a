/** What every function has around it. */
import { Logger } from '@aws-lambda-powertools/logger';
import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import { Metrics } from '@aws-lambda-powertools/metrics';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3Client } from '@aws-sdk/client-s3';
import { SQSClient } from '@aws-sdk/client-sqs';
import middy from '@middy/core';
import type { Context } from 'aws-lambda';
import type { Cell } from '../../cells/cell.ts';
import { CellConfig } from '../../cells/config.ts';
import { CONFIG_VARIABLE } from '../../cells/topology.ts';
import { CLIENT_OPTIONS, connectCell } from '../connect.ts';

export type Handler<Event, Result> = (event: Event, context: Context) => Promise<Result>;

export function withTelemetry<Event, Result>(
  cell: Cell,
  handle: Handler<Event, Result>,
): Handler<Event, Result> {
  const publish = () => {
    if (cell.metrics?.hasStoredMetrics()) cell.metrics.publishStoredMetrics();
  };
  return middy<Event, Result>({ timeoutEarlyInMillis: 0 })
    .use(injectLambdaContext(cell.log))
    .use({ after: publish, onError: publish })
    .handler(handle);
}

/** Connects on the first invocation, so that importing a function needs no AWS environment. */
export function onLambda<Event, Result>(
  create: (cell: Cell) => Handler<Event, Result>,
): Handler<Event, Result> {
  let handler: Handler<Event, Result> | undefined;
  return (event, context) => {
    handler ??= create(cellFromEnvironment());
    return handler(event, context);
  };
}

function cellFromEnvironment(): Cell {
  const config = CellConfig.parse(JSON.parse(process.env[CONFIG_VARIABLE] ?? 'null'));
  return connectCell(config, {
    clients: {
      dynamodb: new DynamoDBClient(CLIENT_OPTIONS),
      sqs: new SQSClient(CLIENT_OPTIONS),
      s3: new S3Client(CLIENT_OPTIONS),
    },
    logger: new Logger({ serviceName: 'waggle', persistentKeys: { cell: config.name } }),
    metrics: new Metrics({
      namespace: 'Waggle',
      serviceName: 'waggle',
      defaultDimensions: { cell: config.name },
    }),
  });
}
