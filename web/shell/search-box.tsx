import { Search } from 'lucide-react';
import { useNavigate } from 'react-router';

export const SEARCH_PATH = '/search';

/** What a field for a query needs, so that neither the browser nor a phone's keyboard changes what is typed. */
export const QUERY_FIELD = {
  type: 'search',
  name: 'q',
  'aria-label': 'Search',
  placeholder: 'Search code',
  autoComplete: 'off',
  autoCapitalize: 'off',
  autoCorrect: 'off',
  spellCheck: false,
  'data-code-search': true,
};

/** In the top bar. The page that it leads to has a larger one. */
export function SearchBox() {
  const navigate = useNavigate();
  return (
    <search className="search-box">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          const q = String(new FormData(event.currentTarget).get('q'));
          void navigate({ pathname: SEARCH_PATH, search: q && `${new URLSearchParams({ q })}` });
        }}
      >
        <Search size={14} />
        <input
          {...QUERY_FIELD}
          onKeyDown={({ key, currentTarget }) => key === 'Escape' && currentTarget.blur()}
        />
      </form>
    </search>
  );
}
