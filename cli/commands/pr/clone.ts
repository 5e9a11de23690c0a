/** What the git repository in the current folder says about hosted repositories and pull requests. */
import type { GitAddresses } from '../../../protocol/git/addresses.ts';
import { gitIn, orNothing } from '../../repository/git.ts';

export const ask = (...args: string[]): Promise<string | undefined> => orNothing(gitIn('.')(args));

export async function isInClone(): Promise<boolean> {
  return (await ask('rev-parse', '--is-inside-work-tree')) === 'true';
}

/** Nothing if HEAD is detached. */
export async function currentBranch(): Promise<string | undefined> {
  return (await ask('symbolic-ref', '--quiet', 'HEAD'))?.replace('refs/heads/', '');
}

export function tipOf(branch: string): Promise<string | undefined> {
  return ask('rev-parse', '--verify', '--quiet', `refs/heads/${branch}`);
}

/** The ref on the server that a branch follows. */
export function upstreamOf(branch: string): Promise<string | undefined> {
  return ask('config', `branch.${branch}.merge`);
}

/** False also where `sha` has never been fetched. */
export async function isAncestor(ancestor: string, sha: string): Promise<boolean> {
  return (await ask('merge-base', ancestor, sha)) === ancestor;
}

export interface Remote {
  name: string;
  /** `OWNER/NAME`, which may be a former name. */
  repository: string;
}

/** Those that lead to the server, `origin` first. */
export async function hostedRemotes({ server, ssh }: GitAddresses): Promise<Remote[]> {
  const hosts = [new URL(server).host, ssh];
  const listed = (await ask('remote', '--verbose')) ?? '';
  const remotes = [...listed.matchAll(/^(\S+)\t(\S+) \(fetch\)/gm)].flatMap(([, name = '', address = '']) => {
    const url = URL.parse(address.includes('://') ? address : `ssh://${address.replace(':', '/')}`);
    const repository = /^\/+([^/]+\/[^/]+?)(\.git)?\/?$/.exec(url?.pathname ?? '')?.[1];
    return url && repository && hosts.includes(url.host) ? { name, repository } : [];
  });
  return remotes.sort((a, b) => Number(b.name === 'origin') - Number(a.name === 'origin'));
}
