/**
 * The one place that connects to a tenant's URL. The socket is given only addresses that have passed the
 * guard, so a name that changes between check and connection gains nothing. A redirect is just an answer.
 */

import { Resolver } from 'node:dns/promises';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { isIP, type LookupFunction } from 'node:net';
import { messageOf } from '../../protocol/core/errors.ts';
import type { HookSettings } from '../platform/config/webhooks.ts';
import { AddressBlocked, knownAddresses, permitted } from './addresses.ts';

export const RESPONSE_BYTES = 1024;

export interface HookRequest {
  url: string;
  headers: Record<string, string>;
  body: string;
}

export type Outcome =
  | { kind: 'answered'; status: number; response: string; retryAfter?: string }
  | { kind: 'unreachable'; error: string }
  /** It was not sent, and never could be. */
  | { kind: 'unsendable'; error: string };

/** Keeps its connections open until it is disposed of. */
export interface Poster extends Disposable {
  post(hookRequest: HookRequest): Promise<Outcome>;
}

type Resolve = (hostname: string) => Promise<string[]>;

/** Not the system's resolver, whose few threads one tenant's silent name server would hold for the next tenant. */
async function resolveByDns(hostname: string): Promise<string[]> {
  const known = knownAddresses(hostname);
  if (known) return known;
  const resolver = new Resolver({ timeout: 1500, tries: 2 });
  const answers = await Promise.allSettled([resolver.resolve4(hostname), resolver.resolve6(hostname)]);
  const addresses = answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
  if (addresses.length === 0) throw new Error(`the name ${hostname} could not be resolved`);
  return addresses;
}

export function openPoster(
  { allow, timeoutMs }: Pick<HookSettings, 'allow' | 'timeoutMs'>,
  resolve: Resolve = resolveByDns,
): Poster {
  const lookup: LookupFunction = (hostname, _, done) => {
    resolve(hostname)
      .then((addresses) => permitted(hostname, addresses, allow))
      .then(
        (addresses) =>
          done(
            null,
            addresses.map((address) => ({ address, family: isIP(address) })),
          ),
        (error: Error) => done(error, []),
      );
  };
  // With `autoSelectFamily`, the look-up is asked for all addresses, and each is tried.
  const options = { keepAlive: true, lookup, autoSelectFamily: true };
  const agents = { http: new http.Agent(options), https: new https.Agent(options) };

  async function post({ url: text, headers, body }: HookRequest): Promise<Outcome> {
    const url = new URL(text);
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      // Node looks up no host that is an address already.
      const literal = url.hostname.replace(/^\[|\]$/g, '');
      if (isIP(literal)) permitted(url.hostname, [literal], allow);
      const [client, agent] = url.protocol === 'https:' ? [https, agents.https] : [http, agents.http];
      const answer = await new Promise<IncomingMessage>((answered, failed) => {
        client
          .request(url, { method: 'POST', headers, agent, signal }, answered)
          .on('error', failed)
          .on('close', () => failed(new Error('the connection was closed with no answer')))
          .end(body);
      });
      const {
        statusCode: status = 0,
        headers: { 'retry-after': retryAfter },
      } = answer;
      return { kind: 'answered', status, retryAfter, response: await startOf(answer) };
    } catch (error) {
      if (error instanceof AddressBlocked) return { kind: 'unsendable', error: error.message };
      return {
        kind: 'unreachable',
        error: signal.aborted ? `no answer in ${timeoutMs / 1000} s` : inWords(error),
      };
    }
  }

  return {
    post,
    [Symbol.dispose]() {
      for (const agent of Object.values(agents)) agent.destroy();
    },
  };
}

/** Leaving the loop closes the connection, so a long answer is not read to its end. */
async function startOf(answer: AsyncIterable<Buffer>): Promise<string> {
  let bytes = Buffer.alloc(0);
  try {
    for await (const chunk of answer) {
      bytes = Buffer.concat([bytes, chunk]);
      if (bytes.length >= RESPONSE_BYTES) break;
    }
  } catch {
    // The status has said what became of the delivery, however the rest breaks off.
  }
  return bytes.toString('utf8', 0, RESPONSE_BYTES);
}

function inWords(error: unknown): string {
  if (error instanceof AggregateError) return inWords(error.errors[0]);
  // What Node adds after a semicolon is advice for whoever runs it, which a tenant does not.
  return messageOf(error).replace(/;.*/s, '').slice(0, 200);
}
