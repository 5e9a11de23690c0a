/** The commits of submodules that a snapshot can carry, because the user's clones of them have those commits. */

import { submoduleRef } from '../../protocol/ci/snapshot-refs.ts';
import type { Strings } from '../../protocol/core/names.ts';
import { commitsAt } from './commits.ts';
import { listRefs } from './refs.ts';
import type { Clone } from './working-tree.ts';

export interface CarriedSubmodule {
  clone: Clone;
  commit: string;
}

/** Those that `commits` of `parent` point at, to any depth. A job fetches the others from their addresses. */
export async function carriedSubmodules(parent: Clone, commits: string[]): Promise<CarriedSubmodule[]> {
  const carried: CarriedSubmodule[] = [];
  if (parent.submodules.size === 0) return carried;
  const links: Link[] = [];
  for (const commit of commits) links.push(...linksIn(await parent.git(['ls-tree', '-r', '-z', commit])));

  for (const [path, clone] of parent.submodules) {
    const wanted = new Set(links.filter((link) => link.path === path).map(({ commit }) => commit));
    const held = await commitsAt(clone.git, [...wanted]);
    carried.push(...held.map((commit) => ({ clone, commit })), ...(await carriedSubmodules(clone, held)));
  }
  return carried;
}

/** With history come the tags in it, for `git describe`. */
export async function submoduleRefs(carried: CarriedSubmodule[], history: boolean): Promise<Strings> {
  const refs: Strings = {};
  for (const { clone, commit } of carried) {
    refs[submoduleRef(commit)] = commit;
    const tags = history ? await listRefs(clone.git, `--merged=${commit}`, 'refs/tags') : [];
    for (const [name, id] of tags) refs[submoduleRef(commit, name)] = id;
  }
  return refs;
}

interface Link {
  path: string;
  commit: string;
}

function linksIn(tree: string): Link[] {
  const entries = tree.matchAll(/(?<=^|\0)160000 commit (\w+)\t([^\0]+)/g);
  return Array.from(entries, ([, commit = '', path = '']) => ({ path, commit }));
}
