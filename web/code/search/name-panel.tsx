/** Where a name in a file is defined and used. It goes by spelling alone, so two things with one name are both listed. */

import { useQuery } from '@tanstack/react-query';
import { X } from 'lucide-react';
import { useHotkeys } from 'react-hotkeys-hook';
import { Link } from 'react-router';
import { spelledOut } from '../../../protocol/core/spelled-out.ts';
import type { Location } from '../../../protocol/git/browse.ts';
import { filesOf } from '../../../protocol/search/results.ts';
import { type SearchReply, searchCode } from '../../../protocol/search/search.ts';
import { IconButton } from '../../parts/buttons.tsx';
import { Loaded } from '../../parts/states.tsx';
import { SEARCH_PATH } from '../../shell/search-box.tsx';
import { call } from '../core/api.ts';
import { useRepository } from '../core/repository.ts';
import { revealed } from '../core/text.ts';
import { CUT_SHORT } from './outcome.tsx';
import { definitionsOf, quoted, usesOf } from './requests.ts';
import { FileMatches } from './results.tsx';

interface Answer extends SearchReply {
  /** What was asked, for the search page's address. */
  asked: { q: string; case: 'match'; repository?: string };
}

/** With no `branch`, on the default one. Other repositories may define what this one does not. */
async function lookUp(name: string, repository: string, branch: string | undefined, signal: AbortSignal) {
  async function search(q: string, scope: { repository?: string }): Promise<Answer> {
    const asked = { q, case: 'match' as const, ...scope };
    return { ...(await call(undefined, searchCode, asked, signal)), asked };
  }
  const on = branch ? ` branch:${quoted(branch)}` : '';
  const [definitions, uses] = await Promise.all([
    search(definitionsOf(name) + on, { repository }),
    search(usesOf(name) + on, { repository }),
  ]);
  return {
    definitions: definitions.matches.length > 0 ? definitions : await search(definitionsOf(name), {}),
    uses: { ...uses, matches: uses.matches.filter(({ definition }) => !definition) },
  };
}

interface Props {
  name: string;
  at: Location;
  /** The edge of the window that it lies at. */
  edge: 'top' | 'bottom';
  onClose: () => void;
}

export function NamePanel({ name, at, edge, onClose }: Props) {
  const { id, full_name, default_branch, search_branches = [] } = useRepository();
  const branch = at.ref.kind === 'branch' && search_branches.includes(at.ref.name) ? at.ref.name : undefined;
  const found = useQuery({
    queryKey: [searchCode.path, id, branch, name],
    queryFn: ({ signal }) => lookUp(name, full_name, branch, signal),
    refetchOnWindowFocus: false,
  });
  useHotkeys('escape', onClose);
  const here = `${full_name}/${at.path}`;
  return (
    <aside className={`card name-panel at-${edge}`} aria-label="Definitions and uses">
      <header>
        <h2 className="mono">{spelledOut(name)}</h2>
        <span className="muted">on {revealed(branch ?? default_branch)}</span>
        <div className="actions">
          <IconButton icon={X} label="Close" onClick={onClose} />
        </div>
      </header>
      <Loaded query={found}>
        {({ definitions, uses }) => (
          <div key={name} className="name-lists">
            <Places title="Definitions" none="No definition was found." answer={definitions} here={here} />
            <Places title="Uses" none="No use was found in this repository." answer={uses} here={here} />
          </div>
        )}
      </Loaded>
    </aside>
  );
}

/** Those in the file on show, `here`, come first. */
function Places({
  title,
  none,
  answer,
  here,
}: {
  title: string;
  none: string;
  answer: Answer;
  here: string;
}) {
  const { matches, complete, cutBy = 'limit', asked } = answer;
  const files = filesOf(matches).map((file) => ({ file, key: `${file.repository}/${file.path}` }));
  files.sort((a, b) => Number(b.key === here) - Number(a.key === here));
  return (
    <section aria-label={title}>
      <div className="actions">
        <h3>{title}</h3>
        <Link className="muted" to={`${SEARCH_PATH}?${new URLSearchParams(asked)}`}>
          Open as a search
        </Link>
      </div>
      {files.length > 0 ? (
        <ul className="search-results">
          {files.map(({ file, key }) => (
            <FileMatches key={key} file={file} />
          ))}
        </ul>
      ) : (
        <p className="muted">{none}</p>
      )}
      {!complete && <p className="muted">{CUT_SHORT[cutBy]}</p>}
    </section>
  );
}
