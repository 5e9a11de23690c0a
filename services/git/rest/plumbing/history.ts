/** Walks commits. Every commit is given by its id. */
import { escapeRegExp } from 'es-toolkit';
import { type Commit, readCommits } from './commits.ts';
import { type GitReader, literal } from './reader.ts';
import { isPath } from './trees.ts';

export interface Filter {
  path?: string;
  /** An email address, or else a name, or what stands before an address's `@`. */
  author?: string;
  committer?: string;
  since?: number;
  until?: number;
  /** Leaves out this commit and its ancestors. */
  after?: string;
}

function patternFor(person: string): string {
  const text = escapeRegExp(person);
  return person.includes('@') ? `<${text}>` : `^${text} <|<${text}@`;
}

function argumentsFor(head: string, { path, author, committer, since, until, after }: Filter): string[] {
  const seconds = (at: number) => Math.max(0, Math.floor(at / 1000));
  return [
    ...['--extended-regexp', '--regexp-ignore-case'],
    author && `--author=${patternFor(author)}`,
    committer && `--committer=${patternFor(committer)}`,
    since !== undefined && `--max-age=${seconds(since)}`,
    until !== undefined && `--min-age=${seconds(until)}`,
    ...[head, after && `^${after}`, '--', path && literal(path)],
  ]
    .filter((argument) => typeof argument === 'string' && argument !== '')
    .map(String);
}

/** The newest first, from position `start` up to `end`. */
export async function listCommits(
  git: GitReader,
  head: string,
  filter: Filter,
  [start, end]: [number, number],
): Promise<Commit[]> {
  if (end <= start || (filter.path && !isPath(filter.path))) return [];
  const range = [`--skip=${start}`, `--max-count=${end - start}`];
  return readCommits(git, await git.lines(['rev-list', ...range, ...argumentsFor(head, filter)]));
}

export async function countCommits(git: GitReader, head: string, after?: string): Promise<number> {
  return Number(await git.read(['rev-list', '--count', ...argumentsFor(head, { after })]));
}

/** Which commit last changed each run of lines, in their order. Lines count from 1. */
export async function blame(
  git: GitReader,
  commit: string,
  path: string,
): Promise<{ sha: string; line: number; lines: number }[]> {
  const output = await git.lines(['blame', '--incremental', commit, '--', path]);
  const ranges = output.flatMap((text) => {
    const [, sha, line, lines] = /^([0-9a-f]{40}) \d+ (\d+) (\d+)$/.exec(text) ?? [];
    return sha ? { sha, line: Number(line), lines: Number(lines) } : [];
  });
  return ranges.sort((a, b) => a.line - b.line);
}
