/** What a search found, and whether that is all. */

import { SearchX } from 'lucide-react';
import { spelledOut } from '../../../protocol/core/spelled-out.ts';
import { filesOf } from '../../../protocol/search/results.ts';
import type { SearchReply, SearchRequest } from '../../../protocol/search/search.ts';
import { Button } from '../../parts/buttons.tsx';
import { count } from '../../parts/format.ts';
import { Empty, Notice } from '../../parts/states.tsx';
import { LINE_LIMITS } from './requests.ts';
import { FileMatches } from './results.tsx';

export const CUT_SHORT: Record<NonNullable<SearchReply['cutBy']>, string> = {
  limit: 'More lines match than are shown.',
  size: 'More lines match than fit in one reply. Narrow the search, or ask for less context.',
  time: 'The search ran out of time, so lines may be missing. Add a longer term, or narrow it by repository, path or language.',
  indexing: 'Some repositories are not indexed yet, so lines may be missing.',
};

interface Props {
  request: SearchRequest;
  reply: SearchReply;
  busy: boolean;
  onMore: (limit: number) => void;
  onRepeat: () => void;
}

export function Outcome({ request, reply, busy, onMore, onRepeat }: Props) {
  const { matches, complete, cutBy = 'limit' } = reply;
  const files = filesOf(matches);
  const more = LINE_LIMITS.find((limit) => limit > matches.length);
  const query = <code>{spelledOut(request.q)}</code>;
  return (
    <>
      {!complete && cutBy !== 'limit' && (
        <Notice tone="warn" action={cutBy !== 'size' && <Button onClick={onRepeat}>Search again</Button>}>
          {CUT_SHORT[cutBy]}
        </Notice>
      )}
      {files.length > 0 ? (
        <>
          <p className="search-summary" role="status">
            {!complete && cutBy === 'limit' && 'The first '}
            {count(matches.length, 'line')} in {count(files.length, 'file')} for {query}
          </p>
          <ul className="search-results" aria-label="Results">
            {files.map((file) => (
              <FileMatches key={`${file.repository}/${file.path}`} file={file} />
            ))}
          </ul>
        </>
      ) : (
        <div className="card" role="status">
          {complete && reply.repositories === 0 ? (
            <Empty icon={SearchX} title="No repository was searched">
              None that you may read fits {query} and the filters. Search covers the repositories that are
              hosted here, on their default branches and the others that they name.
            </Empty>
          ) : (
            <Empty icon={SearchX} title={complete ? 'No line matches' : 'No line was found so far'}>
              That is for {query} in{' '}
              {reply.repositories === 1 ? 'one repository' : `${reply.repositories} repositories`}. To find a
              file by its name, write <code>path:NAME</code>.
            </Empty>
          )}
        </div>
      )}
      {!complete && cutBy === 'limit' && (
        <Notice
          action={
            more && (
              <Button disabled={busy} onClick={() => onMore(more)}>
                Show more
              </Button>
            )
          }
        >
          {CUT_SHORT.limit} {!more && 'Narrow the search, or use “waggle search --limit”.'}
        </Notice>
      )}
    </>
  );
}
