/** All that the emulators hold, in a folder's `store/`. */
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createFolder } from '../data/flush.ts';
import type { Layout } from '../data/folder.ts';
import { Losses } from '../data/losses.ts';
import { ObjectFiles } from '../data/object-files.ts';
import { Store } from '../data/store.ts';
import { Buckets } from './buckets.ts';
import { Queues } from './queues.ts';
import { Tables } from './tables.ts';

export interface StorageOptions {
  folder: string;
  /** What a data folder holds now. Without it nothing is flushed, and only the bytes of objects are on disk. */
  layout?: Layout;
}

export interface Storage {
  tables: Tables;
  queues: Queues;
  buckets: Buckets;
  flushed(): Promise<void>;
  close(): Promise<void>;
}

/** Once this returns, the folder's layout is `store`. Until its owner has noted that, a second call starts afresh. */
export async function openStorage({ folder, layout }: StorageOptions): Promise<Storage> {
  const [path, objects] = [join(folder, 'store'), join(folder, 'store', 'objects')];
  const on = (store: Store): Storage => ({
    tables: new Tables(store),
    queues: new Queues(store),
    buckets: new Buckets(store, new ObjectFiles(objects, { flush: layout !== undefined })),
    flushed: () => store.flushed(),
    close: () => store.close(),
  });

  if (layout === undefined) {
    mkdirSync(objects, { recursive: true });
    return on(Store.inMemory());
  }
  const losses = new Losses(folder);
  if (layout !== 'store') {
    rmSync(path, { recursive: true, force: true });
    createFolder(objects);
    const fresh = on(await Store.create(path));
    try {
      if (layout === '0.1.0') await (await import('./upgrade.ts')).copyFrom010(folder, fresh, losses);
      await fresh.flushed();
    } finally {
      await fresh.close();
    }
  }
  const storage = on(await Store.open(path, losses));
  try {
    createFolder(objects);
    await storage.buckets.check(losses);
    await storage.flushed();
    losses.stopAccepting();
    return storage;
  } catch (error) {
    await storage.close();
    throw error;
  }
}
