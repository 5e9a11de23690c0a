/**
 * A data folder's keys and tokens. `identity.json` lists each with its checksum before anything relies on it. That is how
 * a file that was lost differs from one that was never made, so that no new key ever stands in for an old one.
 */
import { hash, randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { damaged } from './faults.ts';
import { replaceFile } from './flush.ts';

const IDENTITY = 'identity.json';
/** While this file exists, `store/` has never been used, and a start may delete it to make it again. */
const STORE_IS_DRAFT = 'store-is-draft';

const Identity = z.strictObject({
  name: z.string(),
  nameChecksum: z.string(),
  /** Where the tables, queues and objects are: nowhere yet, where release 0.1.0 put them, or in `store/`. */
  layout: z.enum(['none', '0.1.0', 'store']),
  /** By file name. */
  checksums: z.record(z.string(), z.string()),
});
type Identity = z.infer<typeof Identity>;
export type Layout = Identity['layout'];

const IdentityOf010 = z.object({ name: z.string().regex(/^local[0-9a-f]{8}$/), accessKeys: z.object({}) });

/** The tenant's token, and one for each cell's runners. */
const Tokens = z.object({ tenant: z.string(), runners: z.array(z.string()) });
export type Tokens = z.infer<typeof Tokens>;
const TOKENS = 'tokens.json';

/** A key, an admin token, or the other tokens. */
const KEPT_FILE = /^(\w+\.(key|token)|tokens\.json)$/;

export function newName(): string {
  return `local${randomBytes(4).toString('hex')}`;
}

/** It holds no state, and whoever writes through it must hold the folder's lock. */
export class DataFolder {
  readonly path: string;

  constructor(dataDir: string) {
    this.path = resolve(dataDir, 'cell');
  }

  /** Checks every key and token, and gives a new folder its name. */
  open(): Pick<Identity, 'name' | 'layout'> {
    const identity = this.#identity();
    for (const file of Object.keys(identity.checksums)) this.#read(file, identity);
    if (!this.#has(IDENTITY)) this.#save(identity);
    if (identity.layout !== 'store') this.#allowNewStore();
    return identity;
  }

  /** Ends a first start or an upgrade, in one write. Only then does what release 0.1.0 stored go. */
  adoptStore(): void {
    const identity = this.#identity();
    if (identity.layout !== 'store') this.#save({ ...identity, layout: 'store' });
    for (const name of [STORE_IS_DRAFT, 'dynamodb', 'sqs-s3'])
      rmSync(join(this.path, name), { recursive: true, force: true });
  }

  /** A file's content, which `make` gives if the folder never had that file. */
  keep(file: string, make: () => Uint8Array | string): Buffer {
    const identity = this.#identity();
    const content = this.#read(file, identity) ?? Buffer.from(make());
    if (!(file in identity.checksums)) this.#write(file, content);
    return content;
  }

  readTokens(): Tokens | undefined {
    const content = this.#read(TOKENS, this.#identity());
    return content && Tokens.parse(parseJson(content));
  }

  writeTokens(tokens: Tokens): void {
    this.#write(TOKENS, JSON.stringify(tokens));
  }

  /** An earlier `identity.json` may have been restored over a folder that has gone on since. */
  #allowNewStore(): void {
    if (this.#has(STORE_IS_DRAFT)) return;
    if (this.#has('store')) {
      const remedy = `Restore the whole data folder from one backup, or move ${join(this.path, 'store')} away to start without it`;
      throw damaged(join(this.path, IDENTITY), 'is older than the data in store/', remedy);
    }
    replaceFile(join(this.path, STORE_IS_DRAFT), '');
  }

  /** The file is off the list while it changes, so that a crash leaves no checksum that disagrees with it. */
  #write(file: string, content: Uint8Array | string): void {
    const identity = this.#identity();
    const { [file]: listed, ...others } = identity.checksums;
    if (listed) this.#save({ ...identity, checksums: others });
    replaceFile(join(this.path, file), content);
    this.#save({ ...identity, checksums: { ...others, [file]: checksumOf(content) } });
  }

  #read(file: string, { checksums }: Pick<Identity, 'checksums'>): Buffer | undefined {
    const [path, listed] = [join(this.path, file), checksums[file]];
    if (!this.#has(file)) {
      if (listed) throw damaged(path, 'is missing', remedyFor(file));
      return undefined;
    }
    const content = readFileSync(path);
    if (content.length === 0) throw damaged(path, 'is empty', remedyFor(file));
    if (!isWellFormed(file, content)) throw damaged(path, 'is cut short or garbled', remedyFor(file));
    if (listed && listed !== checksumOf(content))
      throw damaged(path, `differs from its checksum in ${IDENTITY}`, remedyFor(file));
    return content;
  }

  #identity(): Identity {
    const path = join(this.path, IDENTITY);
    if (!this.#has(IDENTITY)) {
      const holdsData = (file: string) => KEPT_FILE.test(file) || ['store', 'dynamodb'].includes(file);
      if (this.#files().some(holdsData)) throw damaged(path, 'is missing');
      return identityOf(newName(), 'none', {});
    }
    const json = parseJson(readFileSync(path));
    const [current, earlier] = [Identity.safeParse(json).data, IdentityOf010.safeParse(json).data];
    if (current && current.nameChecksum === checksumOf(current.name)) return current;
    if (earlier) return this.#identityOf010(earlier.name);
    throw damaged(path, 'is garbled, or was written by a later release');
  }

  /** That release kept no list. It noted a cell's port once the cell and the router had their keys. */
  #identityOf010(name: string): Identity {
    const files = this.#files();
    const cells = files.flatMap((file) => /^([a-z])\.port$/.exec(file)?.[1] ?? []);
    const owners = cells.length > 0 ? [...cells, 'router'] : [];
    const expected = owners.map((owner) => `${owner}.key`);
    const checksums: Identity['checksums'] = {};
    for (const file of new Set([...expected, ...files.filter((file) => KEPT_FILE.test(file))])) {
      const content = this.#read(file, { checksums });
      if (!content) throw damaged(join(this.path, file), 'is missing', remedyFor(file));
      checksums[file] = checksumOf(content);
    }
    // Its emulators started first, so without a key there is nothing in them.
    return identityOf(name, Object.keys(checksums).length > 0 ? '0.1.0' : 'none', checksums);
  }

  #save(identity: Identity): void {
    replaceFile(join(this.path, IDENTITY), `${JSON.stringify(identity, null, 2)}\n`);
  }

  #has(file: string): boolean {
    return existsSync(join(this.path, file));
  }

  #files(): string[] {
    return existsSync(this.path) ? readdirSync(this.path) : [];
  }
}

function identityOf(name: string, layout: Layout, checksums: Identity['checksums']): Identity {
  return { name, nameChecksum: checksumOf(name), layout, checksums };
}

function checksumOf(content: Uint8Array | string): string {
  return hash('sha256', content);
}

function parseJson(content: Buffer): unknown {
  try {
    return JSON.parse(content.toString());
  } catch {
    return undefined;
  }
}

function isWellFormed(file: string, content: Buffer): boolean {
  if (file === TOKENS) return Tokens.safeParse(parseJson(content)).success;
  return file.endsWith('.key') ? content.length === 32 : /^[0-9a-f]{64}$/.test(content.toString());
}

function remedyFor(file: string): string {
  return file.endsWith('.key')
    ? 'The stored secrets open with no other key. Restore it from a backup, or move the data folder away to start with an empty one'
    : `Restore it from a backup, or delete it and any entry for it in ${IDENTITY} to have a new one made`;
}
