/** Calls the git service, whose API and errors have GitHub's shapes. */
import * as z from 'zod';
import { encodeRequest } from '../../protocol/client/client.ts';
import { keepsTokensPrivate } from '../../protocol/core/cells.ts';
import { ApiError, messageOf } from '../../protocol/core/errors.ts';
import type { Route } from '../../protocol/core/route.ts';
import { getRepository } from '../../protocol/git/repository-routes.ts';
import { BadInput } from '../core/bad-input.ts';
import { pathOf } from './hosted-names.ts';
import { ask } from './request.ts';
import { type ServerOptions, serverOf } from './server.ts';

const Refusal = z.object({ message: z.string() });

export interface GitApi {
  fullName: string;
  /** `path` follows the repository's own address. */
  call<T>(
    route: Pick<Route, 'method' | 'path'>,
    input: Record<string, unknown>,
    reply: z.ZodType<T>,
  ): Promise<T>;
}

export async function gitApiOf(options: ServerOptions, name: string): Promise<GitApi> {
  const { url, full_name: fullName } = await ask(options, getRepository, pathOf(options, name));
  return { fullName, call: (route, input, reply) => callGitService(options, url, route, input, reply) };
}

/** The route's path follows `url`. A refusal has the reply's body as its `cause`. */
export async function callGitService<T>(
  options: ServerOptions,
  url: string,
  route: Pick<Route, 'method' | 'path'>,
  input: Record<string, unknown>,
  reply: z.ZodType<T>,
): Promise<T> {
  const { token } = serverOf(options, 'tenant');
  if (!keepsTokensPrivate(new URL(url))) throw new BadInput(`${url} would carry the token unencrypted`);
  const { target, body } = encodeRequest(route, input);
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const response = await fetch(url + target, {
    method: route.method,
    headers,
    body,
    redirect: 'error',
  }).catch((cause: unknown) => {
    throw new ApiError('unavailable', `cannot reach ${url}: ${messageOf(cause)}`, { cause });
  });
  const json: unknown = await response.json().catch(() => undefined);
  if (response.ok) return reply.parse(json);
  const message = Refusal.safeParse(json).data?.message ?? `${url} answered ${response.status}`;
  throw new ApiError(response.status >= 500 ? 'unavailable' : 'invalid', message, { cause: json });
}
