/** From an API Gateway event to a route's caller and input, and from its result or refusal to a reply. */

import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import { addRoute, createRouter, findRoute } from 'rou3';
import * as z from 'zod';
import { audited } from '../../cells/audit/log.ts';
import type { Cell } from '../../cells/cell.ts';
import { guardAdmin, guardTenant } from '../../cells/moves/guard.ts';
import { TableUnavailable } from '../../cells/store/errors.ts';
import { authorize, type Callers } from '../../cells/tenants/authorize.ts';
import { ApiError, messageOf, STATUS } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { type Access, hasBody, type Route } from '../../protocol/route.ts';
import { sum } from '../../protocol/sum.ts';
import { Cacheable } from './cacheable.ts';
import { WithCookie, withItsCookie } from './cookies.ts';
import { type Handler, withTelemetry } from './lambda.ts';

export type HttpHandler = Handler<APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2>;

interface Call<A extends Access> {
  cell: Cell;
  caller: Callers[A];
  /** The address at which the caller reached the cell. */
  origin: string;
}

/** `Place` is a cell, or the router. */
export interface Endpoint<Place = Cell> {
  route: Route;
  answer(place: Place, event: APIGatewayProxyEventV2, params: Record<string, string>): Promise<unknown>;
}

/** Where the reply is `{}`, the handler returns nothing. */
export type Answer<Reply> = [Reply] extends [Record<string, never>] ? unknown : Reply;

export function endpoint<A extends Access, Input extends z.ZodObject, Reply extends z.ZodType>(
  route: Route<A, Input, Reply>,
  handle: (input: z.output<Input>, call: Call<A>) => Promise<Answer<z.input<Reply>>>,
): Endpoint {
  return {
    route,
    answer(cell, event, params) {
      const token = tokenOf(event);
      return guardTenant(cell, token, route, async () => {
        const caller = await authorize(cell, token, route);
        const input = inputOf(route, event, params);
        const serve = () => handle(input, { cell, caller, origin: originOf(event) });
        const byAdmin = caller && 'actor' in caller && caller.actor === 'admin';
        const act = byAdmin ? () => guardAdmin(cell, route, input, serve) : serve;
        return (await audited(cell, { route, caller, input }, act)) ?? {};
      });
    },
  };
}

export function originOf({ headers, requestContext }: APIGatewayProxyEventV2): string {
  return `${headers['x-forwarded-proto'] ?? 'https'}://${requestContext.domainName}`;
}

export function tokenOf(event: Pick<APIGatewayProxyEventV2, 'headers' | 'cookies'>): string {
  return withItsCookie(/^bearer +(\S+)$/i.exec(event.headers.authorization ?? '')?.[1] ?? '', event);
}

export function givenTo(route: Pick<Route, 'method'>, event: APIGatewayProxyEventV2): object | undefined {
  return hasBody(route) ? bodyOf(event) : event.queryStringParameters;
}

export function inputOf<Input extends z.ZodObject>(
  route: { method: Route['method']; input: Input },
  event: APIGatewayProxyEventV2,
  params: Record<string, string>,
): z.output<Input> {
  const input = route.input.safeParse({ ...givenTo(route, event), ...params });
  if (!input.success) throw new ApiError('invalid', z.prettifyError(input.error).slice(0, 2000));
  return input.data;
}

/** `otherwise` answers the requests that match no endpoint. */
export function httpHandler<Place extends Pick<Cell, 'log' | 'metrics'>>(
  place: Place,
  endpoints: Endpoint<Place>[],
  otherwise?: (place: Place, event: APIGatewayProxyEventV2) => Promise<unknown>,
): HttpHandler {
  const router = createRouter<Endpoint<Place>>();
  for (const each of endpoints) addRoute(router, each.route.method, each.route.path, each);

  const answer = (event: APIGatewayProxyEventV2): Promise<unknown> => {
    const { method } = event.requestContext.http;
    const found = findRoute(router, method, event.rawPath);
    if (found) return found.data.answer(place, event, decoded(found.params));
    if (otherwise) return otherwise(place, event);
    throw new ApiError('not-found', `there is no route ${method} ${event.rawPath.slice(0, 300)}`);
  };

  return withTelemetry(place, async (event: APIGatewayProxyEventV2) => {
    try {
      return reply(200, await answer(event));
    } catch (error) {
      const { code, message, url, fields } = refusalFor(place, error);
      return reply(STATUS[code], { error: { code, message, url, fields } });
    }
  });
}

function decoded(params: Record<string, string> = {}): Record<string, string> {
  try {
    return Object.fromEntries(Object.entries(params).map(([name, text]) => [name, decodeURIComponent(text)]));
  } catch {
    throw new ApiError('invalid', 'the path is malformed');
  }
}

function reply(statusCode: number, body: unknown): APIGatewayProxyStructuredResultV2 {
  const headers = {
    'content-type': 'application/json',
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
  };
  if (body instanceof Cacheable) {
    return {
      statusCode,
      headers: { ...headers, 'cache-control': body.cacheControl },
      body: JSON.stringify(body.body),
    };
  }
  if (!(body instanceof WithCookie)) return { statusCode, headers, body: JSON.stringify(body) };
  return { statusCode, headers, cookies: [body.cookie], body: JSON.stringify(body.body) };
}

export function refusalFor({ log }: Pick<Cell, 'log'>, error: unknown): ApiError {
  if (error instanceof ApiError) return error;
  log.error('request failed', { error });
  if (error instanceof TableUnavailable) return new ApiError('unavailable', `${error.message}. Try again.`);
  return new ApiError('internal', "the cell failed on this request: its function's log says why");
}

function bodyOf({ body = '', isBase64Encoded }: APIGatewayProxyEventV2): object {
  const bytes = Buffer.from(body, isBase64Encoded ? 'base64' : 'utf8');
  if (bytes.length > LIMITS.requestBytes) {
    throw new ApiError('too-large', `a request may take ${LIMITS.requestBytes} bytes, not ${bytes.length}`);
  }
  let json: unknown;
  try {
    json = JSON.parse(new TextDecoder().decode(bytes) || '{}');
  } catch (error) {
    throw new ApiError('invalid', `the body is not JSON: ${messageOf(error)}`);
  }
  if (typeof json !== 'object' || json === null || Array.isArray(json)) {
    throw new ApiError('invalid', 'the body must be a JSON object');
  }
  if (valuesIn(json, 0) > LIMITS.jsonValues) {
    throw new ApiError('too-large', `the body has more than ${LIMITS.jsonValues} values`);
  }
  return json;
}

/** Refuses what is nested too deep to count. */
function valuesIn(value: unknown, depth: number): number {
  if (typeof value !== 'object' || value === null) return 1;
  if (depth === LIMITS.jsonDepth) {
    throw new ApiError('too-large', `the body is nested more than ${LIMITS.jsonDepth} deep`);
  }
  return 1 + sum(Object.values(value), (inner) => valuesIn(inner, depth + 1));
}
