/**
 * Reads the outline of an expression that RE2 has accepted, since re2js does not expose its own tree. The outline may
 * match more than the expression, and never less: flags and assertions are dropped, and large classes become `any`.
 */
export type Outline =
  | { kind: 'any' }
  | { kind: 'one-of'; characters: string[] }
  | { kind: 'sequence'; of: Outline[] }
  | { kind: 'choice'; of: Outline[] }
  | { kind: 'repeat'; of: Outline; min: number; max: number };

const ANY: Outline = { kind: 'any' };
const EMPTY: Outline = { kind: 'sequence', of: [] };
const LARGEST_CLASS = 8;
const CONTROLS: Record<string, string> = { a: '\x07', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

const NAMED_CLASS = /\\[dsw]|\\p(?:\{[^}]*\}|.)/iy;
const COUNT = /(?:([*+?])|\{(0|[1-9]\d*)(,(0|[1-9]\d*)?)?\})\??/y;

/** `namesLineEnd` is whether it asks for a line ending in so many words, as `\n` and `(?s)` do and `\s` does not. */
export function outlineOf(source: string): { outline: Outline; namesLineEnd: boolean } {
  const reader = new Reader(source);
  return { outline: reader.choice(), namesLineEnd: reader.namesLineEnd };
}

class Reader {
  namesLineEnd = false;
  readonly #source: string;
  #at = 0;

  constructor(source: string) {
    this.#source = source;
  }

  choice(): Outline {
    const of = [this.#sequence()];
    while (this.#take(/\|/y)) of.push(this.#sequence());
    return { kind: 'choice', of };
  }

  #sequence(): Outline {
    const of: Outline[] = [];
    while (!this.#take(/(?=[|)])|$/y)) {
      const count = this.#take(COUNT);
      if (count) of.push({ kind: 'repeat', of: of.pop() ?? EMPTY, ...boundsOf(count) });
      else of.push(...this.#atoms());
    }
    return { kind: 'sequence', of };
  }

  /** A count applies to the last atom before it. `\Q…\E` gives several, and `(?i)` none. */
  #atoms(): Outline[] {
    const quoted = this.#take(/\\Q(.*?)(?:\\E|$)/sy);
    if (quoted) return [...(quoted[1] ?? '')].map((character) => this.#oneOf([character]));
    const flags = this.#take(/\(\?([imsU]*)(?:-[imsU]*)?([:)])/y);
    if (flags?.[1]?.includes('s')) this.namesLineEnd = true;
    if (flags?.[2] === ')') return [];
    if (flags || this.#take(/\((?:\?P?<[^>]*>)?/y)) {
      const group = this.choice();
      this.#take(/\)/y);
      return [group];
    }
    if (this.#take(/[$^]|\\[AbBz]/y)) return [EMPTY];
    if (this.#take(/\./y) || this.#take(NAMED_CLASS)) return [ANY];
    return [this.#take(/\[/y) ? this.#class() : this.#oneOf([this.#character()])];
  }

  #class(): Outline {
    const negated = this.#take(/\^/y);
    const characters: string[] = [];
    let large = false;
    // A `]` that comes first is a member.
    do {
      if (this.#take(/\[:\^?[a-z]+:\]/y) || this.#take(NAMED_CLASS)) {
        large = true;
        continue;
      }
      const low = this.#character().codePointAt(0) ?? 0;
      const high = this.#take(/-(?!\])/y) ? (this.#character().codePointAt(0) ?? 0) : low;
      if (high - low >= LARGEST_CLASS) large = true;
      else for (let code = low; code <= high; code++) characters.push(String.fromCodePoint(code));
    } while (!this.#take(/\]|$/y));
    if (negated) return ANY;
    const members = this.#oneOf(characters);
    return large || characters.length > LARGEST_CLASS ? ANY : members;
  }

  #character(): string {
    const hex = this.#take(/\\x(?:\{([\da-fA-F]+)\}|([\da-fA-F]{2}))/y);
    if (hex) return String.fromCodePoint(Number.parseInt(hex[1] ?? hex[2] ?? '', 16));
    const octal = this.#take(/\\([0-7]{1,3})/y);
    if (octal) return String.fromCodePoint(Number.parseInt(octal[1] ?? '', 8));
    const [, escaped, character = ''] = this.#take(/(\\)?(.)/suy) ?? [];
    return (escaped && CONTROLS[character]) || character;
  }

  #oneOf(characters: string[]): Outline {
    if (characters.includes('\n') || characters.includes('\r')) this.namesLineEnd = true;
    // Two lone surrogates side by side would read as one character.
    return characters.every((character) => character.isWellFormed()) ? { kind: 'one-of', characters } : ANY;
  }

  #take(sticky: RegExp): RegExpExecArray | null {
    sticky.lastIndex = this.#at;
    const found = sticky.exec(this.#source);
    if (found) this.#at = sticky.lastIndex;
    return found;
  }
}

function boundsOf([, sign, min, comma, max]: RegExpExecArray): { min: number; max: number } {
  if (sign) return { min: sign === '+' ? 1 : 0, max: sign === '?' ? 1 : Infinity };
  return { min: Number(min), max: comma ? Number(max ?? Infinity) : Number(min) };
}
