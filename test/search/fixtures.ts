/** A cell that indexes its repositories, and the calls of those who search it. */
import { expect } from 'vitest';
import { gitBucket } from '../../cells/git/core/bucket.ts';
import { segmentKey } from '../../cells/search/core/bucket.ts';
import { connectCell } from '../../functions/adapters/connect.ts';
import { createLogger } from '../../local/host/logger.ts';
import { changeRepository } from '../../protocol/git/repository-routes.ts';
import { IndexStatus } from '../../protocol/search/index-status.ts';
import { SearchReply } from '../../protocol/search/search.ts';
import { addRepository, startGitHost } from '../support/git-service.ts';
import { until } from '../support/until.ts';

export type SearchHost = Awaited<ReturnType<typeof startSearchHost>>;

export function searcherOf(url: string, token: string) {
  const request = (path: string, method = 'GET') =>
    fetch(`${url}/api/v3/waggle/${path}`, { method, headers: { authorization: `Bearer ${token}` } });
  const read = async (path: string) => {
    const response = await request(path);
    const body = await response.json();
    expect(response.status, JSON.stringify(body)).toBe(200);
    return body;
  };
  const search = async (q: string, options = {}) =>
    SearchReply.parse(await read(`search?${new URLSearchParams({ q, ...options })}`));
  const status = async () => IndexStatus.parse(await read('search-index'));
  return {
    request,
    search,
    status,
    /** Each match as `NAME/PATH:LINE`. */
    async find(q: string, options = {}) {
      const { matches } = await search(q, options);
      return matches.map(({ repository, path, line }) => `${repository.split('/')[1]}/${path}:${line}`);
    },
    caughtUp: () => until(status, ({ lagMs, rebuilding }) => lagMs === 0 && !rebuilding),
  };
}

export async function startSearchHost({ search = {}, settings = {}, ...options } = {}) {
  const host = await startGitHost({ ...options, settings: { cacheMs: 50, ...settings, search } });
  const { config, clients, git } = host.stack;
  const cell = connectCell(config, { clients, logger: createLogger('test', () => {}) });

  /** A tenant of its own, and so an index of its own. */
  async function addTeam() {
    const tenant = await host.stack.addTenant();
    return {
      ...tenant,
      ...searcherOf(git.url, tenant.token),
      segments: () => gitBucket(cell).list(segmentKey(tenant.name, '')),
      change: (repo: string, change: object) =>
        tenant.client.call(changeRepository, { owner: tenant.name, repo, ...change }),

      /** `push` commits the files, and force-pushes the branch that is checked out. */
      async addRepository(name: string, files?: Record<string, string | Uint8Array>) {
        const repository = await addRepository(tenant, { name });
        const tree = await host.workTree(repository.remote);
        async function push(changed = {}) {
          const sha = await tree.commit(changed);
          await tree.git('push', '--force', 'origin', 'HEAD');
          return sha;
        }
        return { ...repository, ...tree, push, sha: files && (await push(files)) };
      },
    };
  }
  return { ...host, cell, addTeam, as: ({ token }: { token: string }) => searcherOf(git.url, token) };
}
