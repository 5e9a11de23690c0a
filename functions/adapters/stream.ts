/** From a function URL's event to Server-Sent Events, and from those to Lambda's response stream. */
import { pipeline } from 'node:stream/promises';
import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import type { Cell } from '../../cells/platform/cell.ts';
import { STATUS } from '../../protocol/core/errors.ts';
import { refusalFor, retryAfterOf } from './http.ts';
import { type Handler, onLambda, withTelemetry } from './lambda.ts';

interface StreamRequest {
  event: APIGatewayProxyEventV2;
  /** The client has left. */
  gone: AbortSignal;
}

export interface Streamed {
  statusCode: number;
  headers: Record<string, string>;
  /** The host reads it to its end, since it has things to give back. */
  body: AsyncIterable<string> | string[];
}

export type StreamHandler = Handler<StreamRequest, Streamed>;

/** What `open` throws before its first frame is a refusal. After that, it only ends the stream. */
export function streamHandler(
  cell: Cell,
  open: (request: StreamRequest) => AsyncGenerator<string>,
): StreamHandler {
  const headers = (type: string) => ({ 'content-type': type, 'cache-control': 'no-store' });

  async function* rest(
    first: IteratorResult<string>,
    frames: AsyncGenerator<string>,
  ): AsyncGenerator<string> {
    try {
      if (!first.done) yield first.value;
      yield* frames;
    } catch (error) {
      refusalFor(cell, error);
    }
  }

  return withTelemetry(cell, async (request: StreamRequest): Promise<Streamed> => {
    try {
      const frames = open(request);
      return {
        statusCode: 200,
        headers: headers('text/event-stream'),
        body: rest(await frames.next(), frames),
      };
    } catch (error) {
      const refusal = refusalFor(cell, error);
      const { code, message } = refusal;
      const body = [JSON.stringify({ error: { code, message } })];
      return {
        statusCode: STATUS[code],
        headers: { ...headers('application/json'), ...retryAfterOf(refusal) },
        body,
      };
    }
  });
}

/** Nothing, off Lambda. */
export function streamingOnLambda(create: (cell: Cell) => StreamHandler): unknown {
  const handler = onLambda(create);
  return globalThis.awslambda?.streamifyResponse?.(async (event: APIGatewayProxyEventV2, stream, context) => {
    // Lambda does not say when a client has left.
    const { body, ...prelude } = await handler({ event, gone: new AbortController().signal }, context);
    await pipeline(body, awslambda.HttpResponseStream.from(stream, prelude));
  });
}
