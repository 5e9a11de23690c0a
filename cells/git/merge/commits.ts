/** Reads the commits that a merge takes in, and writes those that it makes. */
import { Readable } from 'node:stream';
import { formatCommit, type Identity, type NewCommit } from '../../../protocol/git/commit-text.ts';
import { NewObjects } from '../../../protocol/git/new-objects.ts';
import { batches } from '../../platform/runtime/batches.ts';
import type { Git } from '../disk/git.ts';

export interface ReadCommit {
  id: string;
  parents: string[];
  author: Identity;
  message: string;
}

const FIELDS = ['%H', '%P', '%an', '%ae', '%ad', '%B'];

/** Parents before their children, in the order in which `git rebase` takes them. `selection` is for `git log`. */
export async function readCommits(git: Git, selection: string[]): Promise<ReadCommit[]> {
  const format = ['-z', '--date=raw', `--format=${FIELDS.join('%x00')}`];
  const output = await git.git(['log', '--reverse', '--topo-order', ...format, ...selection, '--']);
  return batches(output.toString().split('\0').slice(0, -1), FIELDS.length).map((fields) => {
    const [id = '', parents = '', name = '', email = '', date = '', message = ''] = fields;
    // Git gives no date for one that is malformed.
    const [seconds, zone = '+0000'] = date.split(' ');
    const author = { name, email, at: Number(seconds) * 1000, zone };
    return { id, parents: parents.split(' ').filter(Boolean), author, message };
  });
}

/** `make` adds commits and gets their ids at once. One process then stores them, however many they are. */
export async function writeCommits<T>(git: Git, make: (add: (commit: NewCommit) => string) => T): Promise<T> {
  const objects = new NewObjects();
  const made = make((commit) => objects.add('commit', formatCommit(commit)));
  await git.git(['index-pack', '--stdin'], { input: Readable.from(objects.pack()) });
  return made;
}

/**
 * A commit that no ref will ever name. Git 2.39 cannot be told a merge's base, so it is given a commit with the
 * tree that is wanted, and with parents that lead it to that base.
 */
export async function writeStandIn(git: Git, tree: string, parents: string[]): Promise<string> {
  const identity = ['-c', 'user.name=Waggle', '-c', 'user.email=waggle@localhost'];
  const links = parents.flatMap((parent) => ['-p', parent]);
  const id = await git.git([...identity, 'commit-tree', '-m', 'Stand-in', ...links, `${tree}^{tree}`]);
  return id.toString().trim();
}
