import { destinationOf } from '../../protocol/ci/edge.ts';
import type { HttpHandler } from './http.ts';

/** Clients know the API's own address, so a link that one of them makes is sent on to the dashboard. */
export function sendingPagesTo(dashboardUrl: string | undefined, handler: HttpHandler): HttpHandler {
  return async (event, context) => {
    const { rawPath, rawQueryString, requestContext } = event;
    if (!dashboardUrl || requestContext.http.method !== 'GET' || destinationOf(rawPath) !== 'page') {
      return handler(event, context);
    }
    const location = `${dashboardUrl}/${rawPath.slice(1)}${rawQueryString && `?${rawQueryString}`}`;
    return { statusCode: 302, headers: { location, 'cache-control': 'no-store' } };
  };
}
