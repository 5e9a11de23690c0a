import type { Dispatcher } from 'undici';
import type { Outcome } from '../../protocol/ci/runner.ts';
import { Client, type Send, type SendOptions } from '../../protocol/client/client.ts';
import { ApiError, messageOf } from '../../protocol/core/errors.ts';
import type { Environment } from './execution.ts';

export type AgentEvent =
  /** The cell accepted the token, or a job is over: the runner is waiting for work. */
  | { type: 'idle' }
  | { type: 'started'; job: string; name: string; attempt: number }
  | { type: 'completed'; job: string; name: string; outcome: Outcome }
  /** The job was stopped without a result. The cell decides what becomes of it. */
  | { type: 'abandoned'; job: string; name: string; reason: string }
  | { type: 'refused'; reason: string }
  | { type: 'retrying'; reason: string; waitMs: number };

/** What the loop needs to talk to its cell, and to whoever started it. */
export interface Connection {
  client: Client;
  /** For signed requests, which go to SQS and S3 and carry no token of ours. */
  fetch: Send;
  emit(event: AgentEvent): void;
  onRetry(error: ApiError, waitMs: number): void;
}

export async function connect(
  { url, token, env, ...given }: { url: string; token: string; env: Environment; fetch?: Send },
  emit: (event: AgentEvent) => void,
): Promise<Connection> {
  const send = given.fetch ?? (await fetchThroughProxy(env));
  return {
    client: new Client({ url, token, fetch: send }),
    fetch: send,
    emit,
    onRetry: (error, waitMs) => emit({ type: 'retrying', reason: error.message, waitMs }),
  };
}

/** Sends a signed request. Any failure is worth a fresh signature, so all count as `unavailable`. */
export async function fetchSigned(connection: Connection, url: string, init: SendOptions): Promise<Buffer> {
  try {
    const response = await connection.fetch(url, { ...init, redirect: 'error' });
    const body = Buffer.from(await response.arrayBuffer());
    if (response.ok) return body;
    throw new Error(`it answered ${response.status}`);
  } catch (cause) {
    throw new ApiError('unavailable', `cannot use ${new URL(url).origin}: ${messageOf(cause)}`, { cause });
  }
}

async function fetchThroughProxy(env: Environment): Promise<Send> {
  const dispatcher = await proxyDispatcher(env);
  if (!dispatcher) return fetch;
  const options: object = { dispatcher };
  return (input, init) => fetch(input, { ...init, ...options });
}

/** Nothing where the environment names no proxy. */
export async function proxyDispatcher(env: Environment): Promise<Dispatcher | undefined> {
  const settings = proxySettings(env);
  if (!settings) return undefined;
  const { EnvHttpProxyAgent } = await import('./proxy-agent.ts');
  return new EnvHttpProxyAgent(settings);
}

export function proxySettings(
  env: Environment,
): Record<'httpProxy' | 'httpsProxy' | 'noProxy', string> | undefined {
  const httpProxy = env.http_proxy ?? env.HTTP_PROXY ?? '';
  const httpsProxy = env.https_proxy ?? env.HTTPS_PROXY ?? '';
  const noProxy = env.no_proxy ?? env.NO_PROXY ?? '';
  if ((!httpProxy && !httpsProxy) || noProxy === '*') return undefined;
  // A proxy's loopback is not ours, so a local cell is always reached directly.
  return { httpProxy, httpsProxy, noProxy: `localhost,.localhost,127.0.0.1,[::1],${noProxy}` };
}
