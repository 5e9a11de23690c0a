import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { useLocation } from 'react-router';
import { spelledOut } from '../../../protocol/core/spelled-out.ts';
import { QueryMistake, searchCode } from '../../../protocol/search/search.ts';
import { useAddress } from '../../parts/address.ts';
import type { Values } from '../../parts/form.tsx';
import { Loaded } from '../../parts/states.tsx';
import { QUERY_FIELD } from '../../shell/search-box.tsx';
import { call } from '../core/api.ts';
import { IfAnyHosted } from '../core/hosted.tsx';
import { Filters } from './filters.tsx';
import { Outcome } from './outcome.tsx';
import { requestIn } from './requests.ts';
import { Mistake, Syntax } from './syntax.tsx';

export function SearchPage() {
  const [[address, change], { key: visit }] = [useAddress(), useLocation()];
  const request = requestIn(address);
  const { limit, ...sought } = request;
  const subject = JSON.stringify(sought);
  const isBlank = request.q.trim() === '';

  // What was typed belongs to one entry of the history, so Back brings back the query with its results.
  const [draft, setDraft] = useState<{ visit: string; text: string }>();
  const typed = draft?.visit === visit ? draft.text : request.q;
  function search(changes: Values = {}): void {
    setDraft(undefined);
    change({ q: typed, limit: undefined, ...changes });
  }

  // Each entry of the history is searched once, so that no row moves under the pointer, and Back finds the same place.
  const found = useQuery({
    queryKey: [searchCode.path, subject, limit, visit],
    queryFn: ({ signal }) => call(undefined, searchCode, request, signal),
    placeholderData: (last, query) => (query?.queryKey[1] === subject ? last : undefined),
    staleTime: Infinity,
    enabled: !isBlank,
  });
  const mistake = QueryMistake.safeParse(found.error?.cause).data;
  const languages = found.data?.matches.flatMap(({ language }) => language ?? []) ?? [];

  return (
    <div className="page search">
      <title>{[spelledOut(request.q), 'Search', 'Waggle'].filter(Boolean).join(' · ')}</title>
      <h1 className="unseen">Search</h1>
      <search>
        <form
          onSubmit={(event) => {
            event.preventDefault();
            search();
          }}
        >
          <input
            {...QUERY_FIELD}
            // biome-ignore lint/a11y/noAutofocus: with no query, there is nothing else on the page to use
            autoFocus={isBlank}
            aria-invalid={mistake !== undefined && typed === request.q}
            value={typed}
            onChange={({ target }) => setDraft({ visit, text: target.value })}
          />
          <button type="submit" className="button primary">
            Search
          </button>
        </form>
        <Filters request={request} languages={languages} onChange={search} />
      </search>
      {mistake && <Mistake q={request.q} mistake={mistake} />}
      {isBlank || mistake ? (
        <Syntax />
      ) : (
        <IfAnyHosted>
          <Loaded query={found}>
            {(reply) => (
              <Outcome
                request={request}
                reply={reply}
                busy={found.isFetching}
                onMore={(more) => change({ limit: `${more}` })}
                onRepeat={found.refetch}
              />
            )}
          </Loaded>
        </IfAnyHosted>
      )}
    </div>
  );
}
