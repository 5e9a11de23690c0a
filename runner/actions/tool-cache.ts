import { existsSync } from 'node:fs';
import { link, mkdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { hasCode } from '../core/failure.ts';

/** Puts the runner's own Node where `actions/setup-node` looks, so that this version needs no download. */
export async function seedToolCache(toolCache: string): Promise<void> {
  const prefix = join(toolCache, 'node', process.versions.node, process.arch);
  if (existsSync(`${prefix}.complete`) && existsSync(join(prefix, 'bin', 'node'))) return;

  await mkdir(join(prefix, 'bin'), { recursive: true });
  // Node follows a symbolic link to find its prefix, and `npm install -g` would then write beside the runner's.
  const node = join(prefix, 'bin', 'node');
  await link(process.execPath, node).catch(() => symlinkOnce(process.execPath, node));
  for (const tool of ['npm', 'npx', 'corepack']) {
    const beside = join(dirname(process.execPath), tool);
    if (existsSync(beside)) await symlinkOnce(beside, join(prefix, 'bin', tool));
  }
  await writeFile(`${prefix}.complete`, '');
}

/** Another runner may be seeding the same cache. */
async function symlinkOnce(target: string, path: string): Promise<void> {
  await symlink(target, path).catch((error: unknown) => {
    if (!hasCode(error, 'EEXIST')) throw error;
  });
}
