/** Writes a tenant to a folder, a page at a time. Objects come straight from S3, by URLs that the cell has signed. */
import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { chmod, mkdir, readdir, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import {
  beginExport,
  type Exporting,
  type ExportPage,
  readExportPage,
  readExportRefs,
} from '../../protocol/admin/exports.ts';
import type { OfferedObject, Pass } from '../../protocol/admin/moves.ts';
import type { Client } from '../../protocol/client/client.ts';
import { ApiError, messageOf } from '../../protocol/core/errors.ts';
import { BadInput } from '../core/bad-input.ts';
import { patiently } from '../core/patiently.ts';
import { Bundles } from './bundles.ts';
import { closeExport, FILES_AT_ONCE, objectFile, pageFile, type StoredPage } from './folder.ts';
import { PRIVATE, SealedFiles } from './sealed-files.ts';

interface ExportOptions {
  /** The platform admin's, for the tenant's cell. */
  client: Client;
  tenant: string;
  dir: string;
  askPassphrase(): Promise<string>;
  onProgress(news: string): void;
}

export interface ExportSummary {
  items: number;
  objects: number;
  bundles: string[];
  leftOut: string[];
}

/** If it fails, the folder is left empty. */
export async function exportTenant(options: ExportOptions): Promise<ExportSummary> {
  const dir = resolve(options.dir);
  await refuseUsedFolder(dir);
  const salt = randomBytes(16);
  const files = new SealedFiles(dir, await options.askPassphrase(), salt);
  try {
    return await writeExport(options, files, salt);
  } catch (error) {
    for (const made of ['sealed', 'scratch', 'repositories'])
      await rm(join(dir, made), { recursive: true, force: true });
    throw error;
  }
}

async function refuseUsedFolder(dir: string): Promise<void> {
  const entries = await readdir(dir).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return [];
    throw new BadInput(
      `cannot export to ${dir}: ${error.code === 'ENOTDIR' ? 'it is not a folder' : error.message}`,
    );
  });
  if (entries.length > 0) throw new BadInput(`${dir} is not empty. Name a new folder, or an empty one`);
}

async function writeExport(
  { client, tenant, onProgress }: ExportOptions,
  files: SealedFiles,
  salt: Buffer,
): Promise<ExportSummary> {
  const keys = generateKeyPairSync('x25519');
  const publicKey = keys.publicKey.export({ type: 'spki', format: 'der' }).toString('base64');
  const begun = await patiently(() => client.call(beginExport, { tenant, publicKey }), 'briefly');
  await mkdir(files.dir, { recursive: true, mode: PRIVATE.folder });
  await chmod(files.dir, PRIVATE.folder);
  await sleep(begun.waitMs);

  const writer = new PageWriter(client, { tenant, ticket: begun.ticket }, files);
  for (const pass of begun.passes) {
    onProgress(`reading ${pass}`);
    // Just before the logs, so that a bundle's packs are among the objects that follow.
    if (pass === 'git-logs') await writer.readRefs();
    await writer.readPass(pass);
  }
  onProgress('making bundles');
  const bundles = await writer.bundles.write();
  await closeExport(files, salt, {
    tenant: {
      ...begun.tenant,
      hasRepositories: begun.tenant.hasRepositories || bundles.length > 0 || undefined,
    },
    startedAt: begun.startedAt,
    privateKey: keys.privateKey.export({ type: 'pkcs8', format: 'der' }).toString('base64'),
    declarations: [...writer.declarations],
    pages: writer.pages,
    bundles,
  });
  const { items, objects, leftOut } = writer;
  return { items, objects, leftOut, bundles: bundles.map(({ file }) => file) };
}

class PageWriter {
  readonly bundles: Bundles;
  readonly declarations = new Set<string>();
  readonly leftOut: string[] = [];
  pages = 0;
  items = 0;
  objects = 0;
  readonly #client: Client;
  readonly #exporting: Exporting;
  readonly #files: SealedFiles;

  constructor(client: Client, exporting: Exporting, files: SealedFiles) {
    this.#client = client;
    this.#exporting = exporting;
    this.#files = files;
    this.bundles = new Bundles(files);
  }

  async readRefs(): Promise<void> {
    let after: string | undefined;
    do {
      const read = () => this.#client.call(readExportRefs, { ...this.#exporting, after });
      const { repository, next } = await patiently(read, 'through a restart');
      if (repository) await this.bundles.addRefs(repository);
      after = next;
    } while (after !== undefined);
  }

  async readPass(pass: Pass): Promise<void> {
    let after: string | undefined;
    do {
      // The whole page is asked for again, since an object may have been replaced, or its URL may have expired.
      const page = await patiently(() => this.#download(pass, after), 'through a restart');
      await this.#keep(page);
      after = page.next;
    } while (after !== undefined);
  }

  async #download(pass: Pass, after: string | undefined): Promise<ExportPage> {
    const page = await this.#client.call(readExportPage, { ...this.#exporting, pass, after });
    const save = (object: OfferedObject, n: number) =>
      download(this.#files, objectFile(this.pages, n), object);
    // All are waited for, so that none is still writing when the page is tried again.
    await pMap(page.objects, save, { ...FILES_AT_ONCE, stopOnError: false }).catch((error: unknown) => {
      throw error instanceof AggregateError ? error.errors[0] : error;
    });
    return page;
  }

  async #keep({ objects, items, declarations, leftOut }: ExportPage): Promise<void> {
    this.leftOut.push(...leftOut);
    if (objects.length + items.length === 0) return;
    const stored: StoredPage = { labels: objects.map(({ label }) => label), items };
    await this.#files.writeJson(pageFile(this.pages), stored);
    for (const [n, { bucket, key }] of stored.labels.entries())
      if (bucket === 'git') this.bundles.noteObject(key, objectFile(this.pages, n));
    for (const name of declarations) this.declarations.add(name);
    this.pages++;
    this.items += items.length;
    this.objects += objects.length;
  }
}

async function download(files: SealedFiles, file: string, { label, url }: OfferedObject): Promise<void> {
  // The URL stays out of the message: it is a credential.
  const failed = (why: string) => new ApiError('unavailable', `cannot download ${label.key}: ${why}`);
  async function* content() {
    try {
      const response = await fetch(url, { redirect: 'error' });
      if (!response.ok) throw new Error(`S3 answered ${response.status}`);
      yield* response.body ?? [];
    } catch (error) {
      throw failed(messageOf(error));
    }
  }
  if ((await files.write(file, content())) !== label.bytes) throw failed('its length has changed');
}
