/** One list of a head's checks, from all that reports on it. Pure. */
import type { CheckRun, CommitStatus, WorkflowState } from '../../../protocol/git/checks.ts';
import type { RequiredCheck } from '../../../protocol/pulls/requirements.ts';

export interface CheckRow {
  name: string;
  /** As in the JSON of `gh pr checks`. */
  bucket: 'pass' | 'fail' | 'pending' | 'skipping' | 'cancel';
  required: boolean;
  /** It is required, and nothing has reported it yet. */
  missing?: true;
  description?: string;
  link?: string;
  startedAt?: number;
  endedAt?: number;
}

const BUCKETS = {
  success: 'pass',
  passed: 'pass',
  neutral: 'skipping',
  skipped: 'skipping',
  cancelled: 'cancel',
  failure: 'fail',
  failed: 'fail',
  error: 'fail',
  timed_out: 'fail',
  action_required: 'pending',
  pending: 'pending',
  missing: 'pending',
} as const;

interface Reports {
  checks: CheckRun[];
  statuses: CommitStatus[];
  workflows: WorkflowState[];
  required: RequiredCheck[];
}

export const hasFailed = ({ bucket }: CheckRow): boolean => bucket === 'fail' || bucket === 'cancel';
export const isPending = ({ bucket }: CheckRow): boolean => bucket === 'pending';

export function rowsOf({ checks, statuses, workflows, required }: Reports): CheckRow[] {
  const reported = [
    ...checks.map(({ name, conclusion, title, url, startedAt, endedAt }) => ({
      name,
      bucket: BUCKETS[conclusion ?? 'pending'],
      description: title,
      link: url,
      startedAt,
      endedAt,
    })),
    ...statuses.map(({ context, state, description, url }) => ({
      name: context,
      bucket: BUCKETS[state],
      description,
      link: url,
    })),
  ];
  // The server's verdict on a required check stands, whatever has been posted under its name.
  const judged = required.map(({ name, state, reason, url }): CheckRow => {
    const bucket = BUCKETS[state];
    const agreeing = reported.find((row) => row.name === name && row.bucket === bucket);
    if (state === 'missing')
      return { name, bucket, required: true, missing: true, description: 'Not reported yet' };
    return { name, bucket, description: reason, link: url, ...agreeing, required: true };
  });
  const others = reported.filter((row) => !required.some(({ name }) => name === row.name));
  const rows: CheckRow[] = [...judged, ...others.map((row) => ({ ...row, required: false }))];
  // A job has no check while it waits for others, so a run stands for what its jobs do not show.
  const runs = workflows.flatMap(({ name, state, reason }): CheckRow[] => {
    const file = name.replace(/ \(\w+\)$/, '');
    const shows = (test: (row: CheckRow) => boolean) =>
      rows.some((row) => row.name.startsWith(file) && !row.missing && test(row));
    const isShown =
      state === 'pending' ? shows(isPending) : shows(state === 'failed' ? hasFailed : () => true);
    return isShown ? [] : [{ name, bucket: BUCKETS[state], required: false, description: reason }];
  });
  return [...rows, ...runs].sort((a, b) => a.name.localeCompare(b.name));
}
