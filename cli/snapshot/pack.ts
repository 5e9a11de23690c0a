/** The git pack that a run's jobs check out from. */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Git } from '../git.ts';
import { shortRef } from '../repository.ts';
import type { SnapshotScope } from './scope.ts';
import { unlessMissing, type WorkingCommit } from './working-tree.ts';

export interface Pack {
  file: string;
  shallow: string[];
  refs: Record<string, string>;
}

export async function packSnapshot(
  { git, scratch, shallowFile }: WorkingCommit,
  { ref, sha }: { ref: string; sha: string },
  scope: SnapshotScope,
): Promise<Pack> {
  const own = ref.startsWith('refs/tags/') ? await listRefs(git, `--points-at=${sha}`, ref) : [];
  const { [ref]: moved, ...chosen } = await chooseRefs(git, sha, scope);
  const refs = { ...chosen, ...Object.fromEntries(own) };
  const ids = [...scope.names].filter((name) => name.length === sha.length && /^[0-9a-f]+$/.test(name));
  const others = await commitsAt(git, [...Object.values(refs), ...ids]);
  const tips = [...new Set([sha, ...others])];
  const boundary = async () =>
    (await readFile(shallowFile, 'utf8').catch(unlessMissing))?.match(/\w+/g) ?? [];
  const shallow = scope.history ? await boundary() : tips;
  const input = [...shallow.map((commit) => `--shallow ${commit}`), ...tips, ...Object.values(refs), ''].join(
    '\n',
  );
  const base = join(scratch, 'snapshot');
  const id = await git(
    ['-c', 'pack.packSizeLimit=0', 'pack-objects', '--revs', '--delta-base-offset', '--quiet', base],
    { input },
  );
  return { file: `${base}-${id}.pack`, shallow, refs };
}

/** By the names that they have on a server. Of a branch and its copy on `origin`, the newer one counts. */
async function listRefs(git: Git, ...filters: string[]): Promise<[ref: string, id: string][]> {
  const listed = await git([
    'for-each-ref',
    '--sort=committerdate',
    '--format=%(refname) %(objectname)',
    ...filters,
  ]);
  return Array.from(listed.matchAll(/^(\S+) (\w+)$/gm), ([, ref = '', id = '']) => [
    ref.replace('refs/remotes/origin/', 'refs/heads/'),
    id,
  ]);
}

async function chooseRefs(git: Git, sha: string, { history, names }: SnapshotScope): Promise<Pack['refs']> {
  const all = names.size > 0 ? await listRefs(git, 'refs/heads', 'refs/remotes/origin', 'refs/tags') : [];
  const named = all.filter(([ref]) => names.has(shortRef(ref)) && ref !== 'refs/heads/HEAD');
  return Object.fromEntries([
    ...named,
    ...(history ? await listRefs(git, `--merged=${sha}`, 'refs/tags') : []),
  ]);
}

/** The commits that the ids lead to, as far as the repository has them. */
async function commitsAt(git: Git, ids: string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const input = ids.map((id) => `${id}^{commit}\n`).join('');
  const env = { GIT_NO_LAZY_FETCH: '1' };
  return (await git(['cat-file', '--batch-check=%(objectname)'], { input, env })).match(/^\w+$/gm) ?? [];
}
