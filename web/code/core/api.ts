/** Calls the git service, which the edge serves on this origin, with the session's rights. */
import {
  queryOptions,
  type UseMutationResult,
  type UseQueryResult,
  useMutation,
  useQuery,
} from '@tanstack/react-query';
import * as z from 'zod';
import { ApiError, type ErrorCode } from '../../../protocol/core/errors.ts';
import { API_PATH } from '../../../protocol/git/addresses.ts';
import type { BrowserRoute } from '../../../protocol/git/browse.ts';
import { listHostedRepositories } from '../../../protocol/git/repository-routes.ts';
import { noticeEndedSession, queries } from '../../api/queries.ts';
import { client, sessionKey } from '../../api/session.ts';
import { encoded } from './addresses.ts';
import { useRepository } from './repository.ts';

export type Reply<R extends BrowserRoute> = z.output<R['reply']>;
export type Input<R extends BrowserRoute> = z.input<R['input']> & { page?: number; per_page?: number };

const Refusal = z.object({
  message: z.string(),
  errors: z.array(z.object({ message: z.string().optional() })).catch([]),
});

const CODES: Record<number, ErrorCode> = {
  400: 'invalid',
  403: 'forbidden',
  404: 'not-found',
  405: 'conflict',
  409: 'conflict',
  413: 'too-large',
  422: 'invalid',
  429: 'rate-limited',
};

async function refusalOf(response: Response): Promise<ApiError> {
  if (response.status === 401) {
    // After a move the request is relayed to a cell that does not know this session. Only this cell can say which it is.
    await client().call(listHostedRepositories, { limit: 1 });
    return new ApiError('unavailable', 'the repositories are moving to another cell');
  }
  const body: unknown = await response.json().catch(() => undefined);
  const said = Refusal.safeParse(body).data;
  // Beside its reasons, the message is only "Validation Failed".
  const reasons = said?.errors.flatMap(({ message }) => message ?? []).join('; ');
  const message = reasons || said?.message || `the git service answered ${response.status}`;
  return new ApiError(CODES[response.status] ?? 'unavailable', message, { cause: body });
}

interface Sending {
  method?: BrowserRoute['method'];
  body?: object;
  accept?: string;
  signal?: AbortSignal;
}

/** `target` follows the repository's address in the API, or with no repository the API's own. */
export async function request(
  repository: string | undefined,
  target: string,
  { method, body, accept = 'application/json', signal }: Sending,
): Promise<Response> {
  const response = await fetch(`${API_PATH}${repository ? `/repos/${repository}` : ''}${target}`, {
    method,
    headers: { accept, authorization: `Bearer ${sessionKey()}` },
    body: body && new Blob([JSON.stringify(body)], { type: 'application/json' }),
    redirect: 'error',
    // Nothing of a private repository stays on the disk after signing out.
    cache: 'no-store',
    signal,
  }).catch((cause: unknown) => {
    signal?.throwIfAborted();
    throw new ApiError('unavailable', `cannot reach ${location.origin}`, { cause });
  });
  if (!response.ok) throw await refusalOf(response);
  return response;
}

export async function call<R extends BrowserRoute>(
  repository: string | undefined,
  route: R,
  input: Input<R>,
  signal?: AbortSignal,
): Promise<Reply<R>>;
export async function call(
  repository: string | undefined,
  { method, path: pattern, reply }: BrowserRoute,
  input: object,
  signal?: AbortSignal,
): Promise<unknown> {
  const given = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const path = pattern.replace(/\/:(\w+)([*+]?)/g, (_, name: string, hasSlashes: string) => {
    const value = String(given.get(name) ?? '');
    given.delete(name);
    return value && `/${hasSlashes ? encoded(value) : encodeURIComponent(value.toWellFormed())}`;
  });
  const query = new URLSearchParams([...given].map(([name, value]) => [name, String(value)]));
  const response = await (method
    ? request(repository, path, { method, body: Object.fromEntries(given), signal })
    : request(repository, `${path}?${query}`, { signal }));
  return reply.parse(response.status === 204 ? undefined : await response.json());
}

interface Options<R extends BrowserRoute> {
  /** How long to wait before asking again, or false for never. */
  every?: (reply: Reply<R> | undefined) => number | false;
  enabled?: boolean;
  /** Show the last answer until the one to a new input has come. */
  keepsLast?: boolean;
}

/** With no repository, the route's path follows the API's own address. */
export function readOf<R extends BrowserRoute>(
  repository: { id: number; full_name: string } | undefined,
  route: R,
  input: Input<R>,
  { every, enabled, keepsLast }: Options<R> = {},
) {
  return queryOptions<Reply<R>>({
    queryKey: [route.path, repository?.id, input],
    queryFn: ({ signal }) => call(repository?.full_name, route, input, signal),
    refetchInterval: ({ state }) => every?.(state.data) ?? false,
    placeholderData: (last) => (keepsLast ? last : undefined),
    enabled,
  });
}

export function useRead<R extends BrowserRoute>(
  route: R,
  input: Input<R>,
  options?: Options<R>,
): UseQueryResult<Reply<R>> {
  return useQuery(readOf(useRepository(), route, input, options));
}

/**
 * It stays pending until whatever is on show has been read again, so a page never offers what has just been done.
 * A refusal is often about something that has changed, so that is read again too.
 */
export function useWrite<R extends BrowserRoute>(route: R): UseMutationResult<Reply<R>, Error, Input<R>> {
  const { full_name } = useRepository();
  return useMutation<Reply<R>, Error, Input<R>>({
    mutationFn: (input) => call(full_name, route, input),
    onError: noticeEndedSession,
    onSettled: () => queries.invalidateQueries(),
  });
}
