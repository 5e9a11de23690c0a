/** Searches as the address holds them. Pure. */
import { DEFAULT_MATCHES, SEARCH_LIMITS, type SearchRequest } from '../../../protocol/search/search.ts';

/** The page draws every line, so it asks for no more than the last of these. */
export const LINE_LIMITS = [DEFAULT_MATCHES, 500, 2000];
export const CONTEXTS = [0, 1, 3, 10];
const DEFAULT_CONTEXT = 1;

/** A value that no control offers is taken as the default, so that the controls always show what applies. */
export function requestIn(address: Record<string, string | undefined>): SearchRequest {
  const { q = '', repository, language } = address;
  return {
    // One character too many is enough to be told so.
    q: q.slice(0, SEARCH_LIMITS.queryCharacters + 1),
    case: address.case === 'match' ? 'match' : 'ignore',
    limit: LINE_LIMITS.find((limit) => `${limit}` === address.limit) ?? DEFAULT_MATCHES,
    context: CONTEXTS.find((lines) => `${lines}` === address.context) ?? DEFAULT_CONTEXT,
    repository: repository || undefined,
    language: language || undefined,
  };
}

export function quoted(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&')}"`;
}

export function definitionsOf(name: string): string {
  return `symbol:${quoted(name)}`;
}

/** `\b` knows only ASCII words, so it goes only beside their characters. */
export function usesOf(name: string): string {
  const escaped = name.replace(/[^\w\P{ASCII}]/gu, '\\$&');
  return `/${/^\w/.test(name) ? '\\b' : ''}${escaped}${/\w$/.test(name) ? '\\b' : ''}/`;
}
