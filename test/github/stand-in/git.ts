/** Real git, kept from the machine's own configuration. */
import { execFile } from 'node:child_process';
import { readdir } from 'node:fs/promises';
import { promisify } from 'node:util';
import type { Repository } from './world.ts';

export const GIT_ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_TERMINAL_PROMPT: '0',
  GIT_AUTHOR_NAME: 'Test',
  GIT_AUTHOR_EMAIL: 'test@example.com',
  GIT_COMMITTER_NAME: 'Test',
  GIT_COMMITTER_EMAIL: 'test@example.com',
};

export async function gitBytes(cwd: string, ...args: string[]): Promise<Buffer> {
  const options = { cwd, env: GIT_ENV, encoding: 'buffer', maxBuffer: 1 << 28 } as const;
  return (await promisify(execFile)('git', args, options)).stdout;
}

export const git = async (cwd: string, ...args: string[]) =>
  (await gitBytes(cwd, ...args)).toString().trimEnd();

/** For a question whose answer may be no. */
export const tryGit = (cwd: string, ...args: string[]) => git(cwd, ...args).catch(() => undefined);

export async function refsOf({ dir }: Repository): Promise<Map<string, string>> {
  const lines = await git(
    dir,
    'for-each-ref',
    '--format=%(refname) %(objectname)',
    'refs/heads',
    'refs/tags',
  );
  return new Map(lines ? lines.split('\n').map((line) => line.split(' ') as [string, string]) : []);
}

/** It has no object, loose or packed. */
export async function isEmpty({ dir }: Repository): Promise<boolean> {
  const folders = await Promise.all([readdir(`${dir}/objects`), readdir(`${dir}/objects/pack`)]);
  return folders.flat().every((name) => name === 'info' || name === 'pack');
}

/** Newest first. */
export async function commitsOf({ dir }: Repository, ...range: string[]) {
  const log = (await tryGit(dir, 'log', '-z', '--format=%H%n%T%n%P%n%B', ...range, '--')) ?? '';
  return log
    .split('\0')
    .filter(Boolean)
    .map((entry) => {
      const [sha, tree, parents, ...message] = entry.split('\n');
      return {
        sha,
        tree,
        parents: parents.split(' ').filter(Boolean),
        message: message.join('\n').trimEnd(),
      };
    });
}

export const commitOf = async (repository: Repository, ref: string) =>
  (await commitsOf(repository, '-1', '--end-of-options', ref)).at(0);

export async function entriesOf({ dir }: Repository, ...args: string[]) {
  const listing = await tryGit(dir, 'ls-tree', '-z', '-l', ...args);
  return listing
    ?.split('\0')
    .filter(Boolean)
    .map((line) => {
      const [, mode, type, sha, size, path] = /^(\d+) (\w+) (\w+) +(\S+)\t(.*)$/s.exec(line) ?? [];
      return { mode, type, sha, size: Number(size) || 0, path };
    });
}

/** Since the merge base, as GitHub compares. */
export async function diffOf({ dir }: Repository, base: string, head: string) {
  const fields = (await git(dir, 'diff', '-z', '-M', '--name-status', `${base}...${head}`)).split('\0');
  const files = [];
  while (fields.length > 1) {
    const status = { A: 'added', D: 'removed', R: 'renamed' }[fields.shift()[0]] ?? 'modified';
    const previous_filename = status === 'renamed' ? fields.shift() : undefined;
    files.push({ status, previous_filename, filename: fields.shift() });
  }
  return files;
}
