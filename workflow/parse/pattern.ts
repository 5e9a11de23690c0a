// GitHub's filter patterns. Matching keeps the set of all positions in the pattern that the text so far
// can have reached, so it takes pattern length times text length at worst. A RegExp would backtrack.
import { LIMITS } from '../core/limits.ts';

/** One character, or a run of them. */
interface Atom {
  accepts: (character: string) => boolean;
  optional: boolean;
  repeats: boolean;
}

interface Pattern {
  negated: boolean;
  /** `directories` is `**` and a slash at the start of a path segment, which may also match nothing. */
  atoms: (Atom | 'directories')[];
}

const ALPHABETS = ['abcdefghijklmnopqrstuvwxyz', 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', '0123456789'];

const PIECE = /\\(.)|\[([^\]]*)\]|(\*+\/?)|(.)/gsu;

/** What is wrong with a pattern, if anything. */
export function patternFault(source: string): string | undefined {
  const pattern = compile(source);
  return typeof pattern === 'string' ? pattern : undefined;
}

/**
 * Whether a list of patterns selects a name: the last one that matches decides, and one that starts
 * with `!` deselects. `spend` is told of the work done, and may throw to end it.
 */
export function patternList(sources: string[], spend: (steps: number) => void): (name: string) => boolean {
  const patterns = sources.map(compile).filter((pattern) => typeof pattern !== 'string');
  return (name) => patterns.findLast(({ atoms }) => matches(atoms, name, spend))?.negated === false;
}

function compile(source: string): Pattern | string {
  if (source.length > LIMITS.patternCharacters)
    return `is longer than the limit of ${LIMITS.patternCharacters}`;
  const negated = source.startsWith('!');
  const body = negated ? source.slice(1) : source;
  if (body === '') return 'is empty';

  const atoms: Pattern['atoms'] = [];
  for (const { 1: escaped, 2: set, 3: stars, 4: plain, index } of body.matchAll(PIECE)) {
    const last = atoms.at(-1);
    if (stars) {
      const deep = stars.startsWith('**');
      if (deep && stars.endsWith('/') && (index === 0 || body[index - 1] === '/')) {
        atoms.push('directories', { accepts: () => true, optional: true, repeats: true }, exactly('/'));
        continue;
      }
      atoms.push({ accepts: (character) => deep || character !== '/', optional: true, repeats: true });
      if (stars.endsWith('/')) atoms.push(exactly('/'));
    } else if (set !== undefined) {
      const accepts = characterSet(set);
      if (!accepts) return `has a faulty [${set}]: list characters, or ranges within a-z, A-Z or 0-9`;
      atoms.push({ accepts, optional: false, repeats: false });
    } else if (plain === '[') {
      return 'has a [ without a ]. Write \\[ for the character itself';
    } else if (plain === '?' || plain === '+') {
      if (typeof last !== 'object')
        return `has nothing before its ${plain}. Write \\${plain} for the character itself`;
      if (plain === '?') last.optional = true;
      else last.repeats = true;
    } else {
      atoms.push(exactly(escaped ?? plain));
    }
  }
  return { negated, atoms };
}

function exactly(wanted: string | undefined): Atom {
  return { accepts: (character) => character === wanted, optional: false, repeats: false };
}

function characterSet(set: string): Atom['accepts'] | undefined {
  const members = new Set<string>();
  for (const [, from = '', to] of set.matchAll(/(.)(?:-(.))?/gsu)) {
    members.add(from);
    if (to === undefined) continue;
    const alphabet = ALPHABETS.find((letters) => letters.includes(from) && letters.includes(to));
    if (!alphabet || from > to) return undefined;
    for (const member of alphabet.slice(alphabet.indexOf(from), alphabet.indexOf(to) + 1))
      members.add(member);
  }
  return members.size > 0 ? (character) => members.has(character) : undefined;
}

function matches(atoms: Pattern['atoms'], text: string, spend: (steps: number) => void): boolean {
  /** For each position, how many characters had been read when it was last reached. */
  const reachedAt: number[] = [];
  let read = 0;
  let positions: number[] = [];
  const reach = (position: number): void => {
    if (reachedAt[position] === read) return;
    reachedAt[position] = read;
    positions.push(position);
    const atom = atoms[position];
    if (atom === 'directories') reach(position + 3);
    if (atom === 'directories' || atom?.optional) reach(position + 1);
  };

  reach(0);
  for (const character of text) {
    const current = positions;
    spend(current.length);
    positions = [];
    read++;
    for (const position of current) {
      const atom = atoms[position];
      if (typeof atom !== 'object' || !atom.accepts(character)) continue;
      if (atom.repeats) reach(position);
      reach(position + 1);
    }
    if (positions.length === 0) return false;
  }
  return reachedAt[atoms.length] === read;
}
