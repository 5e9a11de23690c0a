import { Link } from 'react-router';
import { type FileResult, narrowed, piecesOf, type ResultLine } from '../../../protocol/search/results.ts';
import { Badge } from '../../parts/status.tsx';
import { codePath, hashOf, shortId } from '../core/addresses.ts';
import { revealed } from '../core/text.ts';

/** A few rows on a phone. The link leads to the whole line. */
const [LINE_CHARACTERS, LEAD] = [240, 40];

/** Its links name the commit that was searched, so they lead to the same lines whatever has been pushed since. */
export function FileMatches({ file: { repository, commit, path, language, runs } }: { file: FileResult }) {
  const address = codePath(repository, 'blob', commit, path);
  return (
    <li className="card file-matches">
      <header>
        <Link to={address}>
          <span className="muted">{repository}</span> <strong>{revealed(path)}</strong>
        </Link>
        <div className="actions muted">
          {language}
          <Link className="mono" to={codePath(repository, 'commit', commit)} title={commit}>
            {shortId(commit)}
          </Link>
        </div>
      </header>
      {runs.map((run) => (
        <div key={run[0]?.line} className="found-lines">
          {run.map((line) => (
            <Row key={line.line} line={line} address={address} />
          ))}
        </div>
      ))}
    </li>
  );
}

function Row({ line, address }: { line: ResultLine; address: string }) {
  return (
    <Link
      to={address + hashOf({ first: line.line, last: line.line })}
      className={line.ranges ? undefined : 'muted'}
      data-row={line.ranges && true}
      tabIndex={line.ranges ? undefined : -1}
      draggable={false}
    >
      <span className="line-number">{line.line}</span>
      <span className="line-text">
        {piecesOf(narrowed(line, LINE_CHARACTERS, LEAD)).map(({ text, marked }, n) =>
          // biome-ignore lint/suspicious/noArrayIndexKey: pieces have no identity, and never move
          marked ? <mark key={n}>{text}</mark> : text,
        )}
      </span>
      {line.definition && <Badge tone="busy">{line.definition}</Badge>}
    </Link>
  );
}
