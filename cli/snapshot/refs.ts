/** Which branches and tags go into a snapshot. */
import type { Strings } from '../../protocol/core/names.ts';
import { type Git, orNothing } from '../repository/git.ts';
import { shortRef } from '../repository/repository.ts';
import type { SnapshotScope } from './scope.ts';

/** By its name on a server. */
type Ref = [name: string, id: string];

export interface ChosenRefs {
  all: Strings;
  /** The ids of those that a checkout may ask for by name. */
  named: string[];
}

interface Run {
  ref: string;
  sha: string;
}

export async function chooseRefs(
  git: Git,
  run: Run,
  { history, names, uploaded }: SnapshotScope,
): Promise<ChosenRefs> {
  // The runner points the run's ref at its commit. Only an annotated tag says more than that.
  const own = run.ref.startsWith('refs/tags/') ? await annotatedTag(git, run) : [];
  if (!history && names.size === 0) return { all: Object.fromEntries(own), named: [] };

  const [pushed, local, tags] = await Promise.all([
    listRefs(git, 'refs/remotes/origin'),
    listRefs(git, 'refs/heads'),
    listRefs(git, 'refs/tags'),
  ]);
  const usable = (...lists: Ref[][]) => withoutClashes(run.ref, lists.flat());
  // GitHub knows a branch as it is on `origin`, so that copy comes first.
  const named = usable(pushed, local, tags).filter(([name]) => names.has(shortRef(name)));
  const chosen = [...named];
  if (history && uploaded) {
    const sent = [run.sha, ...[...named, ...pushed].map(([, id]) => id)];
    chosen.push(...pushed, ...(await tagsOutsideLocalWork(git, sent)));
  } else if (history) {
    chosen.push(...pushed, ...local, ...tags);
  }
  return { all: Object.fromEntries([...own, ...usable(chosen)]), named: named.map(([, id]) => id) };
}

export async function listRefs(git: Git, ...filters: string[]): Promise<Ref[]> {
  const listed = await git(['for-each-ref', '--format=%(refname) %(objectname)', ...filters]);
  return Array.from(
    listed.matchAll(/^(.+) (\w+)$/gm),
    ([, name = '', id = '']): Ref => [name.replace(/^refs\/remotes\/origin\//, 'refs/heads/'), id],
  ).filter(([name]) => name !== 'refs/heads/HEAD');
}

/** If the run's commit is the working tree on top of the tag's, this is a copy that points there, without a signature. */
async function annotatedTag(git: Git, { ref, sha }: Run): Promise<Ref[]> {
  const exact = await listRefs(git, `--points-at=${sha}`, ref);
  const text = exact.length === 0 && (await orNothing(git(['cat-file', 'tag', ref])));
  if (!text) return exact;
  const input = `${text}\n`
    .replace(/^.*\n.*\n/, `object ${sha}\ntype commit\n`)
    .replace(/^-----BEGIN .*/ms, '');
  return [[ref, await git(['hash-object', '-t', 'tag', '-w', '--stdin'], { input })]];
}

/** A tag on a branch that stays on this machine would take that branch's commits along. */
async function tagsOutsideLocalWork(git: Git, sent: string[]): Promise<Ref[]> {
  const input = sent.map((id) => `^${id}\n`).join('');
  const listed = await git(['rev-list', '--parents', '--branches', '--stdin'], { input });
  const lines = listed.match(/.+/g)?.map((line) => line.split(' ')) ?? [];
  const unsent = new Set(lines.map(([commit]) => commit));
  const earliest = lines.filter(([, ...parents]) => !parents.some((parent) => unsent.has(parent)));
  return listRefs(git, ...earliest.map(([commit]) => `--no-contains=${commit}`), 'refs/tags');
}

/** One repository cannot have both `fix` and `fix/typo`. The earlier of two wins, and `own` before all. */
function withoutClashes(own: string, refs: Ref[]): Ref[] {
  const [files, folders] = [new Set<string>(), new Set<string>()];
  const admit = (name: string): boolean => {
    const parents = Array.from(name.matchAll(/\//g), ({ index }) => name.slice(0, index));
    if (files.has(name) || folders.has(name) || parents.some((parent) => files.has(parent))) return false;
    files.add(name);
    for (const parent of parents) folders.add(parent);
    return true;
  };
  admit(own);
  return refs.filter(([name]) => admit(name));
}
