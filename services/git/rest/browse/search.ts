/** Code search, and its index. Both are about the caller's own tenant. */
import { identifyGitCaller } from '../../../../cells/access/git-access.ts';
import { readableAmong } from '../../../../cells/access/readable.ts';
import { beginAction, recorded } from '../../../../cells/platform/audit/log.ts';
import type { Rights } from '../../../../cells/search/answering/readers.ts';
import { QueryError } from '../../../../cells/search/query/query.ts';
import { ApiError } from '../../../../protocol/core/errors.ts';
import { getIndexStatus, rebuildIndex } from '../../../../protocol/search/index-status.ts';
import { searchCode } from '../../../../protocol/search/search.ts';
import { credentialOf } from '../../core/credentials.ts';
import { json } from '../core/replies.ts';
import { type Call, OWN_TENANT, route, signedIn } from '../core/route.ts';

function rightsOf(call: Call): Rights {
  return (repositories) => readableAmong(call.context.cell, signedIn(call), repositories);
}

async function currentRightsOf(call: Call): Promise<Rights> {
  return rightsOf({ ...call, caller: await identifyGitCaller(call.context.cell, credentialOf(call.http)) });
}

/** A token that is narrowed to some repositories is no admin of the whole index. */
function isAdmin(call: Call): boolean {
  const { role, repositories } = signedIn(call).member;
  return role === 'tenant-admin' && !repositories;
}

export const searchRoutes = [
  route(`GET ${searchCode.path}`, { ...OWN_TENANT, input: searchCode.input }, async (request, call) => {
    const { instance, signal } = call.context;
    const order = { request, rights: rightsOf(call), currentRights: () => currentRightsOf(call) };
    try {
      return json(await instance.search.search(call.tenant, order, signal));
    } catch (error) {
      if (!(error instanceof QueryError)) throw error;
      return json({ message: error.message, range: error.range }, 422);
    }
  }),

  route(`GET ${getIndexStatus.path}`, { ...OWN_TENANT, input: getIndexStatus.input }, async (_, call) => {
    const { instance, signal } = call.context;
    const status = await instance.search.status(call.tenant, rightsOf(call), signal);
    return json({ ...status, bytes: isAdmin(call) ? status.bytes : undefined });
  }),

  route(`POST ${rebuildIndex.path}`, { ...OWN_TENANT, input: rebuildIndex.input }, async (_, call) => {
    if (!isAdmin(call)) throw new ApiError('forbidden', "only a tenant's admin may rebuild its search index");
    const { cell, instance, signal } = call.context;
    const record = await beginAction(cell, signedIn(call).member, 'rebuild the search index', {});
    return json({ started: await recorded(record, () => instance.search.rebuild(call.tenant, signal)) }, 202);
  }),
];
