import { useQuery } from '@tanstack/react-query';
import { listHostedRepositories } from '../../../protocol/git/repository-routes.ts';
import type { SearchRequest } from '../../../protocol/search/search.ts';
import { everyPageOf } from '../../api/queries.ts';
import { Choice } from '../../parts/buttons.tsx';
import { Options, type Values } from '../../parts/form.tsx';
import { count } from '../../parts/format.ts';
import { CONTEXTS } from './requests.ts';

interface Props {
  request: SearchRequest;
  /** Those of the results. */
  languages: string[];
  onChange: (changes: Values) => void;
}

const CASES: [SearchRequest['case'], string][] = [
  ['ignore', 'Any case'],
  ['match', 'Match case'],
];

export function Filters({ request, languages, onChange }: Props) {
  const pages = useQuery(everyPageOf(listHostedRepositories, {})).data ?? [];
  const repositories = pages.flatMap((page) => page.repositories.map(({ full_name }) => full_name));
  const select = (name: 'repository' | 'language', label: string, all: string, values: string[]) => (
    <select
      aria-label={label}
      value={request[name] ?? ''}
      onChange={({ target }) => onChange({ [name]: target.value })}
    >
      <option value="">{all}</option>
      <Options values={[...new Set([...values, request[name] ?? ''])].filter(Boolean).sort()} />
    </select>
  );
  return (
    <div className="actions search-filters">
      {select('repository', 'Repository', 'All repositories', repositories)}
      {select('language', 'Language', 'All languages', languages)}
      <select
        aria-label="Context"
        value={request.context}
        onChange={({ target }) => onChange({ context: target.value })}
      >
        {CONTEXTS.map((lines) => (
          <option key={lines} value={lines}>
            {lines === 0 ? 'No context' : `${count(lines, 'line')} of context`}
          </option>
        ))}
      </select>
      <Choice
        label="Case"
        value={request.case}
        options={CASES}
        onChange={(chosen) => onChange({ case: chosen === 'match' ? chosen : undefined })}
      />
    </div>
  );
}
