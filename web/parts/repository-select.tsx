import { listRepositories } from '../../protocol/ci/repositories.ts';
import { type Reply, useApi } from '../api/queries.ts';
import { Options } from './form.tsx';

export function useRepositories(): Reply<typeof listRepositories>['repositories'] | undefined {
  return useApi(listRepositories, {}, { every: 60_000 }).data?.repositories;
}

interface Props {
  value: string | undefined;
  /** What choosing none is called, where that is a choice. */
  none?: string;
  onChange: (repository: string) => void;
}

export function RepositorySelect({ value = '', none, onChange }: Props) {
  const known = useRepositories()?.map(({ name }) => name) ?? [];
  return (
    <select aria-label="Repository" value={value} onChange={({ target }) => onChange(target.value)}>
      {none && <option value="">{none}</option>}
      <Options values={[...new Set([...known, value])].filter(Boolean).sort()} />
    </select>
  );
}
