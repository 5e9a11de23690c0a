/** `NAME=VALUE`, on the command line and in files. No error repeats a value, since it may be a secret. */
import { LIMITS } from '../../protocol/core/limits.ts';
import { BadInput } from './bad-input.ts';
import { readText } from './read-text.ts';

export function splitPair(flag: string, pair: string): [name: string, value: string] {
  const equals = pair.indexOf('=');
  if (equals < 1) throw new BadInput(`${flag} takes NAME=VALUE`);
  return [pair.slice(0, equals), pair.slice(equals + 1)];
}

/** Secrets or variables. Later files win over earlier ones, and the command line over all. */
export async function namedValues(
  flag: string,
  files: string[],
  pairs: string[],
): Promise<Record<string, string>> {
  const entries: [string, string][] = [];
  for (const file of files) entries.push(...parseEnvFile(file, await readText(file, LIMITS.requestBytes)));
  for (const pair of pairs) {
    // A bare name takes its value from the environment, which keeps it out of the shell's history.
    const inherited = process.env[pair];
    if (inherited === undefined && !pair.includes('=')) {
      throw new BadInput(`${flag} takes NAME=VALUE, or the NAME of an environment variable that is set`);
    }
    entries.push(inherited === undefined ? splitPair(flag, pair) : [pair, inherited]);
  }
  return Object.fromEntries(entries);
}

const BLANK = /[^\S\n]*(?:#.*)?(?:\n|$)/y;
const NAME = /[^\S\n]*(?:export[^\S\n]+)?([a-z_]\w*)[^\S\n]*=/iy;
const QUOTED = /[^\S\n]*(?:'([^']*)'|"((?:[^"\\]|\\.)*)")/sy;
const BARE = /[^\n]*/y;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', '"': '"', '\\': '\\' };

/** The `.env` format. Node's own parser drops a line that it cannot read, and cuts a password at its `#`. */
export function parseEnvFile(file: string, source: string): [string, string][] {
  const text = source.replace(/\r\n?/g, '\n');
  const entries: [string, string][] = [];
  let position = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = position;
    const match = pattern.exec(text);
    if (match) position = pattern.lastIndex;
    return match;
  };

  while (position < text.length) {
    if (take(BLANK)) continue;
    const start = position;
    const refuse = (cause: string): never => {
      throw new BadInput(`${file}:${text.slice(0, start).split('\n').length}: ${cause}`);
    };
    const name = take(NAME)?.[1] ?? refuse('expected NAME=VALUE, with a name of letters, digits and _');
    const quoted = take(QUOTED);
    if (quoted) {
      const [, literal, escaped = ''] = quoted;
      if (!take(BLANK)) refuse(`the value of ${name} goes on after its closing quote`);
      entries.push([
        name,
        literal ?? escaped.replace(/\\(.)/g, (all, letter: string) => ESCAPES[letter] ?? all),
      ]);
    } else {
      const value = (take(BARE)?.[0] ?? '').replace(/\s#.*/, '').trim();
      if (/^['"]/.test(value)) refuse(`the value of ${name} has no closing quote`);
      entries.push([name, value]);
    }
  }
  return entries;
}
