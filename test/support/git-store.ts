/** Real git and real `GitStore`s on one cell's emulators, with no functions and no service. */
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { Logger } from '@aws-lambda-powertools/logger';
import { repositoryFolder } from '../../cells/git/core/bucket.ts';
import { GitStore } from '../../cells/git/store.ts';
import { createHosted } from '../../cells/repositories/hosted/create.ts';
import { putTenant } from '../../cells/tenancy/tenants.ts';
import { connectCell } from '../../functions/adapters/connect.ts';
import { createClients, destroyClients } from '../../local/emulators/clients.ts';
import { prepareGround } from '../../local/ground.ts';
import { provision, provisionGit } from '../../local/host/provision.ts';
import { TenantSettings } from '../../protocol/admin/admin.ts';
import { NO_OBJECT } from '../../protocol/git/refs.ts';

export const PUSHER = { kind: 'user', id: 'u1', login: 'ada' };

const ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_CONFIG_GLOBAL: '/dev/null',
  ...{ GIT_AUTHOR_NAME: 'Ada', GIT_AUTHOR_EMAIL: 'ada@example.com' },
  ...{ GIT_COMMITTER_NAME: 'Ada', GIT_COMMITTER_EMAIL: 'ada@example.com' },
};

export async function startStorage() {
  const cleanup = new AsyncDisposableStack();
  const root = mkdtempSync(join(tmpdir(), 'waggle-git-'));
  cleanup.defer(() => rmSync(root, { recursive: true, force: true }));
  const { backend, clients, cellPrefix } = await prepareGround({}, cleanup);
  const resources = await provision(clients, `${cellPrefix}a`, backend.url);
  const git = {
    bucket: await provisionGit(clients, resources.name),
    url: 'http://git',
    sshHost: 'git',
  };
  const time = { aheadMs: 0 };
  const clock = {
    now: () => Date.now() + time.aheadMs,
    sleep: (ms) => new Promise((wake) => setTimeout(wake, ms)),
  };

  /** One instance of the service. `intercept` stands between it and every call that it makes to AWS. */
  function instance({ settings = {}, dir = join(root, randomUUID()), gate = undefined } = {}) {
    const own = createClients(backend, 'function');
    const self = { calls: [], logs: [], intercept: (_call, send) => send() };
    for (const client of Object.values(own)) {
      const watch = (next, context) => (args) => {
        const call = { name: context.commandName.replace('Command', ''), input: args.input };
        self.calls.push(call.name);
        return self.intercept(call, () => next(args));
      };
      client.middlewareStack.add(watch, { step: 'initialize' });
    }
    const logger = new Logger({ logLevel: 'SILENT' });
    for (const level of ['warn', 'error'])
      logger[level] = (message, about) => self.logs.push({ message, ...about });
    const config = { ...resources, git, key: { file: 'unused' }, settings: { git: settings } };
    const cell = connectCell(config, { clients: own, logger, clock, keyring: {} });
    const store = new GitStore(cell, dir, { gate });
    cleanup.defer(() => store.close().then(() => destroyClients(own)));
    return Object.assign(self, { cell, store, dir });
  }

  const { cell } = instance();
  return {
    cell,
    clients,
    time,
    instance,
    async repository(tenant = 'acme') {
      await putTenant(cell, { ...TenantSettings.parse({}), name: tenant });
      return createHosted(cell, tenant, { name: randomUUID() }, randomUUID());
    },
    /** Their keys in the bucket. */
    filesOf: async (repository) =>
      (await cell.buckets.git.list(repositoryFolder(repository))).map(({ key }) => key),
    clone: () => workingCopy(join(root, randomUUID())),
    stop: () => cleanup.disposeAsync(),
  };
}

function workingCopy(dir) {
  mkdirSync(dir);
  const raw = (args, input) =>
    execFileSync('git', args, { cwd: dir, env: ENV, input, maxBuffer: 1 << 30, stdio: 'pipe' });
  const git = (args, input) => raw(args, input).toString().trim();
  git(['init', '--quiet', '--template=', '--initial-branch=main']);
  return {
    dir,
    git,
    /** A commit that has only these files. */
    commit(files = { file: randomUUID() }, parent = undefined) {
      const index = join(dir, '.git/index');
      rmSync(index, { force: true });
      for (const [path, content] of Object.entries(files)) {
        mkdirSync(dirname(join(dir, path)), { recursive: true });
        writeFileSync(join(dir, path), content);
      }
      git(['add', '--', ...Object.keys(files)]);
      return git(['commit-tree', '-m', randomUUID(), ...(parent ? ['-p', parent] : []), git(['write-tree'])]);
    },
    /** A thin pack, as `git push` makes. */
    pack: (...revisions) =>
      raw(
        ['pack-objects', '--stdout', '--revs', '--thin', '--delta-base-offset', '-q'],
        `${revisions.join('\n')}\n`,
      ),
  };
}

export function update(ref, before, after) {
  return {
    ref: ref.startsWith('refs/') ? ref : `refs/heads/${ref}`,
    before: before ?? NO_OBJECT,
    after: after ?? NO_OBJECT,
  };
}

export function request(updates, pack, more = {}) {
  return {
    id: randomUUID(),
    pusher: PUSHER,
    updates,
    atomic: false,
    options: [],
    pack: pack && Readable.from([pack]),
    ...more,
  };
}

/** What `git push` sends to move one ref. */
export function pushOf(clone, ref, before, after, more = {}) {
  return request(
    [update(ref, before, after)],
    after && clone.pack(after, ...(before ? [`^${before}`] : [])),
    more,
  );
}
