import { matchFile } from '../../../cells/search/query/match.ts';
import { parseQuery } from '../../../cells/search/query/parse.ts';

/** What a query finds in one file. `options` has the fields of the request, of the file and of the match. */
export function find(q: string, text: string, options = {}) {
  const file = { repository: 'acme/app', path: 'src/a.ts', text, symbols: [], ...options };
  return matchFile(parseQuery({ q, ...options }), file, options);
}

export function marked(q: string, text: string, options = {}) {
  return find(q, text, options)?.lines.flatMap((line) =>
    line.ranges.map((range) => line.text.slice(...range)),
  );
}
