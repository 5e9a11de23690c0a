/** Publishes check runs to GitHub, and revokes the tokens of jobs that have ended. */

import { relayEnding } from '../cells/ci/checks/ended.ts';
import { publish } from '../cells/ci/checks/publish.ts';
import { revokeTokens } from '../cells/ci/github-token/revoke.ts';
import { handleOrPark } from '../cells/ci/intake/parked.ts';
import type { Cell } from '../cells/platform/cell.ts';
import { CheckMessage } from '../protocol/ci/checks.ts';
import { onLambda } from './adapters/lambda.ts';
import { type QueueHandler, queueHandler } from './adapters/queue.ts';

function idOf(message: CheckMessage): string {
  if (message.kind === 'check') return message.id;
  return message.kind === 'run-changed' ? message.run : message.job;
}

async function act(cell: Cell, message: CheckMessage, all: CheckMessage[]): Promise<void> {
  const about = { tenant: message.tenant, id: idOf(message) };
  if (message.kind === 'revoke') return revokeTokens(cell, about);
  await relayEnding(cell, all);
  const [broken] = all.flatMap((each) => (each.kind === 'check' && each.broken) || []);
  return publish(cell, about, { broken, again: all.some((each) => each.kind !== 'revoke' && each.again) });
}

export function create(cell: Cell): QueueHandler {
  return queueHandler(cell, {
    queue: 'checks',
    schema: CheckMessage,
    subject: (message) => `${message.kind === 'revoke'} ${message.tenant} ${idOf(message)}`,
    handle: (message, all) => handleOrPark(cell, 'checks', all, (here) => act(cell, message, here)),
  });
}

export const handler = onLambda(create);
