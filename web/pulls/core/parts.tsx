/** What the pages of pull requests have in common. */
import { GitMerge, GitPullRequest, GitPullRequestClosed, GitPullRequestDraft } from 'lucide-react';
import type { MouseEvent, ReactNode } from 'react';
import { Link } from 'react-router';
import type { LabelObject, PullSummary } from '../../../protocol/pulls/objects.ts';
import { usePathTo, useRepository } from '../../code/core/repository.ts';
import { revealed } from '../../code/core/text.ts';
import { Document } from '../../code/files/document.tsx';
import { Ago } from '../../parts/time.tsx';

const STATES = {
  open: { icon: GitPullRequest, label: 'Open', tone: 'good' },
  draft: { icon: GitPullRequestDraft, label: 'Draft', tone: 'quiet' },
  merged: { icon: GitMerge, label: 'Merged', tone: 'merged' },
  closed: { icon: GitPullRequestClosed, label: 'Closed', tone: 'bad' },
};

export function lookOf({ state, draft, merged_at }: PullSummary): (typeof STATES)['open'] {
  if (state === 'open') return draft ? STATES.draft : STATES.open;
  return merged_at ? STATES.merged : STATES.closed;
}

export function Label({ label: { name, color, description } }: { label: LabelObject }) {
  return (
    <span className="label" title={description ?? undefined}>
      <i className="swatch" style={{ backgroundColor: `#${color}` }} />
      {revealed(name)}
    </span>
  );
}

export function Branch({ name }: { name: string }) {
  return (
    <Link to={usePathTo()('tree', name)}>
      <code>{revealed(name)}</code>
    </Link>
  );
}

export function When({ at }: { at: string }) {
  return <Ago at={Date.parse(at)} />;
}

/** Markdown that somebody wrote. Its relative links lead to the default branch. */
export function Prose({ text }: { text: string }) {
  const { default_branch: ref } = useRepository();
  return <Document id={`comment ${text}`} text={text} place={{ ref, commit: ref, path: '' }} isComment />;
}

function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target instanceof Element && event.target.closest('button'))) return;
  event.preventDefault();
  event.stopPropagation();
}

/** A click may put another button under the pointer, which the second half of a double click must not press. */
export function SingleClicks({ children }: { children: ReactNode }) {
  return (
    <div className="pulls" onClickCapture={ignoreSecondClick}>
      {children}
    </div>
  );
}
