import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { makeObjectsFolder, makeSkeleton, remove } from './folders.ts';
import { Git } from './git.ts';

/** A bare repository for one piece of work. The objects that git makes in it reach no reader unless they are committed. */
export class Scratch implements AsyncDisposable {
  readonly dir: string;
  readonly objects: string;

  constructor(parent: string) {
    this.dir = join(parent, randomUUID());
    this.objects = join(this.dir, 'objects');
    makeSkeleton(this.dir, 'main');
    makeObjectsFolder(this.objects);
  }

  /** Git, seeing only the objects that were made here. */
  alone(): Git {
    return new Git(this.dir);
  }

  /** Git, seeing the repository's objects too. */
  over({ dir, suspect }: { dir: string; suspect(): void }): Git {
    return new Git(this.dir, { env: this.envOver(dir), onDamage: suspect });
  }

  /** Makes git write its objects here, and read those in `objects` too. */
  envOver(objects: string): Record<string, string> {
    // In quotes, a path may have a colon.
    return { GIT_OBJECT_DIRECTORY: this.objects, GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects) };
  }

  /** The path of a pack of all the objects that were made here. Nothing if there are none. */
  async pack(signal?: AbortSignal): Promise<string | undefined> {
    const git = this.alone();
    const input = await git.git(['cat-file', '--batch-all-objects', '--batch-check=%(objectname)'], {
      signal,
    });
    if (input.length === 0) return undefined;
    const hash = await git.git(['pack-objects', '--quiet', 'made'], { input, signal });
    return join(this.dir, `made-${hash.toString().trim()}.pack`);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return remove(this.dir);
  }
}
