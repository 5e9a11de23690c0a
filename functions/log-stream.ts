/** Each viewer of a stream holds an instance. It is a function of its own, so that they can starve nobody else. */

import { streamLog } from '../cells/ci/logs/stream.ts';
import type { Cell } from '../cells/platform/cell.ts';
import { LOG_STREAM } from '../protocol/ci/logs.ts';
import { inputOf } from './adapters/request.ts';
import { type StreamHandler, streamHandler, streamingOnLambda } from './adapters/stream.ts';

export function create(cell: Cell): StreamHandler {
  return streamHandler(cell, ({ event, gone }) => {
    const after = event.headers['last-event-id'];
    return streamLog(cell, inputOf(LOG_STREAM, event, after ? { after } : {}), gone);
  });
}

export const handler = streamingOnLambda(create);
