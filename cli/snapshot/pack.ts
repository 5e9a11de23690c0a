/** The git pack that a run's jobs check out from. */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { LFS_REF } from '../../protocol/ci/snapshot-refs.ts';
import type { Strings } from '../../protocol/core/names.ts';
import { commitsAt } from './commits.ts';
import { writeLfsTree } from './lfs.ts';
import { chooseRefs } from './refs.ts';
import type { SnapshotScope } from './scope.ts';
import { refuseSecretContent } from './secret-files.ts';
import { carriedSubmodules, submoduleRefs } from './submodules.ts';
import { type Clone, unlessMissing, type WorkingCommit } from './working-tree.ts';

export interface Pack {
  file: string;
  shallow: string[];
  refs: Strings;
}

export async function packSnapshot(
  working: WorkingCommit,
  run: { ref: string; sha: string },
  scope: SnapshotScope,
): Promise<Pack> {
  const { git } = working;
  const { all, named } = await chooseRefs(git, run, scope);
  const ids = [...scope.names].filter((name) => name.length === run.sha.length && /^[0-9a-f]+$/i.test(name));
  const tips = [...new Set([run.sha, ...(await commitsAt(git, [...named, ...ids]))])];

  const submodules = scope.submodules ? await carriedSubmodules(working, tips) : [];
  const checkouts = [...tips.map((commit) => ({ clone: working, commit })), ...submodules];
  const lfs = scope.lfs ? await writeLfsTree(working, checkouts) : undefined;
  const refs = {
    ...all,
    ...(await submoduleRefs(submodules, scope.history)),
    ...(lfs && { [LFS_REF]: lfs }),
  };

  const clones = [...new Set(checkouts.map(({ clone }) => clone))];
  const ends = scope.history
    ? (await Promise.all(clones.map(boundaryOf))).flat()
    : checkouts.map(({ commit }) => commit);
  const shallow = [...new Set(ends)];
  const wanted = [...tips, ...Object.values(refs)];
  const input = [...shallow.map((id) => `--shallow ${id}`), ...wanted, ''].join('\n');
  const base = join(working.scratch, 'snapshot');
  const id = await git(
    ['-c', 'pack.packSizeLimit=0', 'pack-objects', '--revs', '--delta-base-offset', '--quiet', base],
    { input },
  );
  if (scope.uploaded)
    await refuseSecretContent(git, working.secretFiles, { index: `${base}-${id}.idx`, tips: wanted });
  return { file: `${base}-${id}.pack`, shallow, refs };
}

/** The commits whose parents a shallow clone lacks. */
async function boundaryOf({ commonDir }: Clone): Promise<string[]> {
  return (await readFile(join(commonDir, 'shallow'), 'utf8').catch(unlessMissing))?.match(/\w+/g) ?? [];
}
