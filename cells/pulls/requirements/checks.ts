/** The state of required checks on a commit. */
import { pageUrl } from '../../../protocol/core/pages.ts';
import type { CheckRun, CommitStatus } from '../../../protocol/git/checks.ts';
import { isOwnCheckName } from '../../../protocol/git/checks.ts';
import type { RequiredCheck } from '../../../protocol/pulls/requirements.ts';
import { ownChecksOn, type TestedChange } from '../../ci/checks/required.ts';
import type { Cell } from '../../platform/cell.ts';
import { listCheckRuns } from '../../repositories/hosted/check-runs.ts';
import type { RepositoryKey } from '../../repositories/hosted/keys.ts';
import { listStatuses } from '../../repositories/hosted/statuses.ts';

type Report = Omit<RequiredCheck, 'name'>;

const WORST_FIRST = ['failed', 'pending', 'passed'] as const;

/**
 * In the order of `names`. One that is named as Waggle's own are is judged by the cell's runs alone, so nothing that
 * is posted can pass for it. `change` says whose runs those are.
 */
export async function checksOn(
  cell: Cell,
  repository: RepositoryKey,
  sha: string,
  names: string[],
  change: TestedChange,
): Promise<RequiredCheck[]> {
  const hasPosted = !names.every(isOwnCheckName);
  const [own, statuses, checkRuns] = await Promise.all([
    ownChecksOn(cell, repository, sha, names.filter(isOwnCheckName), change),
    hasPosted ? listStatuses(cell, repository, sha) : [],
    hasPosted ? listCheckRuns(cell, repository, sha) : [],
  ]);
  return names.map((name) => {
    const verdict = own.find((check) => check.name === name);
    if (!verdict) return { name, ...postedReport(name, statuses, checkRuns) };
    const { state, reason, run, job } = verdict;
    const { dashboardUrl } = cell.config;
    const page = job ? { job } : run && { run };
    return {
      name,
      state,
      reason,
      url: page && dashboardUrl && pageUrl(dashboardUrl, repository.tenant, page),
    };
  });
}

/** Both lists are the newest first. As on GitHub, a status and a check run of one name must both pass. */
function postedReport(name: string, statuses: CommitStatus[], checkRuns: CheckRun[]): Report {
  const isNamed = (other: string) => other.toLowerCase() === name.toLowerCase();
  const status = statuses.find(({ context }) => isNamed(context));
  const checkRun = checkRuns.find((check) => check.source !== 'waggle' && isNamed(check.name));
  const reports = [...(status ? [ofStatus(status)] : []), ...(checkRun ? [ofCheckRun(checkRun)] : [])];
  const [worst] = WORST_FIRST.flatMap((state) => reports.filter((report) => report.state === state));
  return worst ?? { state: 'missing' };
}

export function ofStatus({ state, url }: CommitStatus): Report {
  const states = { success: 'passed', pending: 'pending', failure: 'failed', error: 'failed' } as const;
  return { state: states[state], url };
}

export function ofCheckRun({ conclusion, url }: CheckRun): Report {
  if (conclusion === undefined) return { state: 'pending', url };
  return { state: ['success', 'neutral', 'skipped'].includes(conclusion) ? 'passed' : 'failed', url };
}
