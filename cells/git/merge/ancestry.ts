/** Questions about how commits are related. Every commit is given by its id. */
import { type Git, GitFailed } from '../disk/git.ts';

interface Reader {
  git(args: string[]): Promise<Buffer>;
}

/** Git answers "no" with the exit code 1. A commit that has been collected is no part of any history. */
async function answerOf(git: Reader, args: string[]): Promise<string | undefined> {
  try {
    return (await git.git(args)).toString().trim();
  } catch (error) {
    const isNo =
      error instanceof GitFailed && (error.exitCode === 1 || /Not a valid commit/.test(error.stderr));
    if (isNo) return undefined;
    throw error;
  }
}

/** A commit contains itself and its ancestors. */
export async function contains(git: Reader, commit: string, ancestor: string): Promise<boolean> {
  return (await answerOf(git, ['merge-base', '--is-ancestor', ancestor, commit])) !== undefined;
}

/** Of `commit` and a merge of all the `others`. Nothing if they have no history in common. */
export function mergeBaseOf(git: Reader, commit: string, others: string[]): Promise<string | undefined> {
  return answerOf(git, ['merge-base', commit, ...others]);
}

/** Those of `refs` whose commits `commit` contains. */
export async function refsWithin(git: Git, commit: string, refs: string[]): Promise<Set<string>> {
  if (refs.length === 0) return new Set();
  const args = ['for-each-ref', '--format=%(refname)', `--merged=${commit}`, ...refs];
  return new Set(await Array.fromAsync(git.lines(args))).intersection(new Set(refs));
}

async function graphOf(git: Git, options: string[], revisions: string[]): Promise<Map<string, string[]>> {
  const graph = new Map<string, string[]>();
  const input = revisions.map((revision) => `${revision}\n`).join('');
  for await (const line of git.lines(['rev-list', '--parents', ...options, '--stdin'], { input })) {
    const [id = '', ...parents] = line.split(' ');
    graph.set(id, parents);
  }
  return graph;
}

export async function parentsOf(git: Git, commits: string[]): Promise<Map<string, string[]>> {
  return commits.length === 0 ? new Map() : graphOf(git, ['--no-walk'], commits);
}

/** The commit that brought `head` to the line of `tip`'s first parents: a merge, or `head` itself. */
export async function arrivalOf(git: Git, head: string, tip: string): Promise<string> {
  const descendants = await graphOf(git, ['--ancestry-path'], [tip, `^${head}`]);
  let commit = tip;
  for (;;) {
    const [parent] = descendants.get(commit) ?? [];
    if (parent === undefined || (parent !== head && !descendants.has(parent))) return commit;
    commit = parent;
  }
}
