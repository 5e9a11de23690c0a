import { RelayMessage } from '../protocol/ci/github-messages.ts';
import { eachMinute } from '../router/github/reconcile.ts';
import { recover } from '../router/github/recover.ts';
import { Relay } from '../router/github/relay.ts';
import type { Router } from '../router/router.ts';
import { onRouterLambda, routerQueueHandler } from './adapters/connect-router.ts';
import type { QueueHandler } from './adapters/queue.ts';

export function create(router: Router): QueueHandler {
  const relay = new Relay(router);
  return routerQueueHandler(router, RelayMessage, (message) => {
    switch (message.kind) {
      case 'minute':
        return eachMinute(router);
      case 'delivery':
        return relay.handle(message);
      case 'missed':
        return recover(router, message, message.tries);
    }
  });
}

export const handler = onRouterLambda(create);
