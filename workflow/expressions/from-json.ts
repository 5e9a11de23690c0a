// GitHub's `fromJSON` is Newtonsoft's reader, and workflows rely on what that takes beyond JSON: single quotes,
// bare keys, spare commas, comments, line breaks in strings, octal numbers, and any text after the first value.
// JSON5 both takes what it refuses and refuses what it takes, so no library will do.
import type { Json, JsonObject } from '../core/template.ts';

const DEEPEST = 64;
const LONGEST_INTEGER = 380;

/** .NET's white space, and the null character. */
const BLANK = String.raw`\0\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000`;
const BLANKS = new RegExp(`[${BLANK}]*`, 'y');
const COMMENT = /\/\/[^\r\n]*|\/\*.*?\*\//sy;
const BARE_KEY = /[\p{L}\p{Nd}_$]+/uy;
const WORD = new RegExp(
  String.raw`(?:true|false|null|undefined|NaN|-?Infinity)(?=[${BLANK},\]}]|/[*/]|$)`,
  'y',
);
const NUMBER = new RegExp(String.raw`[-.\d][-+.\da-fx]*(?=[${BLANK},\]})/]|$)`, 'iy');
const CONSTRUCTOR = new RegExp(String.raw`new[${BLANK}]+[\p{L}\p{Nd}]+[${BLANK}]*\(`, 'uy');
const UNESCAPED = { '"': /[^"\\]*/y, "'": /[^'\\]*/y };
const ESCAPE = /\\(?:[btnfr\\"'/]|u[\da-fA-F]{4})/y;
const CONTROLS: Record<string, string> = { b: '\b', t: '\t', n: '\n', f: '\f', r: '\r' };

/** The runner makes text of whatever is not JSON's, and so `undefined` is empty. */
const WORDS: Record<string, Json> = { true: true, false: false, null: null, undefined: '' };

export function fromJson(text: string): Json {
  if (text.trim() === '') throw new Error('fromJSON was given an empty string');
  return new Reader(text).document();
}

class Reader {
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  /** A comment that comes first is itself the first value. */
  document(): Json {
    this.#take(BLANKS);
    const comment = this.#take(COMMENT);
    if (comment === undefined) return this.#value(0);
    return comment.startsWith('//') ? comment.slice(2) : comment.slice(2, -2);
  }

  #value(depth: number): Json {
    const next = this.#peek();
    if (next === '"' || next === "'") return this.#string(next);
    // A value that is left out is `undefined`.
    if (next === ',') return '';
    if (this.#skip('{')) return this.#object(depth + 1);
    if (this.#skip('[')) return this.#list(']', depth + 1, () => this.#value(depth + 1));

    const word = this.#take(WORD);
    if (word !== undefined) return word in WORDS ? (WORDS[word] ?? null) : Number(word);
    const start = this.#at;
    const digits = this.#take(NUMBER);
    if (digits !== undefined) return numberOf(digits) ?? this.#refuse(start);
    return this.#constructed(depth + 1);
  }

  /** Keys ignore case: the first spelling stays, with the last value. */
  #object(depth: number): JsonObject {
    const members = new Map<string, [string, Json]>();
    this.#list('}', depth, () => {
      const key = this.#key();
      const folded = key.toLowerCase();
      members.set(folded, [members.get(folded)?.[0] ?? key, this.#value(depth)]);
    });
    return Object.fromEntries(members.values());
  }

  #key(): string {
    const next = this.#peek();
    const key = next === '"' || next === "'" ? this.#string(next) : (this.#take(BARE_KEY) ?? this.#refuse());
    this.#take(BLANKS);
    return this.#skip(':') ? key : this.#refuse();
  }

  /** Such as `new Date(1)`, which stays text. */
  #constructed(depth: number): string {
    const start = this.#at;
    if (this.#take(CONSTRUCTOR) === undefined) this.#refuse();
    this.#list(')', depth, () => this.#value(depth));
    return this.#text.slice(start, this.#at);
  }

  #list<T>(closer: string, depth: number, item: () => T): T[] {
    if (depth > DEEPEST) throw new Error(`fromJSON was given text that nests deeper than ${DEEPEST} levels`);
    const items: T[] = [];
    while (this.#peek() !== closer) {
      items.push(item());
      if (this.#peek() !== closer && !this.#skip(',')) this.#refuse();
    }
    this.#at++;
    return items;
  }

  #string(quote: '"' | "'"): string {
    this.#at++;
    let result = this.#take(UNESCAPED[quote]) ?? '';
    while (!this.#skip(quote)) {
      const code = (this.#take(ESCAPE) ?? this.#refuse()).slice(1);
      result +=
        code.length > 1 ? String.fromCharCode(Number(`0x${code.slice(1)}`)) : (CONTROLS[code] ?? code);
      result += this.#take(UNESCAPED[quote]);
    }
    return result.toWellFormed();
  }

  /** The next character that is neither blank nor in a comment. */
  #peek(): string {
    do this.#take(BLANKS);
    while (this.#text[this.#at] === '/' && this.#take(COMMENT) !== undefined);
    return this.#text.charAt(this.#at);
  }

  #skip(character: string): boolean {
    if (this.#text[this.#at] !== character) return false;
    this.#at++;
    return true;
  }

  #take(pattern: RegExp): string | undefined {
    const start = this.#at;
    pattern.lastIndex = start;
    if (!pattern.test(this.#text)) return undefined;
    this.#at = pattern.lastIndex;
    return this.#text.slice(start, this.#at);
  }

  /** It quotes nothing: a piece of a secret would be too short to be masked. */
  #refuse(at = this.#at): never {
    const lines = this.#text.slice(0, at).split('\n');
    const where = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
    throw new Error(`fromJSON was given text that stops being JSON at ${where}`);
  }
}

function numberOf(text: string): number | undefined {
  if (/^0[^.e]/i.test(text)) {
    // Hexadecimal or octal, as the bits of a signed 64-bit integer.
    if (!/^0(x0*[\da-f]{1,16}|0*[0-7]{1,22})$/i.test(text)) return undefined;
    const bits = BigInt(/^0x/i.test(text) ? text : `0o${text}`);
    return bits < 2n ** 64n ? Number(BigInt.asIntN(64, bits)) : undefined;
  }
  if (/^-?\d+$/.test(text)) return text.length <= LONGEST_INTEGER ? Number(text) : undefined;
  return /^-?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : undefined;
}
