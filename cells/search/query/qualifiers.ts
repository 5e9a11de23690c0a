/** What each word of a query means. */
import { RE2JS, RE2JSException, RE2JSSyntaxException } from 're2js';
import { wildcard } from '../../../protocol/core/wildcards.ts';
import type { Range } from '../../../protocol/search/search.ts';
import { isInLanguage, languageNamed, languageSpelledLike } from './files/languages.ts';
import { isTest, isVendored } from './files/rank.ts';
import { fold } from './patterns/fold.ts';
import { literalPattern, type Pattern, regexPattern } from './patterns/pattern.ts';
import { type Condition, QueryError } from './query.ts';
import type { Word } from './tokens.ts';

type Value = Word['value'];

/** Compiles a regular expression that stands at `range`, and counts it against the query's limit. */
export type Compile = (source: string, caseSensitive: boolean, range: Range) => Pattern;

const PROPERTIES = new Map<string, Condition>([
  ['archived', { kind: 'repository', test: ({ archived }) => archived === true }],
  ['generated', { kind: 'generated' }],
  ['test', { kind: 'path', test: isTest }],
  ['vendored', { kind: 'path', test: isVendored }],
]);

export function conditionOf({ qualifier, value }: Word, caseSensitive: boolean, compile: Compile): Condition {
  const { form, text, range } = value;
  const whole = form === 'regex' ? text : `^${RE2JS.quote(text)}$`;
  switch (qualifier) {
    case undefined:
    case 'content': {
      const pattern =
        form === 'regex' ? compile(text, caseSensitive, range) : literalPattern(text, caseSensitive);
      return { kind: 'content', pattern };
    }
    case 'symbol':
      return {
        kind: 'symbol',
        pattern: compile(whole, caseSensitive, range),
        qualified: /\\\.|::/.test(whole),
      };
    case 'path':
      return { kind: 'path', test: pathTest(value, compile) };
    case 'repo': {
      if (form === 'regex') {
        const pattern = compile(text, false, range);
        return { kind: 'repository', test: ({ repository }) => pattern.test(repository) };
      }
      if (/^([\w.-]+\/)?[\w.-]+$/.test(text)) return inRepository(text);
      throw new QueryError('repo: takes OWNER/NAME, NAME or a /regular expression/.', range);
    }
    case 'org':
    case 'user': {
      const pattern = compile(whole, false, range);
      return { kind: 'repository', test: ({ repository }) => pattern.test(repository.split('/')[0] ?? '') };
    }
    case 'lang':
    case 'language':
      return inLanguage(text, range);
    case 'is': {
      const property = PROPERTIES.get(text.toLowerCase());
      if (property) return property;
      throw new QueryError(`is: takes one of ${[...PROPERTIES.keys()].join(', ')}.`, range);
    }
    case 'branch':
      throw new QueryError(
        'branch: applies to the whole query. Give it once, outside any parentheses, and not with OR or NOT.',
        range,
      );
  }
}

export function inRepository(name: string): Condition {
  const ending = `/${name.toLowerCase()}`;
  return { kind: 'repository', test: ({ repository }) => `/${repository.toLowerCase()}`.endsWith(ending) };
}

export function inLanguage(name: string, range: Range): Condition {
  const language = languageNamed(name);
  if (language) return { kind: 'path', test: (path) => isInLanguage(path, language) };
  const similar = languageSpelledLike(name);
  const advice = similar
    ? `Did you mean ${similar}?`
    : 'To choose files by their extension, write path:*.EXT.';
  throw new QueryError(`No language is called "${name}". ${advice}`, range);
}

function pathTest({ form, text, range }: Value, compile: Compile): (path: string) => boolean {
  if (form === 'regex') return compile(text, false, range).test;
  const sought = fold(text);
  const isGlob = form === 'bare' && /^\/|[*?]/.test(text);
  // `*.js` must not find `a.json`, while `packages/*/src` finds all that is below.
  const whole = `${text.startsWith('/') ? '' : '**'}${sought}${/[*?][^/]*$/.test(text) ? '' : '**'}`;
  const test = isGlob ? wildcard(whole) : (path: string) => path.includes(sought);
  // With a slash in front, "/tests/" finds that folder at the top too.
  return (path) => test(`/${fold(path)}`);
}

export function compileRegex(source: string, caseSensitive: boolean, range: Range): Pattern {
  try {
    return regexPattern(source, caseSensitive);
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    const syntax = error instanceof RE2JSSyntaxException ? error : undefined;
    const culprit = syntax?.getPattern() ?? '';
    const offset = culprit ? source.indexOf(culprit) : -1;
    const start = range[0] + 1 + offset;
    const message = adviceFor(culprit, syntax?.getDescription() ?? 'it is too large');
    throw new QueryError(message, offset < 0 ? range : [start, start + culprit.length]);
  }
}

function adviceFor(culprit: string, description: string): string {
  if (/^\(\?<?[=!]/.test(culprit))
    return 'Look-around is not supported. Match the text around it too, or use AND and NOT.';
  if (/^\\[1-9k]/.test(culprit)) return 'Backreferences are not supported. Write the group out again.';
  return `This regular expression is not valid: ${description}. Put a backslash before a sign that stands for itself.`;
}
