/** Hands an export's pages to a cell, as the router would in a move. Every call can be repeated, and so can the whole. */
import { createPrivateKey, createPublicKey } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { CompactEncrypt, compactDecrypt } from 'jose';
import pMap from 'p-map';
import { beginImport, finishImport } from '../../protocol/admin/exports.ts';
import {
  type BoxedKey,
  beginObjects,
  type MoveName,
  type ObjectLabel,
  unpackParcel,
} from '../../protocol/admin/moves.ts';
import type { Client } from '../../protocol/client/client.ts';
import { ApiError, messageOf } from '../../protocol/core/errors.ts';
import { patiently } from '../core/patiently.ts';
import { FILES_AT_ONCE, objectFile, openExport, pageFile, StoredPage } from './folder.ts';
import { piecesOf, type SealedFiles } from './sealed-files.ts';

interface ImportOptions {
  /** The platform admin's client, for one cell or for the server itself. */
  clientOf(cell?: string): Client;
  dir: string;
  cell?: string;
  askPassphrase(): Promise<string>;
  onProgress(news: string): void;
}

export interface ImportSummary {
  tenant: string;
  cell: string;
  exportedAt: number;
  notes: string[];
}

interface Target {
  client: Client;
  name: MoveName;
  files: SealedFiles;
  rebox(key: BoxedKey): Promise<BoxedKey>;
}

const PAGES_PER_NEWS = 50;

export async function importTenant(options: ImportOptions): Promise<ImportSummary> {
  const { clientOf, onProgress } = options;
  const server = clientOf();
  const { files, contents } = await openExport(options.dir, options.askPassphrase);
  const { tenant: exported, declarations, pages } = contents;
  const name = { tenant: exported.view.name, move: contents.startedAt };
  const begin = () => server.call(beginImport, { ...name, exported, declarations, cell: options.cell });
  const { cell, publicKey, notes } = await patiently(begin, 'briefly');

  const client = clientOf(cell);
  const target = { client, name, files, rebox: reboxer(contents.privateKey, publicKey) };
  // In reverse, so that nothing is stored before what it points to.
  for (let done = 0; done < pages; done++) {
    if (done % PAGES_PER_NEWS === 0) onProgress(`storing page ${done + 1} of ${pages} in cell ${cell}`);
    await patiently(() => sendPage(target, pages - 1 - done), 'through a restart');
  }
  await patiently(() => client.call(finishImport, name), 'through a restart');
  return { tenant: name.tenant, cell, exportedAt: contents.startedAt, notes };
}

/** Encrypts a secret's key for the new cell. The export's own key never leaves this process. */
function reboxer(privateKey: string, publicKey: string): Target['rebox'] {
  const from = createPrivateKey({ key: Buffer.from(privateKey, 'base64'), type: 'pkcs8', format: 'der' });
  const to = createPublicKey({ key: Buffer.from(publicKey, 'base64'), type: 'spki', format: 'der' });
  return async (boxed) => {
    const { plaintext, protectedHeader } = await compactDecrypt(atob(boxed.box), from);
    const { epk: _, ...header } = protectedHeader;
    return {
      ...boxed,
      box: btoa(await new CompactEncrypt(plaintext).setProtectedHeader(header).encrypt(to)),
    };
  };
}

async function sendPage({ client, name, files, rebox }: Target, page: number): Promise<void> {
  const stored = await files.readJson(pageFile(page), StoredPage);
  const labels = await pMap(stored.labels, async (label) => ({
    ...label,
    boxed: label.boxed && (await rebox(label.boxed)),
  }));
  const items = await pMap(stored.items, async (item) => ({ ...item, keys: await pMap(item.keys, rebox) }));
  const { uploads } =
    labels.length > 0 ? await client.call(beginObjects, { ...name, labels }) : { uploads: [] };

  const upload = async (label: ObjectLabel, n: number) => {
    const { id, urls = [], partBytes = 0 } = uploads[n] ?? {};
    const sizes = urls.map((_, part) => Math.min(partBytes, label.bytes - part * partBytes));
    const etags: string[] = [];
    for await (const [part, piece] of piecesOf(files.read(objectFile(page, n)), sizes))
      etags.push(await put(label, urls[part] ?? '', await buffer(piece)));
    return { label, id, etags };
  };
  await client.call(unpackParcel, { ...name, items, uploaded: await pMap(labels, upload, FILES_AT_ONCE) });
}

async function put({ key, contentType }: ObjectLabel, url: string, part: Buffer): Promise<string> {
  try {
    const headers = { 'content-type': contentType ?? 'application/octet-stream' };
    const response = await fetch(url, {
      method: 'PUT',
      headers,
      body: new Uint8Array(part),
      redirect: 'error',
    });
    await response.arrayBuffer();
    if (!response.ok) throw new Error(`S3 answered ${response.status}`);
    return response.headers.get('etag') ?? '';
  } catch (error) {
    // The URL stays out of the message: it is a credential.
    throw new ApiError('unavailable', `cannot upload ${key}: ${messageOf(error)}`);
  }
}
