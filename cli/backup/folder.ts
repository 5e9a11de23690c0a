/** The layout of an export's folder, and the check that one is whole. */
import { createHash } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import pMap from 'p-map';
import * as z from 'zod';
import { ExportedTenant } from '../../protocol/admin/exports.ts';
import { MoveId, ObjectLabel, PackedItem } from '../../protocol/admin/moves.ts';
import { BadInput } from '../core/bad-input.ts';
import { chunksOf, Damaged, PRIVATE, SealedFiles } from './sealed-files.ts';

/** Of the folder's layout. */
const VERSION = 1;
const HEADER = 'export.json';
const CONTENTS = 'sealed/contents';

export const FILES_AT_ONCE = { concurrency: 6 };

/** It is written last, so a folder without it is an export that did not end. `tenant` and `startedAt` are for people. */
const Header = z.object({ tenant: z.string(), startedAt: z.string(), salt: z.base64(), sha256: z.string() });

const Contents = z.object({
  tenant: ExportedTenant,
  startedAt: MoveId,
  /** It opens the keys of the secrets in the pages. */
  privateKey: z.base64(),
  declarations: z.array(z.string()),
  pages: z.int(),
  bundles: z.array(z.object({ file: z.string(), sha256: z.string() })),
});
export type Contents = z.infer<typeof Contents>;

export const StoredPage = z.object({ labels: z.array(ObjectLabel), items: z.array(PackedItem) });
export type StoredPage = z.infer<typeof StoredPage>;

export const pageFile = (page: number): string => `sealed/${page}/page`;
export const objectFile = (page: number, object: number): string => `sealed/${page}/${object}`;

export async function hashOf(path: string, salt = ''): Promise<string> {
  const hash = createHash('sha256').update(salt);
  for await (const chunk of chunksOf(path)) hash.update(chunk);
  return hash.digest('hex');
}

export async function closeExport(files: SealedFiles, saltBytes: Buffer, contents: Contents): Promise<void> {
  await files.writeJson(CONTENTS, contents);
  const salt = saltBytes.toString('base64');
  const header = {
    version: VERSION,
    tenant: contents.tenant.view.name,
    startedAt: new Date(contents.startedAt).toISOString(),
    salt,
    // It tells a wrong passphrase from damage.
    sha256: await hashOf(join(files.dir, CONTENTS), salt),
  };
  const text = `${JSON.stringify(header, null, 2)}\n`;
  await writeFile(join(files.dir, HEADER), text, { mode: PRIVATE.file, flush: true });
}

/** Reads every byte of it, so that an import begins only with an export that is whole. */
export async function openExport(
  dir: string,
  askPassphrase: () => Promise<string>,
): Promise<{ files: SealedFiles; contents: Contents }> {
  const { salt, sha256 } = await readHeader(dir);
  if ((await hashOf(join(dir, CONTENTS), salt)) !== sha256)
    throw new Damaged(join(dir, CONTENTS), `does not match ${HEADER}`);
  const files = new SealedFiles(dir, await askPassphrase(), Buffer.from(salt, 'base64'));
  const contents = await files.readJson(CONTENTS, Contents).catch((error: unknown) => {
    throw error instanceof Damaged
      ? new BadInput(`that is not the passphrase of the export in ${dir}`)
      : error;
  });

  for (const { file, sha256 } of contents.bundles) {
    const path = join(dir, file);
    if ((await hashOf(path)) !== sha256) throw new Damaged(path, 'has been changed or cut short');
  }
  for (let page = 0; page < contents.pages; page++) {
    const { labels } = await files.readJson(pageFile(page), StoredPage);
    const check = async (object: number) => {
      for await (const _ of files.read(objectFile(page, object)));
    };
    await pMap(labels.keys(), check, FILES_AT_ONCE);
  }
  return { files, contents };
}

async function readHeader(dir: string): Promise<z.infer<typeof Header>> {
  const path = join(dir, HEADER);
  const text = await readFile(path, 'utf8').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR')
      throw new BadInput(`cannot read the export: ${error.message}`);
    throw new BadInput(`${dir} has no ${HEADER}, so it is not an export, or is one that did not finish`);
  });
  try {
    const json: unknown = JSON.parse(text);
    if (z.object({ version: z.int() }).parse(json).version <= VERSION) return Header.parse(json);
  } catch {
    throw new Damaged(path, 'has been changed or cut short');
  }
  throw new BadInput('the export is from a newer release than this command. Upgrade Waggle first');
}
