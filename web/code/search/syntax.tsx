/** What the search page shows about the query itself: how to write one, and where one is wrong. */
import { spelledOut } from '../../../protocol/core/spelled-out.ts';
import type { QueryMistake } from '../../../protocol/search/search.ts';
import { Card } from '../../parts/page.tsx';
import { Notice } from '../../parts/states.tsx';

const EXAMPLES = {
  'parse_pin(': 'Text anywhere in a line, punctuation included',
  '"fatal error"': 'Text with spaces',
  '/class \\w+Error/': 'A regular expression',
  'lease (epoch OR fence) NOT mock': 'Files with some terms and without others',
  'symbol:parse_pin': 'Definitions of that name',
  'path:src/**/*.ts': 'Part of a path, a glob or a regular expression',
  'language:go': 'Files in one language',
  'repo:shop branch:next': 'One repository, and an indexed branch in place of the default',
  'NOT is:test': 'No tests. There are also is:vendored, is:generated and is:archived',
};

export function Syntax() {
  return (
    <Card title="What you can search for">
      <dl className="search-syntax padded">
        {Object.entries(EXAMPLES).map(([example, meaning]) => (
          <div key={example}>
            <dt>
              <code>{example}</code>
            </dt>
            <dd className="muted">{meaning}</dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}

export function Mistake({ q, mistake: { message, range } }: { q: string; mistake: QueryMistake }) {
  const [before, culprit, after] = [q.slice(0, range[0]), q.slice(...range), q.slice(range[1])].map((part) =>
    spelledOut(part),
  );
  return (
    <Notice tone="bad">
      {spelledOut(message)}
      {culprit && (
        <pre className="search-mistake">
          {before}
          <mark>{culprit}</mark>
          {after}
        </pre>
      )}
    </Notice>
  );
}
