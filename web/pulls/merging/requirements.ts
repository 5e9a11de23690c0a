/** What the base's rules ask of the page's pull request. */
import type { UseQueryResult } from '@tanstack/react-query';
import { isOwnCheckName } from '../../../protocol/git/checks.ts';
import {
  getRequirements,
  type RequiredCheck,
  type Requirements,
} from '../../../protocol/pulls/requirements.ts';
import { useRead } from '../../code/core/api.ts';
import { type Check, useChecks } from '../../code/history/checks.tsx';
import { sentence } from '../../parts/format.ts';
import { type Status, urgency } from '../../parts/status.tsx';
import { POLL_MS, usePull } from '../core/pull.ts';

export const STATUS_OF: Record<RequiredCheck['state'], Status> = {
  missing: 'waiting',
  pending: 'queued',
  passed: 'success',
  failed: 'failure',
};

export function useRequirements(): UseQueryResult<Requirements> {
  const { number, state } = usePull().pull;
  return useRead(
    getRequirements,
    { pull_number: number },
    { every: () => POLL_MS, enabled: state === 'open' },
  );
}

/** The rules' verdict stands: the latest check of a name may be another pull request's, or lag behind its run. */
function withRequired(reported: Check[], required: RequiredCheck[]): Check[] {
  const judged = required.map(({ name, state, reason }) => {
    const own = reported.find((check) => check.name === name && !(check.by && isOwnCheckName(name)));
    const agrees = own?.status === STATUS_OF[state] || (state === 'pending' && own?.status === 'running');
    const says = reason ? sentence(reason) : state === 'missing' ? 'It has not reported yet' : undefined;
    const check: Check = agrees
      ? { ...own, says: says ?? own.says }
      : { key: `required ${name}`, name, status: STATUS_OF[state], says, job: own?.job, run: own?.run };
    return { own, check: { ...check, required: true } };
  });
  const others = reported.filter((check) => !judged.some(({ own }) => own === check));
  return [...judged.map(({ check }) => check), ...others].sort(
    (a, b) => urgency(a.status) - urgency(b.status) || a.name.localeCompare(b.name),
  );
}

/** The head's checks, and the required ones that are still to come. Nothing until both are known. */
export function useChecksWithRequired(): { checks?: Check[]; error: Error | null } {
  const { head, state } = usePull().pull;
  const [{ checks, error, isPending }, { data, isLoading }] = [useChecks(head.sha), useRequirements()];
  const required = state === 'open' && data?.head === head.sha ? data.checks : [];
  return { checks: isPending || isLoading ? undefined : withRequired(checks, required), error };
}
