/** API Gateway and the way to it, as a client sees them. */
import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import type * as z from 'zod';
import { ApiError, ErrorBody } from '../../../protocol/errors.ts';
import { hasBody, type Route } from '../../../protocol/route.ts';
import { SECOND } from '../timeline.ts';
import type { World } from '../world.ts';
import type { Lambda } from './lambda.ts';

export interface Integration {
  prefix: string;
  lambda: Lambda<APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2>;
}

export interface Sender {
  name: string;
  token: string;
}

/** How long the protocol's client waits for an answer. */
const TIMEOUT_MS = 35 * SECOND;

export class Gateway {
  readonly #world: World;
  readonly #integrations: Integration[];

  constructor(world: World, integrations: Integration[]) {
    this.#world = world;
    this.#integrations = integrations.toSorted((a, b) => b.prefix.length - a.prefix.length);
  }

  /** Sends the request until the cell has answered or refused it. `sentAt` is when the last try left. */
  async call<R extends Route>(
    sender: Sender,
    route: R,
    input: z.input<R['input']>,
  ): Promise<{ reply: z.output<R['reply']>; sentAt: number }>;
  async call(sender: Sender, route: Route, input: Record<string, unknown>): Promise<object> {
    const { dice, timeline, trace } = this.#world;
    const event = eventFor(route, input, sender.token);
    for (let failures = 0; ; failures++) {
      const sentAt = timeline.now;
      const { statusCode = 503, body = '' } = (await this.#exchange(sender, event)) ?? {};
      trace.note(sender.name, `${route.method} ${event.rawPath} ${statusCode}`);
      if (statusCode === 200) return { reply: route.reply.parse(JSON.parse(body)), sentAt };
      if (statusCode < 500) {
        const { code, message } = ErrorBody.parse(JSON.parse(body)).error;
        throw new ApiError(code, message);
      }
      await timeline.sleep(Math.min(15 * SECOND, 200 * 2 ** failures) * (0.25 + 0.75 * dice.fraction()));
    }
  }

  async #exchange(
    { name, token }: Sender,
    event: APIGatewayProxyEventV2,
  ): Promise<APIGatewayProxyStructuredResultV2 | undefined> {
    const { dice, faults, timeline } = this.#world;
    const deliver = async (delayMs: number) => {
      await timeline.sleep(delayMs);
      return this.#integrations
        .find(({ prefix }) => event.rawPath.startsWith(prefix))
        ?.lambda.invoke(event, token);
    };
    const late = faults.strikes('late-http-request', name);
    const answer = deliver(late ? faults.lasting(dice.spread(200, 90 * SECOND)) : dice.between(2, 30));
    if (!late && !faults.strikes('lost-http-reply', name)) return answer;
    await timeline.sleep(faults.lasting(dice.chance(0.3) ? TIMEOUT_MS : dice.spread(20, 2 * SECOND)));
    return undefined;
  }
}

function eventFor(route: Route, input: Record<string, unknown>, token: string): APIGatewayProxyEventV2 {
  const rest = new Map(Object.entries(input));
  const path = route.path.replace(/:(\w+)/g, (_, name: string) => {
    rest.delete(name);
    return String(input[name]);
  });
  const query = Object.fromEntries([...rest].map(([name, value]) => [name, String(value)]));
  return {
    version: '2.0',
    routeKey: '$default',
    rawPath: path,
    rawQueryString: '',
    headers: { authorization: `Bearer ${token}` },
    ...(hasBody(route)
      ? { body: JSON.stringify(Object.fromEntries(rest)) }
      : { queryStringParameters: query }),
    isBase64Encoded: false,
    requestContext: {
      ...{ accountId: '', apiId: '', domainName: 'cell', domainPrefix: '', requestId: '' },
      ...{ routeKey: '$default', stage: '$default', time: '', timeEpoch: 0 },
      http: { method: route.method, path, protocol: 'HTTP/1.1', sourceIp: '', userAgent: '' },
    },
  };
}
