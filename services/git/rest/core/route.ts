/** How a route is declared, and what is done before its handler: authorization, then the budget, then its input. */
import type { IncomingMessage } from 'node:http';
import * as z from 'zod';
import {
  authorizeGit,
  type GitAccess,
  type GitCaller,
  type GitNeed,
} from '../../../../cells/access/git-access.ts';
import { gitAddressesOf } from '../../../../cells/repositories/hosted/addresses.ts';
import { findHosted } from '../../../../cells/repositories/hosted/catalog.ts';
import { ApiError } from '../../../../protocol/core/errors.ts';
import { LIMITS } from '../../../../protocol/core/limits.ts';
import { TenantName } from '../../../../protocol/core/names.ts';
import { API_PATH } from '../../../../protocol/git/addresses.ts';
import { Links } from '../../../../protocol/git/links.ts';
import { fullNameOf } from '../../../../protocol/git/repositories.ts';
import { accountOf } from '../../core/budget.ts';
import type { GitContext } from '../../core/context.ts';
import type { Operation } from '../../core/operations.ts';
import { GitReader } from '../plumbing/reader.ts';
import { notFound, problemsOf, RestError, validationFailed } from './errors.ts';
import { bodyOf } from './input.ts';
import type { Media, Reply } from './replies.ts';
import { opens, signedLink } from './signed-links.ts';

const Method = z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE']);
type Method = z.infer<typeof Method>;

export interface Request {
  context: GitContext;
  http: IncomingMessage;
  /** As it was sent. */
  path: string;
  params: Record<string, string>;
  query: URLSearchParams;
  media: Media;
  caller: GitCaller | undefined;
  /** Disposed of once the reply has been sent. */
  held: AsyncDisposableStack;
}

export interface Call extends Request {
  /** The request's own, at its tenant's address. */
  url: URL;
}

export interface RepositoryCall extends Call, Pick<GitAccess, 'repository' | 'role'> {
  links: Links;
  /** The repository as it is now. */
  open(): Promise<GitReader>;
}

export interface RestRoute {
  method: Method;
  /** A pattern of `rou3`, from the origin. */
  path: string;
  answer(request: Request): Promise<Reply>;
}

interface Options<Input> {
  /** The path's parameters, the query and the body. Unknown fields are ignored, as on GitHub. */
  input: z.ZodType<Input>;
  /** What the budget takes it for. By default `api`. */
  operation?: Operation;
  /** The most bytes of JSON, or `stream` if the handler reads the body itself. */
  body?: number | 'stream';
  /** The field that a body which is a bare list stands for. */
  list?: string;
}

type Declared = `${Method} /${string}` | Method;

/** Each role on a repository, with the permission of a job that stands for it. */
export const reads = (scope: GitNeed['scope']): { need: GitNeed } => ({ need: { role: 'read', scope } });
export const writes = (scope: GitNeed['scope']): { need: GitNeed } => ({ need: { role: 'write', scope } });
export const ADMINISTERS: { need: GitNeed } = { need: { role: 'admin', scope: 'administration' } };

/** For a download whose address lies among a repository's pages, as on GitHub, where scripts expect it. */
export const BESIDE_PAGES = { ...reads('contents'), below: '/:owner/:repo' };

function placed(declared: Declared, below: string): Omit<RestRoute, 'answer'> {
  const [method, path = ''] = declared.split(' ');
  return { method: Method.parse(method), path: below + path };
}

async function inputOf<Input>(
  { context, http, params, query }: Request,
  { input, body, list }: Options<Input>,
): Promise<Input> {
  const given = body === 'stream' ? {} : await bodyOf(context, http, body ?? LIMITS.requestBytes, list);
  const parsed = input.safeParse(
    { ...Object.fromEntries(query), ...given, ...params },
    { reportInput: true },
  );
  return parsed.success ? parsed.data : validationFailed(...problemsOf(parsed.error));
}

function callOf(request: Request, tenant: string): Call {
  return { ...request, url: new URL(gitAddressesOf(request.context.cell, tenant).server + request.http.url) };
}

export function repositoryCall(request: Request, { repository, role }: GitAccess): RepositoryCall {
  const { cell, store, signal } = request.context;
  return {
    ...callOf(request, repository.tenant),
    repository,
    role,
    links: new Links(gitAddressesOf(cell, repository.tenant), repository, (url) =>
      signedLink(request.context, repository, url),
    ),
    open: async () =>
      new GitReader(request.held.use(await store.open(repository)), repository.defaultBranch, signal),
  };
}

export function signedIn({ caller }: Pick<Request, 'caller'>): GitCaller {
  if (!caller) throw new RestError(401, 'Requires authentication');
  return caller;
}

export const OWN_TENANT = { tenantOf: (request: Request): string => signedIn(request).member.tenant };

/** To a reader with no token, a private repository is as absent as it is to one whose token does not open it. */
export async function authorize(
  { context, caller }: Request,
  fullName: string,
  need: GitNeed,
): Promise<GitAccess> {
  if (need.role !== 'read' || need.changes) signedIn({ caller });
  return authorizeGit(context.cell, caller, fullName, need).catch((error: unknown) => {
    const isHidden =
      error instanceof ApiError && (error.code === 'not-found' || error.code === 'unauthenticated');
    return isHidden ? notFound() : Promise.reject(error);
  });
}

async function openedByLink(
  { context, path, query }: Request,
  fullName: string,
): Promise<GitAccess | undefined> {
  const [token, tenant] = [query.get('token'), TenantName.safeParse(fullName.split('/')[0]).data];
  const repository = token && tenant ? await findHosted(context.cell, tenant, fullName) : undefined;
  return token && repository && opens(context, repository, path, token)
    ? { repository, role: 'read' }
    : undefined;
}

/** A route that is about no one repository. `tenantOf` says whose budget and address it uses. */
export function route<Input>(
  declared: Declared,
  options: Options<Input> & { tenantOf(request: Request): string },
  handle: (input: Input, call: Call & { tenant: string }) => Promise<Reply>,
): RestRoute {
  return {
    ...placed(declared, API_PATH),
    async answer(request) {
      const tenant = options.tenantOf(request);
      await request.context.admit(
        accountOf({ repository: { tenant }, caller: request.caller }),
        options.operation ?? 'api',
      );
      return handle(await inputOf(request, options), { ...callOf(request, tenant), tenant });
    },
  };
}

/** Its path follows `below`, which has the parameters `owner` and `repo`. A signed link opens one that is `signable`. */
export function repositoryRoute<Input>(
  declared: Declared,
  options: Options<Input> & { need: GitNeed; below?: string; signable?: boolean },
  handle: (input: Input, call: RepositoryCall) => Promise<Reply>,
): RestRoute {
  return {
    ...placed(declared, options.below ?? `${API_PATH}/repos/:owner/:repo`),
    async answer(request) {
      const { context, params } = request;
      const name = `${params.owner}/${params.repo}`;
      const access =
        (options.signable && (await openedByLink(request, name))) ||
        (await authorize(request, name, options.need));
      context.note({ repository: fullNameOf(access.repository) });
      await context.admit(accountOf(access), options.operation ?? 'api');
      return handle(await inputOf(request, options), repositoryCall(request, access));
    },
  };
}
