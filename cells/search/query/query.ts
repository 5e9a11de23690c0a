import type { QueryMistake, Range } from '../../../protocol/search/search.ts';
import type { Pattern } from './patterns/pattern.ts';

/** Where a file is. */
export interface Place {
  /** `OWNER/NAME`. */
  repository: string;
  archived?: boolean;
  path: string;
}

/** What marks lines: text in the content, or the name in a definition. */
export interface Term {
  kind: 'content' | 'symbol';
  pattern: Pattern;
  /** Whether a symbol may also be named with its container, as in `Pin.parse` or `Pin::parse`. */
  qualified?: boolean;
}

export type Condition =
  | Term
  | { kind: 'repository'; test(repository: Omit<Place, 'path'>): boolean }
  | { kind: 'path'; test(path: string): boolean }
  | { kind: 'generated' }
  | { kind: 'not'; of: Condition }
  | { kind: 'and'; of: Condition[] }
  | { kind: 'or'; of: Condition[] };

/** It holds functions, so a worker thread is sent the request and parses that itself. */
export interface Query {
  condition: Condition;
  /** Searched in place of each repository's default branch. */
  branch?: string;
}

export class QueryError extends Error implements QueryMistake {
  override readonly name = 'QueryError';
  readonly range: Range;

  constructor(message: string, range: Range) {
    super(message);
    this.range = range;
  }
}
