/** A run's artifacts, one item to a name. All attempts share them, so that a re-run finds what its kept jobs made. */

import * as z from 'zod';
import { Artifact } from '../../../protocol/ci/artifacts.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { splitRunId } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import { derivedId } from '../../platform/runtime/ids.ts';
import type { Key } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import { downloadUrl } from '../archives/blobs.ts';

export const StoredArtifact = z.object({ artifact: Artifact, manifest: z.string(), epoch: z.int() });
export type StoredArtifact = z.infer<typeof StoredArtifact>;

export const ARTIFACT = {
  name: 'artifacts',
  owner: 'tenant',
  move: { pass: 'attached', as: 'copy' },
  sealed: 'nothing',
  dueAt: 'never',
  schema: StoredArtifact,
  expiresAt: ({ artifact }) => artifact.expiresAt,
} satisfies Kind<StoredArtifact>;

interface ArtifactName {
  run: string;
  name: string;
}

const PREFIX = 'artifact#';

function partition(tenant: string, run: string): string {
  return `${ARTIFACT.name}#${tenant}#${splitRunId(run).firstAttempt}`;
}

export function artifactKey(tenant: string, { run, name }: ArtifactName): Key {
  return { pk: partition(tenant, run), sk: PREFIX + derivedId(26, name) };
}

export async function getArtifact(
  cell: Cell,
  tenant: string,
  name: ArtifactName,
): Promise<StoredArtifact | undefined> {
  const stored = await cell.table.get(ARTIFACT, artifactKey(tenant, name));
  return stored && stored.artifact.expiresAt > cell.clock.now() ? stored : undefined;
}

/** The artifact, if it points to that manifest. */
export async function artifactNaming(
  cell: Cell,
  tenant: string,
  name: ArtifactName,
  manifest: string,
): Promise<Artifact | undefined> {
  const stored = await getArtifact(cell, tenant, name);
  return stored?.manifest === manifest ? stored.artifact : undefined;
}

/** Oldest first. */
export async function artifactsOf(cell: Cell, tenant: string, run: string): Promise<Artifact[]> {
  return (await cell.table.list(ARTIFACT, partition(tenant, run), PREFIX))
    .map(({ artifact }) => artifact)
    .filter(({ expiresAt }) => expiresAt > cell.clock.now())
    .sort((a, b) => a.createdAt - b.createdAt);
}

export async function artifactDownload(
  cell: Cell,
  tenant: string,
  name: ArtifactName,
): Promise<{ artifact: Artifact; url: string }> {
  const stored = await getArtifact(cell, tenant, name);
  const url = stored && (await downloadUrl(cell, { tenant, id: stored.manifest }));
  if (!url) throw new ApiError('not-found', `run ${name.run} has no artifact "${name.name}"`);
  return { artifact: stored.artifact, url };
}

/** For a manifest that has been dropped. */
export function unlistArtifact(
  cell: Cell,
  tenant: string,
  name: ArtifactName,
  manifest: string,
): Promise<void> {
  return cell.table.deleteWhile(
    ARTIFACT,
    artifactKey(tenant, name),
    (stored) => stored.manifest === manifest,
  );
}
