/** Makes each repository's bundle on this machine, from its refs and the packs that the export has stored. */
import { createWriteStream } from 'node:fs';
import { appendFile, chmod, mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { ExportedRepository } from '../../protocol/admin/exports.ts';
import { gitIn } from '../repository/git.ts';
import { type Contents, hashOf } from './folder.ts';
import { PRIVATE, piecesOf, type SealedFiles } from './sealed-files.ts';

const FOLDER = 'repositories';

export class Bundles {
  readonly #files: SealedFiles;
  /** Holds a bare repository for each id. */
  readonly #scratch: string;
  readonly #repositories = new Map<number, Omit<ExportedRepository, 'refs'>>();
  /** The sealed file of each pack, by its key in the bucket, once it has been stored. */
  readonly #packs = new Map<string, string | undefined>();

  constructor(files: SealedFiles) {
    this.#files = files;
    this.#scratch = join(files.dir, 'scratch');
  }

  /** A repository with no ref gets no bundle, since git makes no empty one. */
  async addRefs({ refs, ...repository }: ExportedRepository): Promise<void> {
    if (refs.length === 0) return;
    const dir = join(this.#scratch, String(repository.id));
    if (!this.#repositories.has(repository.id)) {
      this.#repositories.set(repository.id, repository);
      for (const { key } of repository.packs) this.#packs.set(key, undefined);
      for (const folder of ['refs', 'objects/pack'])
        await mkdir(join(dir, folder), { recursive: true, mode: PRIVATE.folder });
      await writeFile(join(dir, 'HEAD'), `ref: refs/heads/${repository.defaultBranch}\n`);
    }
    await appendFile(join(dir, 'packed-refs'), refs.map(([name, value]) => `${value} ${name}\n`).join(''));
  }

  noteObject(key: string, file: string): void {
    if (this.#packs.has(key)) this.#packs.set(key, file);
  }

  /** Only one repository at a time takes room in the scratch folder. */
  async write(): Promise<Contents['bundles']> {
    const bundles: Contents['bundles'] = [];
    for (const { id, name, packs } of this.#repositories.values()) {
      const dir = join(this.#scratch, String(id));
      for (const pack of packs) await this.#unpack(name, pack, join(dir, 'objects'));
      const file = `${FOLDER}/${encodeURIComponent(name)}.bundle`;
      const path = join(this.#files.dir, file);
      await mkdir(join(this.#files.dir, FOLDER), { recursive: true, mode: PRIVATE.folder });
      await gitIn(dir, { GIT_DIR: dir })(['bundle', 'create', path, '--all']);
      await chmod(path, PRIVATE.file);
      await rm(dir, { recursive: true });
      bundles.push({ file, sha256: await hashOf(path) });
    }
    await rm(this.#scratch, { recursive: true, force: true });
    return bundles;
  }

  async #unpack(name: string, { key, files }: ExportedRepository['packs'][number], objects: string) {
    const sealed = this.#packs.get(key);
    if (!sealed)
      throw new Error(
        `repository "${name}" lost a pack during the export, as if it was removed. Export again`,
      );
    const sizes = files.map(({ bytes }) => bytes);
    for await (const [index, piece] of piecesOf(this.#files.read(sealed), sizes))
      await pipeline(piece, createWriteStream(join(objects, files[index]?.name ?? '')));
  }
}
