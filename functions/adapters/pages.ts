import { destinationOf } from '../../protocol/ci/edge.ts';
import type { HttpHandler } from './http.ts';

const NO_DASHBOARD =
  'This deployment has no dashboard, since its option cloudFront is off. Use the command line, with a token.\n';

/** Clients know the API's own address, so a link that one of them makes is sent on to the dashboard. */
export function sendingPagesTo(dashboardUrl: string | undefined, handler: HttpHandler): HttpHandler {
  return async (event, context) => {
    const { rawPath, rawQueryString, requestContext } = event;
    if (requestContext.http.method !== 'GET' || destinationOf(rawPath) !== 'page')
      return handler(event, context);
    if (!dashboardUrl)
      return { statusCode: 404, headers: { 'content-type': 'text/plain' }, body: NO_DASHBOARD };
    const location = `${dashboardUrl}/${rawPath.slice(1)}${rawQueryString && `?${rawQueryString}`}`;
    return { statusCode: 302, headers: { location, 'cache-control': 'no-store' } };
  };
}
