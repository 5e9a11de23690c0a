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

/** "Validation Failed" says nothing without its `errors`. */
const Refusal = z
  .object({
    message: z.string(),
    errors: z
      .array(z.object({ field: z.string().optional(), code: z.string(), message: z.string().optional() }))
      .catch([]),
  })
  .transform(({ message, errors }) => {
    const problems = errors.map(({ field, code, message = code }) =>
      field && code !== 'custom' ? `${field}: ${message}` : message,
    );
    return problems.length > 0 ? problems.join('\n') : message;
  });

interface GitRoute {
  method: Route['method'] | 'PATCH';
  path: `/${string}`;
}

export interface GitApi {
  fullName: string;
  /** `path` follows the repository's own address. */
  call<T>(route: GitRoute, input: Record<string, unknown>, reply: z.ZodType<T>): Promise<T>;
}

export async function gitApiOf(options: ServerOptions, name: string): Promise<GitApi> {
  const { url, full_name: fullName } = await ask(options, getRepository, pathOf(options, name));
  return { fullName, call: (route, input, reply) => callGitService(options, url, route, input, reply) };
}

/** The route's path follows `url`. A refusal has the reply's body as its `cause`. */
export async function callGitService<T>(
  options: ServerOptions,
  url: string,
  route: GitRoute,
  input: Record<string, unknown>,
  reply: z.ZodType<T>,
): Promise<T> {
  return reply.parse(await jsonOf(await fetchGitService(options, url, route, input)));
}

/** The same, for a reply of another media type. */
export async function fetchGitService(
  options: ServerOptions,
  url: string,
  { method, path }: GitRoute,
  input: Record<string, unknown>,
  accept = 'application/json',
): Promise<Response> {
  const { token } = serverOf(options, 'tenant');
  if (!keepsTokensPrivate(new URL(url))) throw new BadInput(`${url} would carry the token unencrypted`);
  // As at GitHub, every method but GET takes a body.
  const { target, body } = encodeRequest({ method: method === 'GET' ? method : 'POST', path }, input);
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json', accept };
  const response = await fetch(url + target, { method, headers, body, redirect: 'error' }).catch(
    (cause: unknown) => {
      throw new ApiError('unavailable', `cannot reach ${url}: ${messageOf(cause)}`, { cause });
    },
  );
  if (response.ok) return response;
  const json = await jsonOf(response);
  const message = Refusal.safeParse(json).data ?? `${url} answered ${response.status}`;
  throw new ApiError(response.status >= 500 ? 'unavailable' : 'invalid', message, { cause: json });
}

function jsonOf(response: Response): Promise<unknown> {
  return response.json().catch(() => undefined);
}
