/** Cells with git services behind a router whose calls a test can hold up. */
import { createRepository } from '../../protocol/git/repository-routes.ts';
import { insist, startTestDeployment } from '../router/fixtures.ts';
import { gitClients, withToken } from '../support/git-service.ts';
import { until } from '../support/until.ts';

export const SETTINGS = {
  cacheMs: 100,
  settleMs: 500,
  removalQuietMs: 500,
  leaseMs: 600_000,
  search: { enabled: false },
  // No pause ends by itself, however slow the machine.
  git: { movePauseMs: 600_000 },
};

/** Its job is skipped, so its runs need no runner. */
export const SKIPPED = {
  '.github/workflows/ci.yml':
    'on: push\njobs:\n  a:\n    if: false\n    runs-on: x\n    steps: [run: "true"]\n',
};

export type GitDeployment = Awaited<ReturnType<typeof startGitDeployment>>;

export async function startGitDeployment(cells: Record<string, object>) {
  const holds = new Map<string, () => Promise<void>>();
  async function throughWire(url, init) {
    const [, tenant, route] = /\/v1\/moves\/([^/]+)\/([\w-]+)/.exec(url) ?? [];
    const { step, pass } = route ? JSON.parse(init.body) : {};
    await holds.get([tenant, route, step ?? pass].filter(Boolean).join(' '))?.();
    return fetch(url, init);
  }
  const cleanup = new AsyncDisposableStack();
  const clients = cleanup.use(gitClients());
  const waggle = cleanup.use(await startTestDeployment({ cells, router: { fetch: throughWire } }));
  await clients.folder().git('lfs', 'install', '--skip-repo');

  return {
    ...waggle,
    ...clients,
    stop: () => cleanup.disposeAsync(),

    /** The router's call, such as `departure switch`, waits for `release`. */
    hold(tenant: string, call: string) {
      const released = Promise.withResolvers<void>();
      let isReached = false;
      holds.set(`${tenant} ${call}`, () => {
        isReached = true;
        return released.promise;
      });
      cleanup.defer(released.resolve);
      return {
        reached: () =>
          until(
            () => waggle.placement(tenant),
            () => isReached,
          ),
        release: released.resolve,
      };
    },

    async addOwner(name: string, cell = 'a') {
      const tenant = await waggle.addTenant(name, { cell });
      const remoteOf = (repository: string, token = tenant.token) =>
        withToken(`${waggle.cell('a').git.url}/${name}/${repository}.git`, token);
      return {
        ...tenant,
        remoteOf,

        /** With one commit, pushed. */
        async addRepository(repository: string, files = {}, branch = 'main') {
          const made = await insist(() => tenant.client.call(createRepository, { name: repository }));
          const tree = await clients.workTree(remoteOf(repository));
          const sha = await tree.commit(files);
          await tree.git('push', 'origin', `HEAD:refs/heads/${branch}`);
          return { ...made, tree, sha, remote: remoteOf(repository) };
        },

        /** GitHub's API, or LFS, at the one address that the tenant's repositories have. */
        async api(method: string, path: string, body?: object | string, token = tenant.token) {
          const response = await fetch(new URL(path, waggle.cell('a').git.url), {
            method,
            headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
            body: typeof body === 'object' ? JSON.stringify(body) : body,
          });
          const text = await response.text();
          if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
          return text && JSON.parse(text);
        },
      };
    },
  };
}
