import { GitBranch, GitCommitHorizontal, GitPullRequest, Tag } from 'lucide-react';
import type { RunSummary } from '../../protocol/ci/runs.ts';
import { refName } from '../parts/format.ts';

export function titleOf(run: RunSummary): string {
  return run.title ?? run.subject ?? run.workflow;
}

export function numberOf({ workflow, number, attempt }: RunSummary): string {
  return `${workflow} #${number}${attempt > 1 ? `, attempt ${attempt}` : ''}`;
}

/** The run's pull request, or else its branch or tag. */
export function Ref({ run: { ref: name, pull } }: { run: RunSummary }) {
  const other = name.startsWith('refs/tags/') ? Tag : GitBranch;
  const Icon = pull !== undefined || name.startsWith('refs/pull/') ? GitPullRequest : other;
  return (
    <span className="fact" title={name}>
      <Icon size={14} />
      <span>{pull === undefined ? refName(name) : `#${pull}`}</span>
    </span>
  );
}

export function Commit({ sha }: { sha: string }) {
  return (
    <span className="fact mono" title={sha}>
      <GitCommitHorizontal size={14} />
      {sha.slice(0, 7)}
    </span>
  );
}
