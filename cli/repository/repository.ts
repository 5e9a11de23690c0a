/** What an event says about the user's repository. Only reads. */
import { realpath, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { BadInput } from '../core/bad-input.ts';
import { type Git, GitFailed, gitIn, orNothing } from './git.ts';

export interface Repository {
  /** The folder that the user named. */
  dir: string;
  /** The top of its working tree. */
  top: string;
  git: Git;
  /** `owner/name`. */
  name: string;
  /** The URL of `origin`, or else `top`. Unlike `name`, no other repository has the same. */
  source: string;
  /** Nothing before the first commit. */
  head: string | undefined;
  ref: string;
  /** The branch that `ref` tracks. */
  upstream: string | undefined;
  /** The commit of each branch, local or remote, by its full name. */
  branches: Map<string, string>;
  defaultBranch: string;
  actor: string;
  email: string | undefined;
}

/** For a repository whose `origin` does not name its default branch. */
const USUAL_DEFAULTS = ['main', 'master', 'trunk', 'develop'];

/** The top of the working tree that `folder` is in. */
export async function topOf(folder: string): Promise<string> {
  if (!(await stat(folder).catch(() => undefined))?.isDirectory())
    throw new BadInput(`${folder} is not a folder`);
  const dir = await realpath(folder);
  return gitIn(dir)(['rev-parse', '--show-toplevel']).catch((error: unknown) => {
    if (!(error instanceof GitFailed && error.message.includes('not a git repository'))) throw error;
    throw new BadInput(
      `${dir} is not a git repository. Run "git init" there, or name another folder with -C`,
    );
  });
}

export async function openRepository(folder: string): Promise<Repository> {
  const top = await topOf(folder);
  const dir = await realpath(folder);
  const git = gitIn(top);
  const ask = (...args: string[]) => orNothing(git(args));
  const [head, branch, settings = '', listed = ''] = await Promise.all([
    ask('rev-parse', '--verify', 'HEAD'),
    ask('symbolic-ref', 'HEAD'),
    ask('config', '--get-regexp', '^(remote\\.origin\\.url|user\\.(name|email))$'),
    ask(
      'for-each-ref',
      '--format=%(refname) %(objectname) %(upstream)%(symref)',
      'refs/heads',
      'refs/remotes',
    ),
  ]);
  const setting = new Map(Array.from(settings.matchAll(/^(\S+) (.+)$/gm), ([, key, value]) => [key, value]));
  const origin = setting.get('remote.origin.url');
  const refs = listed.split('\n').map((line) => line.split(' '));
  const branches = new Map(refs.flatMap(([name, id]) => (name && id ? [[name, id]] : [])));
  const follows = (name: string): string | undefined =>
    refs.find(([each]) => each === name)?.[2] || undefined;
  const usual = USUAL_DEFAULTS.find(
    (name) => branches.has(`refs/heads/${name}`) || branches.has(`refs/remotes/origin/${name}`),
  );
  // A detached HEAD goes by a branch or tag that points at it.
  const ref =
    branch ??
    (await ask(
      'for-each-ref',
      '--count=1',
      '--format=%(refname)',
      '--points-at=HEAD',
      'refs/heads',
      'refs/tags',
    )) ??
    'refs/heads/detached';
  return {
    dir,
    top,
    git,
    name: repositoryName(origin, top),
    source: origin ?? top,
    head,
    ref,
    upstream: follows(ref),
    branches,
    defaultBranch:
      follows('refs/remotes/origin/HEAD')?.replace('refs/remotes/origin/', '') ??
      usual ??
      shortRef(branch ?? 'main'),
    actor: slug(setting.get('user.name') ?? process.env.USER ?? 'waggle'),
    email: setting.get('user.email'),
  };
}

export function shortRef(ref: string): string {
  return ref.replace(/^refs\/(heads|tags)\//, '');
}

function repositoryName(origin: string | undefined, top: string): string {
  const [, owner, name] = origin?.match(/([^/:]+)\/([^/]+?)(?:\.git)?\/*$/) ?? [];
  return owner && name ? `${slug(owner)}/${slug(name)}` : `local/${slug(basename(top))}`;
}

function slug(text: string): string {
  return text.replace(/^\.+$|[^\w.-]+/g, '-').slice(0, 100) || 'unnamed';
}
