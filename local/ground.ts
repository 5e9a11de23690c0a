/** What local cells stand on: a data folder, and the emulators or an endpoint in their place. */
import { randomBytes } from 'node:crypto';
import { mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { hideFromGit, lockDataDir } from './data/data-dir.ts';
import { DataFolder, type Layout, newName } from './data/folder.ts';
import type { Backend, Clients } from './emulators/clients.ts';
import { startEmulators } from './emulators/start.ts';

export interface GroundOptions {
  /** Where everything is kept, safe from `kill -9` and power cuts. Without it, all ends with `stop`. */
  dataDir?: string;
  /** One URL for DynamoDB, SQS and S3, such as LocalStack's, to use in place of the emulators. */
  endpoint?: string;
  /** For one command's runs: the cell does nothing before it must, and its calls take the shortest way. */
  throwaway?: boolean;
}

export interface Ground {
  /** What the names of its router's table, bucket and queues have in them. Unique, so that many can share one endpoint. */
  name: string;
  /** The same before a cell's letter. On emulators of its own there is none, so a cell calls itself what people call it. */
  cellPrefix: string;
  folder: string;
  /** The content of a key's or a token's file in `folder`. `make` gives it the first time. */
  keep(file: string, make: () => Uint8Array | string): Buffer;
  backend: Backend;
  /** The host's own, which provision and poll. Only a throwaway cell's functions use them. */
  clients: Clients;
  throwaway: boolean;
}

interface Home extends Pick<Ground, 'name' | 'folder' | 'keep'> {
  layout?: Layout;
  /** The emulators have opened their store. */
  onStoreOpen?(): void;
}

async function openDataDir(dataDir: string, cleanup: AsyncDisposableStack): Promise<Home> {
  const data = new DataFolder(dataDir);
  cleanup.use(await lockDataDir(dataDir, data));
  hideFromGit(data);
  const { name, layout } = data.open();
  return {
    name,
    layout,
    folder: data.path,
    keep: (file, make) => data.keep(file, make),
    onStoreOpen: () => data.adoptStore(),
  };
}

function temporaryHome(cleanup: AsyncDisposableStack): Home {
  const { path: folder } = cleanup.use(mkdtempDisposableSync(join(tmpdir(), 'waggle-cell-')));
  const keep: Home['keep'] = (file, make) => {
    const content = Buffer.from(make());
    writeFileSync(join(folder, file), content, { mode: 0o600 });
    return content;
  };
  return { name: newName(), folder, keep };
}

export async function prepareGround(options: GroundOptions, cleanup: AsyncDisposableStack): Promise<Ground> {
  const { name, folder, keep, layout, onStoreOpen } = options.dataDir
    ? await openDataDir(options.dataDir, cleanup)
    : temporaryHome(cleanup);

  // The emulators' thread starts up while this one loads the SDK and the handlers.
  const emulators = options.endpoint ? undefined : startEmulators({ folder, layout });
  cleanup.defer(async () => emulators?.stop());
  const [{ createClients, destroyClients, externalBackend }, emulated] = await Promise.all([
    import('./emulators/clients.ts'),
    emulators?.backend,
    import('./host/provision.ts'),
    import('./host/triggers.ts').then(({ loadFunctions }) => loadFunctions(options.throwaway)),
  ]);
  if (emulated) onStoreOpen?.();
  const backend = emulated ?? externalBackend(options.endpoint ?? '');
  return {
    name,
    cellPrefix: emulated ? '' : name,
    folder,
    keep,
    backend,
    clients: cleanup.adopt(
      createClients(backend, options.throwaway ? 'throwaway' : 'polling'),
      destroyClients,
    ),
    throwaway: options.throwaway ?? false,
  };
}

/** The key file and the admin token of a cell or of the router. */
export function secretsOf({ folder, keep }: Ground, owner: string): { keyFile: string; adminToken: string } {
  keep(`${owner}.key`, () => randomBytes(32));
  const adminToken = keep(`${owner}.token`, () => randomBytes(32).toString('hex')).toString();
  return { keyFile: join(folder, `${owner}.key`), adminToken };
}
