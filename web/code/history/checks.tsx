/** What CI and other services say of a commit. */
import { Link } from 'react-router';
import { JobId, RunId, splitJobId } from '../../../protocol/core/names.ts';
import { pagePath } from '../../../protocol/core/pages.ts';
import { getChecks } from '../../../protocol/git/browse.ts';
import type { CheckRun, CommitStatus } from '../../../protocol/git/checks.ts';
import { Card } from '../../parts/page.tsx';
import { Failure } from '../../parts/states.tsx';
import { Badge, LOOKS, type Status, StatusIcon, urgency } from '../../parts/status.tsx';
import { isOutward, Outward } from '../../summary/markdown.tsx';
import { type Reply, useRead } from '../core/api.ts';
import { usePathTo } from '../core/repository.ts';
import { revealed } from '../core/text.ts';

export interface Check {
  key: string;
  name: string;
  status: Status;
  says?: string;
  /** Who posted it. Waggle's own have nobody, and so no other can pass for one of them. */
  by?: string;
  url?: string;
  job?: string;
  run?: string;
  required?: boolean;
}

const STATUSES = {
  queued: 'queued',
  pending: 'queued',
  in_progress: 'running',
  action_required: 'approval',
  success: 'success',
  completed: 'success',
  failure: 'failure',
  error: 'failure',
  timed_out: 'failure',
  neutral: 'skipped',
  skipped: 'skipped',
  cancelled: 'cancelled',
} as const;

function fromRun({ id, name, status, conclusion, title, source, externalId, url }: CheckRun): Check {
  const check = { key: `check ${id}`, name, status: STATUSES[conclusion ?? status], says: title };
  if (source !== 'waggle') return { ...check, by: source.login, url };
  const job = JobId.safeParse(externalId).data;
  return { ...check, job, run: job ? splitJobId(job).run : RunId.safeParse(externalId).data };
}

function fromStatus({ id, context, state, description, creator, url }: CommitStatus): Check {
  return {
    key: `status ${id}`,
    name: context,
    status: STATUSES[state],
    says: description,
    by: creator.login,
    url,
  };
}

/** What needs a look comes first. */
export function checksIn(reply: Reply<typeof getChecks> | undefined): Check[] {
  const checks = reply ? [...reply.checks.map(fromRun), ...reply.statuses.map(fromStatus)] : [];
  return checks.sort((a, b) => urgency(a.status) - urgency(b.status) || a.name.localeCompare(b.name));
}

function pauseOf(reply: Reply<typeof getChecks> | undefined): number {
  return checksIn(reply).some(({ status }) => status === 'queued' || status === 'running') ? 3000 : 15_000;
}

export function useChecks(sha: string): { checks: Check[]; error: Error | null; isPending: boolean } {
  const { data, error, isPending } = useRead(getChecks, { sha }, { every: pauseOf });
  return { checks: checksIn(data), error, isPending };
}

/** All of a commit's checks in one sign. */
export function CheckMark({ sha }: { sha: string }) {
  const [to, [worst]] = [usePathTo(), useChecks(sha).checks];
  if (!worst) return null;
  const label = `Checks: ${LOOKS[worst.status].label}`;
  return (
    <Link className="icon-button" to={to('commit', sha)} title={label} aria-label={label}>
      <StatusIcon status={worst.status} />
    </Link>
  );
}

export function Checks({ sha }: { sha: string }) {
  const { checks, error } = useChecks(sha);
  if (checks.length === 0) return <Failure error={error} />;
  return (
    <Card title="Checks" note={tallyOf(checks)}>
      <CheckList checks={checks} />
    </Card>
  );
}

export function tallyOf(checks: Check[]): string {
  const groups = [...Map.groupBy(checks, ({ status }) => status)];
  return groups.map(([status, { length }]) => `${length} ${LOOKS[status].label.toLowerCase()}`).join(', ');
}

export function CheckList({ checks }: { checks: Check[] }) {
  return (
    <ul className="code-rows checks">
      {checks.map(({ key, name, status, says, by, url, job, run, required }) => (
        <li key={key} className="code-row">
          <StatusIcon status={status} />
          <div className="run-title">
            <strong>{revealed(name)}</strong>
            <span className="muted">
              {revealed([by && `Posted by ${by}`, says].filter(Boolean).join(' · '))}
            </span>
          </div>
          {required && <Badge tone="quiet">Required</Badge>}
          {job && <Link to={pagePath({ job })}>Log</Link>}
          {run && <Link to={pagePath({ run })}>Run</Link>}
          {isOutward(url) && <Outward href={url}>Details</Outward>}
        </li>
      ))}
    </ul>
  );
}
