/** The cell's real Lambda handlers, and the part of Lambda that calls them. */
import { randomUUID } from 'node:crypto';
import type {
  APIGatewayProxyEventV2,
  APIGatewayProxyStructuredResultV2,
  Context,
  SQSBatchResponse,
  SQSEvent,
} from 'aws-lambda';
import { FUNCTIONS, type FunctionName } from '../../cells/platform/config/topology.ts';
import type { connectCell } from '../../functions/adapters/connect.ts';
import type { StreamHandler } from '../../functions/adapters/stream.ts';
import { ROUTER_FUNCTIONS, type RouterFunctionName } from '../../router/topology.ts';
import { REGION } from '../emulators/clients.ts';

export type Cell = ReturnType<typeof connectCell>;
export type Handler<Event, Result> = (event: Event, context: Context) => Promise<Result>;

type HttpHandler = Handler<APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2>;

export type Load<Made> = () => Promise<{ create(cell: Cell): Made }>;

type Entry =
  | { kind: 'http'; load: Load<HttpHandler> }
  | { kind: 'stream'; load: Load<StreamHandler> }
  | { kind: 'queue'; load: Load<Handler<SQSEvent, SQSBatchResponse>> };

export const HANDLERS: Record<FunctionName, Entry> = {
  api: { kind: 'http', load: () => import('../../functions/api.ts') },
  'runner-api': { kind: 'http', load: () => import('../../functions/runner-api.ts') },
  'log-stream': { kind: 'stream', load: () => import('../../functions/log-stream.ts') },
  trigger: { kind: 'queue', load: () => import('../../functions/trigger.ts') },
  recorder: { kind: 'queue', load: () => import('../../functions/recorder.ts') },
  intake: { kind: 'queue', load: () => import('../../functions/intake.ts') },
  orchestrator: { kind: 'queue', load: () => import('../../functions/orchestrator.ts') },
  scheduler: { kind: 'queue', load: () => import('../../functions/scheduler.ts') },
  sweeper: { kind: 'queue', load: () => import('../../functions/sweeper.ts') },
  tokens: { kind: 'http', load: () => import('../../functions/tokens.ts') },
  checks: { kind: 'queue', load: () => import('../../functions/checks.ts') },
  autoscaler: { kind: 'queue', load: () => import('../../functions/autoscaler.ts') },
  keeper: { kind: 'queue', load: () => import('../../functions/keeper.ts') },
  hooks: { kind: 'queue', load: () => import('../../functions/hooks.ts') },
  deliverer: { kind: 'queue', load: () => import('../../functions/deliverer.ts') },
};

export const SPECS = { ...FUNCTIONS, ...ROUTER_FUNCTIONS };

/** Like Lambda's execution environments, each handler has one invocation at a time and is then reused. */
export function oneAtATime<Event, Result>(create: () => Handler<Event, Result>): Handler<Event, Result> {
  const idle: Handler<Event, Result>[] = [];
  return async (event, context) => {
    const handler = idle.pop() ?? create();
    try {
      return await handler(event, context);
    } finally {
      idle.push(handler);
    }
  };
}

export function lambdaContext(name: FunctionName | RouterFunctionName): Context {
  const { timeoutSeconds, memoryMb } = SPECS[name];
  const deadline = Date.now() + timeoutSeconds * 1000;
  return {
    functionName: name,
    functionVersion: '$LATEST',
    invokedFunctionArn: `arn:aws:lambda:${REGION}:000000000000:function:${name}`,
    memoryLimitInMB: String(memoryMb),
    awsRequestId: randomUUID(),
    logGroupName: name,
    logStreamName: 'local',
    callbackWaitsForEmptyEventLoop: false,
    getRemainingTimeInMillis: () => Math.max(0, deadline - Date.now()),
    done: noCallbacks,
    fail: noCallbacks,
    succeed: noCallbacks,
  };
}

function noCallbacks(): never {
  throw new Error("Lambda's Node 24 runtime has no callbacks");
}
