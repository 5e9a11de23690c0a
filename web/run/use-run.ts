import type { UseQueryResult } from '@tanstack/react-query';
import { getRun, type RunView } from '../../protocol/ci/runs.ts';
import { useApi } from '../api/queries.ts';

/** Every look reads all of a run's jobs, so a large run is looked at less often. */
export function useRun(run: string, everyMs = 1000): UseQueryResult<RunView> {
  return useApi(
    getRun,
    { run },
    { every: (view) => view?.state !== 'completed' && everyMs + 10 * (view?.jobs.length ?? 200) },
  );
}
