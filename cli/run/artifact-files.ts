/** Artifacts as files on this machine. A job chose their names, so none may lead out of the folder or hide in it. */
import { createHash, randomUUID } from 'node:crypto';
import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import pMap from 'p-map';
import { type Artifact, downloadArtifact, fileNameOf, listArtifacts } from '../../protocol/ci/artifacts.ts';
import type { Client } from '../../protocol/client/client.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { BadInput } from '../core/bad-input.ts';
import { cacheFolder, pruneFolder } from '../core/folders.ts';
import { patiently } from '../core/patiently.ts';

const NAME_BYTES = 255;

interface SavedArtifact {
  name: string;
  path: string;
}

export async function saveArtifacts(
  client: Client,
  run: string,
  artifacts: Artifact[],
  { dir, force }: { dir: string; force?: boolean },
): Promise<SavedArtifact[]> {
  const used = new Set<string>();
  const files = artifacts.map((artifact) => ({
    name: artifact.name,
    path: join(dir, safeName(artifact, used)),
  }));
  const existing = files.find(({ path }) => !force && existsSync(path));
  if (existing)
    throw new BadInput(`${existing.path} exists. Pass --force, or choose another folder with --dir`);
  await mkdir(dir, { recursive: true }).catch((error: Error) => {
    throw new BadInput(`cannot save in ${dir}: ${error.message}`);
  });
  await pMap(files, (file) => patiently(() => save(client, run, file), 'briefly'), { concurrency: 4 });
  return files;
}

/** A throwaway cell takes its artifacts with it, so they are copied out. Nothing, if there are none. */
export async function keepArtifacts(
  client: Client,
  run: string,
): Promise<{ folder: string; artifacts: (Artifact & SavedArtifact)[] } | undefined> {
  const { artifacts } = await client.call(listArtifacts, { run });
  if (artifacts.length === 0) return undefined;
  const parent = join(cacheFolder(), 'artifacts');
  await mkdir(parent, { recursive: true, mode: 0o700 });
  await pruneFolder(parent);
  const dir = join(parent, run);
  const saved = await saveArtifacts(client, run, artifacts, { dir, force: true });
  const paths = new Map(saved.map(({ name, path }) => [name, path]));
  return { folder: dir, artifacts: artifacts.map((each) => ({ ...each, path: paths.get(each.name) ?? '' })) };
}

/** Some file systems ignore case, and `a` and `a.zip` want the same file. The id tells such names apart. */
function safeName(artifact: Artifact, used: Set<string>): string {
  const escaped = fileNameOf(artifact).replace(/^\.|[/\\%\p{Cc}\p{Bidi_Control}]/gu, (character) =>
    character === '.' ? '%2E' : encodeURIComponent(character),
  );
  const folded = escaped.normalize().toLowerCase();
  if (Buffer.byteLength(escaped) > NAME_BYTES || used.has(folded)) {
    return `${artifact.id}-${[...escaped].slice(-50).join('')}`;
  }
  used.add(folded);
  return escaped;
}

/** The file appears whole and checked, or not at all. */
async function save(client: Client, run: string, { name, path }: SavedArtifact): Promise<void> {
  const { artifact, url } = await client.call(downloadArtifact, { run, name });
  const draft = join(path, '..', `.waggle-${randomUUID()}`);
  const hash = createHash('sha256');
  async function* body(): AsyncGenerator<Uint8Array> {
    try {
      const response = await fetch(url, { redirect: 'error' });
      if (!response.ok) throw new Error(`the store answered ${response.status}`);
      for await (const chunk of response.body ?? []) {
        hash.update(chunk);
        yield chunk;
      }
    } catch (cause) {
      throw new ApiError('unavailable', `cannot download the artifact "${name}": ${cause}`, { cause });
    }
  }
  try {
    await pipeline(body, createWriteStream(draft));
    if (artifact.digest && artifact.digest !== `sha256:${hash.digest('hex')}`) {
      throw new ApiError('conflict', `the artifact "${name}" does not have the digest that its job gave`);
    }
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}
