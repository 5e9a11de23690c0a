/** One repository on one instance: its ref log, its objects, and bare repositories that show one state each. */
import { randomUUID } from 'node:crypto';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { RefLog } from '../log/ref-log.ts';
import type { RefMap } from '../log/ref-map.ts';
import { CachedObjects, type HeldObjects, type Places } from './cached-objects.ts';
import { makeSkeleton, SharedFolder, writeRefs } from './folders.ts';
import { Git } from './git.ts';
import { Scratch } from './scratch.ts';

export interface Refs {
  sequence: number;
  refs: RefMap;
}

interface Use {
  /** Only with one to take them may git make objects. */
  scratch?: Scratch;
  /** Ends git's processes. */
  signal?: AbortSignal;
}

/** A bare repository for stock git to read. Its refs stay as they are, and its objects stay, until it is disposed of. */
export class LocalCopy extends Git implements Refs, AsyncDisposable {
  readonly sequence: number;
  readonly refs: RefMap;
  readonly #held: AsyncDisposableStack;

  constructor(dir: string, objects: HeldObjects, held: AsyncDisposableStack, { scratch, signal }: Use) {
    super(dir, { env: scratch?.envOver(objects.dir), signal, onDamage: objects.suspect });
    this.sequence = objects.state.sequence;
    this.refs = objects.state.refs;
    this.#held = held;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#held.disposeAsync();
  }
}

export class CachedCopy {
  readonly log: RefLog;
  readonly objects: CachedObjects;
  readonly #work: string;
  /** The latest bare repository, and what it shows. */
  #view?: { folder: SharedFolder; shows: string };

  constructor(log: RefLog, places: Places) {
    this.log = log;
    this.objects = new CachedObjects(log, places);
    this.#work = places.work;
  }

  /** At the latest state that the log knows. Once this has succeeded, the copy owns what `held` holds. */
  async open(defaultBranch: string, held: AsyncDisposableStack, use: Use = {}): Promise<LocalCopy> {
    const objects = held.use(await this.objects.hold());
    const shows = [objects.state.checksum, objects.dir, defaultBranch].join(' ');
    let view = this.#view;
    if (view?.shows !== shows || !view.folder.isIntact()) {
      const outdated = view?.folder;
      view = { folder: this.#newView(objects, defaultBranch), shows };
      this.#view = view;
      held.defer(() => outdated?.release());
    }
    const folder = held.adopt(view.folder.hold(), (folder) => folder.release());
    return new LocalCopy(folder.dir, objects, held.move(), use);
  }

  scratch(): Scratch {
    return new Scratch(this.#work);
  }

  async clear(): Promise<void> {
    await Promise.all([this.#view?.folder.release(), this.objects.clear()]);
  }

  #newView({ dir: objects, state }: HeldObjects, defaultBranch: string): SharedFolder {
    const dir = join(this.#work, randomUUID());
    makeSkeleton(dir, defaultBranch);
    writeRefs(dir, state.refs);
    symlinkSync(objects, join(dir, 'objects'));
    return new SharedFolder(dir).trustAll();
  }
}
