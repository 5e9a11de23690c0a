import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { lstat, readdir, realpath, stat } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { Minimatch } from 'minimatch';

const FOLLOW = '--follow-symbolic-links';
const SYNTAX = { dot: true, nobrace: true, nocomment: true, noext: true, nonegate: true };

interface Pattern {
  excludes: boolean;
  /** The leading folders that hold no wildcard. */
  root: string;
  itself: Minimatch;
  below: Minimatch;
}

/**
 * GitHub's `hashFiles`: the SHA-256 of the files' SHA-256s, or empty if none matches. Files are taken
 * in the order of `@actions/glob`, so that a cache key has the same value here as there.
 */
export async function hashFiles(workspace: string, args: string[], signal: AbortSignal): Promise<string> {
  const follow = args[0]?.toLowerCase() === FOLLOW;
  const patterns = args
    .slice(Number(follow))
    .flatMap((arg) => arg.split('\n'))
    .flatMap((line) => parsePattern(line.trim(), workspace));
  const includes = patterns.filter(({ excludes }) => !excludes);
  const roots = [...new Set(includes.map(({ root }) => root))];
  const outermost = roots.filter((root) => !roots.some((other) => other !== root && contains(other, root)));

  async function* walk(path: string, ancestors: string[]): AsyncGenerator<string> {
    signal.throwIfAborted();
    const chosen = patterns.findLast(({ itself, below }) => itself.match(path) || below.match(path));
    if (!chosen && path !== '' && !includes.some(({ below }) => below.match(path, true))) return;
    const absolute = join(workspace, path);
    const stats = await (follow ? stat : lstat)(absolute).catch(() => undefined);
    if (stats?.isDirectory()) {
      const real = follow ? await realpath(absolute) : absolute;
      if (ancestors.includes(real)) return;
      for (const name of await readdir(absolute)) yield* walk(posix.join(path, name), [...ancestors, real]);
    } else if (chosen && !chosen.excludes && (await stat(absolute).catch(() => undefined))?.isFile()) {
      yield absolute;
    }
  }

  const total = createHash('sha256');
  let found = false;
  for (const root of outermost) {
    for await (const file of walk(root, [])) {
      const hash = createHash('sha256');
      for await (const bytes of createReadStream(file, { signal })) hash.update(bytes);
      total.update(hash.digest());
      found = true;
    }
  }
  return found ? total.digest('hex') : '';
}

/** Relative to the workspace. Files outside it never count. */
function parsePattern(line: string, workspace: string): Pattern[] {
  if (line === '' || line.startsWith('#')) return [];
  const [, marks = '', written = ''] = /^([!\s]*)(.*)$/.exec(line) ?? [];
  const inside = contains(workspace, written) ? `.${written.slice(workspace.length)}` : written;
  if (inside.split('/').includes('..')) throw new Error(`hashFiles: the pattern "${line}" may not hold ".."`);
  if (/^(\/|~\/)/.test(inside)) return [];

  const segments = inside.split('/').filter((segment) => segment !== '' && segment !== '.');
  const wild = segments.findIndex((segment) => /[*?[\\]/.test(segment));
  const below = new Minimatch([...segments, '**'].join('/'), SYNTAX);
  return [
    {
      excludes: marks.split('!').length % 2 === 0,
      root: segments.slice(0, wild < 0 ? undefined : wild).join('/'),
      itself: inside.endsWith('/') ? below : new Minimatch(segments.join('/'), SYNTAX),
      below,
    },
  ];
}

function contains(folder: string, path: string): boolean {
  return folder === '' || `${path}/`.startsWith(`${folder}/`);
}
