/**
 * A cell with AWS's default settings, on emulators that sync what they store. Its git service is the bundle, as a
 * process of its own. Clients are a person with a token and a grant, which is the dearest kind to authorize.
 */
import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { readState } from '../../../cells/git/log/stored.ts';
import { needsCompaction } from '../../../cells/git/upkeep/plan.ts';
import type { Cell } from '../../../cells/platform/cell.ts';
import { Settings } from '../../../cells/platform/config/config.ts';
import { connectCell } from '../../../functions/adapters/connect.ts';
import { createLogger } from '../../../local/host/logger.ts';
import { LOCAL_SETTINGS, type Stack, startStack } from '../../../local/stack.ts';
import { createToken, putTenant } from '../../../protocol/admin/admin.ts';
import { createPersonalToken } from '../../../protocol/admin/credentials.ts';
import { addUser, putGrant } from '../../../protocol/admin/people.ts';
import { Client as ApiClient } from '../../../protocol/client/client.ts';
import { SKIP_CI } from '../../../protocol/git/events.ts';
import { createRepository } from '../../../protocol/git/repository-routes.ts';
import { BRANCH, type Client } from './client.ts';
import { emulatorsOf, type GitProcess, startGitProcess } from './service-process.ts';
import { type StoreProxy, startStoreProxy } from './store-proxy.ts';

/** What every figure is given. */
export interface Setting {
  /** A folder that goes when the figure has been taken. */
  scratch: string;
  /** The service's bundle. */
  program: string;
  /** A new copy of the repository that is measured. */
  source(): Promise<Client>;
}

interface Hosted {
  id: number;
  fullName: string;
  remote: string;
}

export interface Host extends AsyncDisposable {
  stack: Stack;
  cell: Cell;
  service: GitProcess;
  cacheDir: string;
  /** The service's calls pass through it only if it is `proxied`, since the hop takes time. */
  proxy: StoreProxy;
  admin: ApiClient;
  owner: ApiClient;
  /** A new repository with all of `source`'s branches and tags. */
  add(source: Client): Promise<Hosted>;
  /** Waits until no compaction is due. Returns whether the repository has a bitmap. */
  compacted(repository: Hosted): Promise<boolean>;
}

interface HostOptions {
  proxied?: boolean;
  /** Without them nothing takes up a push's event, whose work would fall into the next sample. */
  consumers?: boolean;
  /** Without it nothing is indexed, for the same reason. */
  search?: { openSearch?: string };
}

export const TENANT = 'bench';
const LOGIN = 'ada';
const COMPACTION_POLL_MS = 200;
const COMPACTION_POLLS = 3000;

export async function startHost(
  { scratch, program }: Omit<Setting, 'source'>,
  { proxied = false, consumers = false, search }: HostOptions = {},
): Promise<Host> {
  await using cleanup = new AsyncDisposableStack();
  const folder = await mkdtemp(join(scratch, 'host-'));
  const defaults = Settings.parse({});
  const stack = await startStack({
    git: search ?? true,
    dataDir: join(folder, 'data'),
    functions: consumers ? undefined : ['api'],
    // An emulator at full load is slower than a table in trouble.
    settings: {
      ...defaults,
      search: { enabled: search !== undefined },
      breaker: { ...defaults.breaker, slowCallMs: LOCAL_SETTINGS.breaker.slowCallMs },
    },
    onLog: (record) => record.level === 'INFO' || console.error(record),
  });
  cleanup.defer(stack.stop);
  if (!stack.git?.service) throw new Error(stack.git?.warnings.join('\n'));

  // The process takes the place of the cell's own instance, so that functions and runners reach it too.
  await stack.git.service.stop();
  const proxy = cleanup.use(await startStoreProxy(emulatorsOf(stack)));
  const cacheDir = join(folder, 'cache');
  const service = cleanup.use(
    await startGitProcess(stack, program, {
      AWS_ENDPOINT_URL: proxied ? proxy.url : emulatorsOf(stack),
      WAGGLE_GIT_HTTP_PORT: new URL(stack.git.url).port,
      WAGGLE_GIT_CACHE: cacheDir,
    }),
  );

  const admin = new ApiClient({ url: stack.url, token: stack.adminToken });
  await admin.call(putTenant, { name: TENANT });
  const made = await admin.call(createToken, { grant: { role: 'tenant-admin', tenant: TENANT } });
  const owner = admin.withToken(made.token);
  await owner.call(addUser, { login: LOGIN });
  const { token } = await owner.call(createPersonalToken, { login: LOGIN });
  const cell = connectCell(stack.config, {
    clients: stack.clients,
    logger: createLogger('bench', console.error),
  });
  let repositories = 0;

  async function add(source: Client): Promise<Hosted> {
    const order = { name: `app-${++repositories}`, defaultBranch: BRANCH };
    const { id, full_name: fullName, clone_url } = await owner.call(createRepository, order);
    await owner.call(putGrant, { login: LOGIN, repository: fullName, role: 'write' });
    const remote = clone_url.replace('://', `://${LOGIN}:${token}@`);
    await source.git(
      'push',
      '--quiet',
      '-o',
      SKIP_CI,
      remote,
      'refs/heads/*:refs/heads/*',
      'refs/tags/*:refs/tags/*',
    );
    return { id, fullName, remote };
  }

  async function compacted({ id }: Hosted): Promise<boolean> {
    for (let polls = 0; polls < COMPACTION_POLLS; polls++) {
      const state = await readState(cell, { tenant: TENANT, id });
      if (!needsCompaction(state, defaults.git)) return state.index !== undefined;
      await sleep(COMPACTION_POLL_MS);
    }
    throw new Error(`the repository was never compacted: ${JSON.stringify(service.records.slice(-5))}`);
  }

  const held = cleanup.move();
  return {
    ...{ stack, cell, service, cacheDir, proxy, admin, owner, add, compacted },
    [Symbol.asyncDispose]: () => held.disposeAsync(),
  };
}
