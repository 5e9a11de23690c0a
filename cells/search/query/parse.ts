import { SEARCH_LIMITS, type SearchRequest } from '../../../protocol/search/search.ts';
import { type Compile, compileRegex, conditionOf, inLanguage, inRepository } from './qualifiers.ts';
import { type Condition, type Query, QueryError } from './query.ts';
import { type Token, tokenize, type Word } from './tokens.ts';

/** Throws a `QueryError` at the first mistake. */
export function parseQuery(
  request: Pick<SearchRequest, 'q'> & Partial<Pick<SearchRequest, 'case' | 'repository' | 'language'>>,
): Query {
  const { q, repository, language } = request;
  const most = SEARCH_LIMITS.queryCharacters;
  if (q.length > most)
    throw new QueryError(`A query may have ${most} characters. Shorten it.`, [most, q.length]);
  const tokens = tokenize(q.toWellFormed());
  tokens.filter((token) => token.kind === 'word').forEach(requireValue);
  const branch = takeBranch(tokens);
  if (tokens.length === 0) throw new QueryError('Say what to search for.', [q.length, q.length]);

  const of = [new Parser(tokens, request.case === 'match').whole()];
  if (repository) of.push(inRepository(repository));
  if (language) of.push(inLanguage(language, [0, 0]));
  return { condition: joined('and', of), branch };
}

function requireValue({ qualifier, value, range }: Word): void {
  if (value.text) return;
  if (!qualifier) throw new QueryError('These quotes are empty. Write \\"\\" to search for them.', range);
  throw new QueryError(
    `${qualifier}: needs a value, with no space before it. To search for "${qualifier}:", put it in quotes.`,
    range,
  );
}

/**
 * A repository's results are of one commit, so `branch:` is no condition on a file, and leaves the tokens. Where it does
 * not apply to the whole query, it stays and is refused.
 */
function takeBranch(tokens: Token[]): string | undefined {
  let depth = 0;
  const outermost = tokens.filter(({ kind }) => {
    depth += Number(kind === '(') - Number(kind === ')');
    return depth === 0;
  });
  const word = outermost.find((token) => token.kind === 'word' && token.qualifier === 'branch');
  if (word?.kind !== 'word') return undefined;
  const at = tokens.indexOf(word);
  const [before, after] = [tokens[at - 1]?.kind, tokens[at + 1]?.kind];
  if (before === 'NOT' || before === 'OR' || after === 'OR') return undefined;
  if (word.value.form === 'regex') throw new QueryError("branch: takes one branch's name.", word.value.range);
  tokens.splice(before === 'AND' ? at - 1 : at, before === 'AND' || after === 'AND' ? 2 : 1);
  return word.value.text;
}

function joined(kind: 'and' | 'or', of: Condition[]): Condition {
  return of.length === 1 && of[0] ? of[0] : { kind, of };
}

/** `NOT` binds tighter than `AND`, and `AND` tighter than `OR`. */
class Parser {
  readonly #tokens: Token[];
  readonly #caseSensitive: boolean;
  #at = 0;
  #instructions = 0;

  constructor(tokens: Token[], caseSensitive: boolean) {
    this.#tokens = tokens;
    this.#caseSensitive = caseSensitive;
  }

  whole(): Condition {
    const condition = this.#or(0);
    const stray = this.#tokens[this.#at];
    if (stray) throw unopened(stray);
    return condition;
  }

  #or(depth: number): Condition {
    const of = [this.#and(depth)];
    while (this.#take('OR')) of.push(this.#and(depth));
    return joined('or', of);
  }

  #and(depth: number): Condition {
    const of = [this.#operand(depth)];
    while (this.#take('AND') || ['word', 'NOT', '('].includes(this.#tokens[this.#at]?.kind ?? ''))
      of.push(this.#operand(depth));
    return joined('and', of);
  }

  #operand(depth: number): Condition {
    const [previous, token] = [this.#tokens[this.#at - 1], this.#tokens[this.#at++]];
    if (token?.kind === 'word') return conditionOf(token, this.#caseSensitive, this.#compile);
    if (token?.kind !== 'NOT' && token?.kind !== '(') throw missingOperand(previous, token);
    if (depth === SEARCH_LIMITS.nesting)
      throw new QueryError(`Parentheses and NOT may nest ${depth} deep. Simplify the query.`, token.range);
    if (token.kind === 'NOT') {
      const of = this.#operand(depth + 1);
      return of.kind === 'not' ? of.of : { kind: 'not', of };
    }
    const group = this.#or(depth + 1);
    if (!this.#take(')')) throw unclosed(token);
    return group;
  }

  #take(kind: Token['kind']): boolean {
    const found = this.#tokens[this.#at]?.kind === kind;
    if (found) this.#at++;
    return found;
  }

  readonly #compile: Compile = (source, caseSensitive, range) => {
    const pattern = compileRegex(source, caseSensitive, range);
    this.#instructions += pattern.instructions;
    if (this.#instructions <= SEARCH_LIMITS.instructions) return pattern;
    throw new QueryError('The regular expressions are too large. Use smaller counts, or + and *.', range);
  };
}

const unopened = ({ range }: Token): QueryError =>
  new QueryError('This parenthesis closes nothing. Remove it, or put it in quotes to search for it.', range);

const unclosed = ({ range }: Token): QueryError =>
  new QueryError(
    'This parenthesis is never closed. Close it, or put the term in quotes to search for it.',
    range,
  );

function missingOperand(previous: Token | undefined, found: Token | undefined): QueryError {
  const lacks = ({ kind, range }: Token, side: string): QueryError =>
    new QueryError(`${kind} needs a term ${side} it. To search for the word, put it in quotes.`, range);
  if (previous && previous.kind !== '(') return lacks(previous, 'after');
  if (found && found.kind !== ')') return lacks(found, 'before');
  if (previous && found)
    return new QueryError('These parentheses are empty. Put a term in them.', [
      previous.range[0],
      found.range[1],
    ]);
  if (previous) return unclosed(previous);
  return found ? unopened(found) : new QueryError('Say what to search for.', [0, 0]);
}
