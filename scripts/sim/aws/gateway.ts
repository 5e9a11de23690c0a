/** API Gateway and the way to it, as a client sees them. */

import type { APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2 } from 'aws-lambda';
import type * as z from 'zod';
import { httpEvent } from '../../../local/host/lambda-events.ts';
import { encodeRequest } from '../../../protocol/client/client.ts';
import { backoffMs } from '../../../protocol/core/backoff.ts';
import { ApiError, ErrorBody } from '../../../protocol/core/errors.ts';
import type { Route } from '../../../protocol/core/route.ts';
import { RUNNER_BACKOFF } from '../../../runner/core/retry.ts';
import { SECOND } from '../core/timeline.ts';
import type { World } from '../world/world.ts';
import type { Lambda } from './lambda.ts';

export interface Integration {
  prefix: string;
  lambda: Lambda<APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2>;
}

export interface Sender {
  name: string;
  token: string;
  /** Where it was last told that its tenant has moved. */
  movedTo?: Gateway;
}

/** How long the protocol's client waits for an answer. */
const TIMEOUT_MS = 35 * SECOND;

/** By URL. */
const gateways = new WeakMap<World, Map<string | undefined, Gateway>>();

export class Gateway {
  readonly url: string;
  readonly #world: World;
  readonly #integrations: Integration[];

  constructor(world: World, name: string, integrations: Integration[]) {
    this.url = `https://${name}.invalid`;
    gateways.set(world, (gateways.get(world) ?? new Map()).set(this.url, this));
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
    const { target, body: sent } = encodeRequest(route, input);
    const url = new URL(this.url + target);
    let elsewhere: Gateway | undefined;
    for (let failures = 0, hops = 0; ; failures++) {
      const sentAt = timeline.now;
      const gateway = elsewhere ?? sender.movedTo ?? this;
      const { statusCode = 503, body = '' } = (await gateway.exchange(sender, route.method, url, sent)) ?? {};
      trace.note(sender.name, `${route.method} ${url.pathname} ${statusCode}`);
      if (statusCode === 200) return { reply: route.reply.parse(JSON.parse(body)), sentAt };
      elsewhere = undefined;
      if (statusCode < 500) {
        const { code, message, url: named } = ErrorBody.parse(JSON.parse(body)).error;
        const next = gateways.get(this.#world)?.get(named);
        if (!next) throw new ApiError(code, message);
        if (code === 'moved') sender.movedTo = next;
        else elsewhere = next;
        // The protocol's client gives up on a circle, and its callers try again later.
        if (++hops % 8 > 0) continue;
      }
      await timeline.sleep(backoffMs(failures, RUNNER_BACKOFF, dice.fraction()));
    }
  }

  /** One request, sent once. Undefined when no answer comes. */
  async exchange(
    { name, token }: Sender,
    method: string,
    url: URL,
    body: string | undefined,
  ): Promise<APIGatewayProxyStructuredResultV2 | undefined> {
    const headers = { host: ['cell'], authorization: [`Bearer ${token}`] };
    const event = httpEvent({
      method,
      target: url.pathname + url.search,
      headers,
      body: Buffer.from(body ?? ''),
    });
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
