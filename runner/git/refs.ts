import { type Git, isCommitId } from './git.ts';

export interface Target {
  commit: string;
  /** The full name. A bare commit has none. */
  ref?: string;
}

interface RefQuery {
  url: string;
  /** A commit id, a full ref, a branch or tag name, or empty for the default branch. */
  name: string;
  /** Which wins when a branch and a tag share the name. */
  prefer: 'heads' | 'tags';
  config?: Record<string, string>;
}

/** Asks a repository what a name points to now. */
export async function resolveRef(
  git: Git,
  { url, name, prefer, config }: RefQuery,
): Promise<Target | undefined> {
  if (isCommitId(name)) return { commit: name.toLowerCase() };
  const short = [`refs/${prefer}/${name}`, `refs/${prefer === 'heads' ? 'tags' : 'heads'}/${name}`];
  const candidates = name === '' || name === 'HEAD' ? ['HEAD'] : name.startsWith('refs/') ? [name] : short;
  const patterns = candidates.flatMap((ref) => [ref, `${ref}^{}`]);
  const listing = await git(['ls-remote', '--symref', '--', url, ...patterns], { config });

  const ids = new Map([...listing.matchAll(/^([0-9a-f]+)\t(.+)$/gm)].map(([, id, ref]) => [ref, id]));
  for (const ref of candidates) {
    const commit = ids.get(`${ref}^{}`) ?? ids.get(ref);
    if (commit) return { commit, ref: ref === 'HEAD' ? /^ref: (.+)\tHEAD$/m.exec(listing)?.[1] : ref };
  }
  return undefined;
}
