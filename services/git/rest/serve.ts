/** GitHub's REST API for hosted repositories. docs/rest-api.md lists what it serves. */
import type { IncomingMessage, ServerResponse } from 'node:http';
import { addRoute, createRouter, findRoute } from 'rou3';
import { limitToken } from '../../../cells/access/call-limits.ts';
import { identifyGitCaller } from '../../../cells/access/git-access.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import type { GitContext } from '../core/context.ts';
import { credentialOf } from '../core/credentials.ts';
import { notFound, RestError, replyFor } from './core/errors.ts';
import { decoded } from './core/input.ts';
import { mediaOf, type Reply, send } from './core/replies.ts';
import type { RestRoute } from './core/route.ts';
import { ROUTES } from './routes.ts';

const router = createRouter<RestRoute>();
for (const route of ROUTES) addRoute(router, route.method, route.path, route);

const IN_API = /^\/api\/(v3|uploads)([/?]|$)/;

/** The path is taken as it was sent: resolving `..` in a file's path would lead to another route. */
function match({ method = '', url = '' }: IncomingMessage) {
  const [path = ''] = url.split('?', 1);
  const found = findRoute(router, method === 'HEAD' ? 'GET' : method, path);
  // The dashboard's origin passes the API on, and must not serve the raw files of a repository named api/v3.
  if (found && IN_API.test(path) && !IN_API.test(found.data.path)) return undefined;
  return found && { ...found, path, query: new URLSearchParams(url.slice(path.length)) };
}

/** Also for the downloads that lie outside `/api`. */
export function isRestRequest(request: IncomingMessage): boolean {
  return IN_API.test(request.url ?? '') || match(request) !== undefined;
}

async function answer(
  context: GitContext,
  http: IncomingMessage,
  held: AsyncDisposableStack,
): Promise<Reply> {
  const { data: route, path, params, query } = match(http) ?? notFound();
  const credential = credentialOf(http);
  if (credential.kind === 'token') await limitToken(context.cell, credential.token, { access: 'read' });
  const caller = await identifyGitCaller(context.cell, credential).catch((error: unknown) => {
    const isBad = error instanceof ApiError && error.code === 'unauthenticated';
    throw isBad ? new RestError(401, `Bad credentials: ${error.message}`) : error;
  });
  context.note({ caller: caller && `${caller.pusher.kind} ${caller.pusher.id}` });
  return route.answer({
    context,
    http,
    path,
    params: decoded(params),
    query,
    media: mediaOf(http),
    caller,
    held,
  });
}

export async function serveRest(
  context: GitContext,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  await using held = new AsyncDisposableStack();
  const reply = await answer(context, request, held).catch((error: unknown) => replyFor(context, error));
  await send(request, response, reply);
  // A refusal may come before the body has been read, and some clients read no answer until they have sent it all.
  request.resume();
}
