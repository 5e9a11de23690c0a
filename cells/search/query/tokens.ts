/**
 * Splits a query into words. Code is full of parentheses, quotes and slashes, so each is syntax only where it can be: in
 * `parse_pin(`, `(int)x`, `"name":` and `/usr/bin` they are text.
 */
import type { Range } from '../../../protocol/search/search.ts';
import { QueryError } from './query.ts';

const QUALIFIERS = [
  'repo',
  'org',
  'user',
  'branch',
  'path',
  'language',
  'lang',
  'symbol',
  'content',
  'is',
] as const;
const OPERATORS = ['AND', 'OR', 'NOT'] as const;

interface Value {
  form: 'bare' | 'quoted' | 'regex';
  text: string;
  range: Range;
}

export interface Word {
  kind: 'word';
  qualifier?: (typeof QUALIFIERS)[number];
  value: Value;
  range: Range;
}

export type Token = Word | { kind: (typeof OPERATORS)[number] | '(' | ')'; range: Range };

const QUALIFIER = `(-?)(${QUALIFIERS.join('|')}):(?!:)`;
const QUALIFIER_FIRST = new RegExp(`^${QUALIFIER}`);
const QUALIFIER_LAST = new RegExp(`\\s${QUALIFIER}\\S*$`);
const GROUP_OF_SYNTAX = new RegExp(`^\\(+(["/]|${QUALIFIER})`);
const WORD_END = /^\)*(\s|$)/;
const REGEX_SYNTAX = /\\[bdsw.(]|\.[*+]|\[.+\][*+]|^\^/i;

export function tokenize(query: string): Token[] {
  return new Scanner(query).tokens();
}

class Scanner {
  readonly #query: string;
  #at = 0;
  #openGroups = 0;
  /** The parentheses that the words before have opened as text, as `max(a,` does for `b)`. */
  #openInText = 0;

  constructor(query: string) {
    this.#query = query;
  }

  get #rest(): string {
    return this.#query.slice(this.#at);
  }

  tokens(): Token[] {
    const tokens: Token[] = [];
    for (;;) {
      const spaces = this.#rest.search(/\S/);
      if (spaces < 0) return tokens;
      this.#at += spaces;
      const next = this.#next(spaces === 0 && tokens.length > 0);
      if (next.some((token) => token.kind !== 'word' || token.qualifier)) this.#openInText = 0;
      tokens.push(...next);
    }
  }

  #advance(length: number): Range {
    this.#at += length;
    return [this.#at - length, this.#at];
  }

  #next(attached: boolean): Token[] {
    const rest = this.#rest;
    if (rest.startsWith('(') && opensGroup(rest)) {
      this.#openGroups++;
      return [{ kind: '(', range: this.#advance(1) }];
    }
    if (rest.startsWith(')') && WORD_END.test(rest) && (attached || this.#openInText === 0)) {
      this.#openGroups--;
      return [{ kind: ')', range: this.#advance(1) }];
    }
    const operator = OPERATORS.find(
      (name) => rest.startsWith(name) && /^([\s(]|\)*$|\)+\s)/.test(rest.slice(name.length)),
    );
    if (operator) return [{ kind: operator, range: this.#advance(operator.length) }];

    const [prefix = '', minus, name] = QUALIFIER_FIRST.exec(rest) ?? [];
    const qualifier = QUALIFIERS.find((known) => known === name);
    const [start] = this.#advance(prefix.length);
    if (qualifier) this.#openInText = 0;
    const value = this.#quoted() ?? this.#regex() ?? this.#bare();
    const word: Word = { kind: 'word', qualifier, value, range: [start, this.#at] };
    return minus ? [{ kind: 'NOT', range: [start, start + 1] }, word] : [word];
  }

  #quoted(): Value | undefined {
    const rest = this.#rest;
    if (!rest.startsWith('"')) return undefined;
    const [whole, inner = ''] = /^"((?:\\.|[^"\\])*)"/s.exec(rest) ?? [];
    if (!whole)
      throw new QueryError(
        'This quote is never closed. Close it, or write \\" to search for it.',
        this.#advance(1),
      );
    if (!WORD_END.test(rest.slice(whole.length))) return undefined;
    return { form: 'quoted', text: unescaped(inner), range: this.#advance(whole.length) };
  }

  #regex(): Value | undefined {
    const rest = this.#rest;
    if (!rest.startsWith('/')) return undefined;
    const close = closingSlash(rest);
    const [body, tail] = [rest.slice(1, close), rest.slice(close + 1)];
    const closed = close < rest.length && body !== '';
    const surely = REGEX_SYNTAX.test(body);
    // In `/health path:src/`, the second slash is the path's.
    if (closed && WORD_END.test(tail) && (surely || !QUALIFIER_LAST.test(body)))
      return { form: 'regex', text: body, range: this.#advance(close + 1) };

    const slash: Range = [this.#at + close, this.#at + close + 1];
    if (closed && /^(i|g|gi)(\s|$)/.test(tail))
      throw new QueryError('A regular expression takes no flags after it. Case is ignored already.', [
        slash[1],
        slash[1] + 1,
      ]);
    if (!surely) return undefined;
    if (closed)
      throw new QueryError('This slash ends the regular expression. Write \\/ to match a slash.', slash);
    throw new QueryError(
      'This regular expression is never closed. End it with a slash, or put it in quotes to search for it as text.',
      this.#advance(1),
    );
  }

  #bare(): Value {
    // A string within a word keeps its spaces, as in `printf("hello world");`.
    let word = /^(?:\\["\\]|"(?:\\.|[^"\\])*(?<![\s:])"|\S)*/s.exec(this.#rest)?.[0] ?? '';
    let unopened = 0;
    for (const character of word) {
      if (character === '(') this.#openInText++;
      else if (character === ')' && this.#openInText > 0) this.#openInText--;
      else if (character === ')') unopened++;
    }
    const trailing = word.length - word.search(/\)*$/);
    if (this.#openGroups > 0) word = word.slice(0, word.length - Math.min(unopened, trailing));
    return { form: 'bare', text: unescaped(word), range: this.#advance(word.length) };
  }
}

function unescaped(text: string): string {
  return text.replace(/\\(["\\])/g, '$1');
}

/** It is text if its own word closes it at once, as `()` does, or closes it and goes on, as `(int)x` does. */
function opensGroup(rest: string): boolean {
  if (GROUP_OF_SYNTAX.test(rest)) return true;
  let depth = 0;
  for (let n = 0; /\S/.test(rest.charAt(n)); n++) {
    if (rest[n] === '(') depth++;
    if (rest[n] === ')' && --depth === 0) return n > 1 && WORD_END.test(rest.slice(n));
  }
  return true;
}

/** The offset of the slash that closes the one at the start, or the text's length. One in a class closes nothing. */
function closingSlash(text: string): number {
  for (const { 0: piece, index } of text.matchAll(/\\.|\[(?:\\.|[^\]\\])*\]|\//gs))
    if (piece === '/' && index > 0) return index;
  return text.length;
}
