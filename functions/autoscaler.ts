import { autoscale } from '../cells/ci/fleet/autoscaler.ts';
import { bookInTable } from '../cells/ci/fleet/launch-rate.ts';
import { declarePools } from '../cells/ci/fleet/pool-admin.ts';
import { connectProviders } from '../cells/ci/fleet/providers/connect.ts';
import { audit } from '../cells/ci/fleet/reaper.ts';
import type { Cell } from '../cells/platform/cell.ts';
import { FleetMessage } from '../protocol/ci/messages.ts';
import { CLIENT_OPTIONS } from './adapters/connect.ts';
import { onLambda } from './adapters/lambda.ts';
import { type QueueHandler, queueHandler } from './adapters/queue.ts';

export function create(cell: Cell): QueueHandler {
  let connected: Promise<Cell> | undefined;
  const connect = async (): Promise<Cell> => ({
    ...cell,
    providers: { ...(await connectProviders(cell, CLIENT_OPTIONS, bookInTable(cell))), ...cell.providers },
  });
  return queueHandler(cell, {
    queue: 'fleet',
    schema: FleetMessage,
    subject: (message) => JSON.stringify(message),
    async handle(message) {
      if (message.kind === 'declared') return declarePools(cell, message.pools);
      connected ??= connect();
      await (message.kind === 'look' ? autoscale : audit)(await connected, message.pool);
    },
  });
}

export const handler = onLambda(create);
