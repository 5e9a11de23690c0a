import { MoverMessage } from '../protocol/admin/router.ts';
import { handleMessage } from '../router/mover.ts';
import type { Router } from '../router/router.ts';
import { onRouterLambda, routerQueueHandler } from './adapters/connect-router.ts';
import type { QueueHandler } from './adapters/queue.ts';

export function create(router: Router): QueueHandler {
  return routerQueueHandler(router, MoverMessage, (message) => handleMessage(router, message));
}

export const handler = onRouterLambda(create);
