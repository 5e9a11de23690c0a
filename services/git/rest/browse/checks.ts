/** What the dashboard shows of commits' checks. */
import pMap from 'p-map';
import { FAN_OUT } from '../../../../cells/platform/runtime/batches.ts';
import {
  annotationCount,
  latestCheckRuns,
  listCheckRuns,
  readAnnotations,
  type StoredCheck,
} from '../../../../cells/repositories/hosted/check-runs.ts';
import { latestStatuses, listStatuses } from '../../../../cells/repositories/hosted/statuses.ts';
import { sum } from '../../../../protocol/core/numbers.ts';
import { getChecks } from '../../../../protocol/git/browse.ts';
import {
  type Annotation,
  getChecksOfMany,
  listAnnotations,
  MOST_ANNOTATIONS,
} from '../../../../protocol/pulls/browse.ts';
import { authorize, type RepositoryCall, reads } from '../core/route.ts';
import { serve } from './serve.ts';

const MESSAGE_CHARACTERS = 4096;

async function authorizeChecks(call: RepositoryCall): Promise<void> {
  for (const scope of ['checks', 'statuses'] as const)
    await authorize(call, `${call.params.owner}/${call.params.repo}`, reads(scope).need);
}

async function checksOf({ context: { cell }, repository }: RepositoryCall, sha: string) {
  const [checks, statuses] = await Promise.all([
    listCheckRuns(cell, repository, sha),
    listStatuses(cell, repository, sha),
  ]);
  return { checks: latestCheckRuns(checks), statuses: latestStatuses(statuses) };
}

const hasFailed = ({ conclusion }: StoredCheck): number => Number(conclusion === 'failure');

export const checkRoutes = [
  serve(getChecks, async ({ sha }, call) => {
    await authorizeChecks(call);
    return checksOf(call, sha);
  }),

  serve(getChecksOfMany, async ({ shas }, call) => {
    await authorizeChecks(call);
    return Object.fromEntries(await pMap(shas, async (sha) => [sha, await checksOf(call, sha)], FAN_OUT));
  }),

  serve(
    listAnnotations,
    async ({ sha }, { context: { cell }, repository }) => {
      const checks = latestCheckRuns(await listCheckRuns(cell, repository, sha));
      const annotations: Annotation[] = [];
      for (const check of checks.toSorted((a, b) => hasFailed(b) - hasFailed(a))) {
        const by = check.source === 'waggle' ? undefined : check.source.login;
        const room = MOST_ANNOTATIONS - annotations.length;
        for (const each of await readAnnotations(cell, repository, check, [0, room]))
          annotations.push({
            ...each,
            check: check.name,
            by,
            message: each.message.slice(0, MESSAGE_CHARACTERS),
          });
      }
      return { annotations, total: sum(checks, annotationCount) };
    },
    'checks',
  ),
];
