/** What stands above each page of a pull request. It keeps track of which head the reader has seen. */
import { useQuery } from '@tanstack/react-query';
import { Pencil, RefreshCw, SearchX } from 'lucide-react';
import { useEffect, useState } from 'react';
import { NavLink, Outlet, useNavigationType, useParams } from 'react-router';
import { listRefs } from '../../protocol/git/browse.ts';
import type { PullObject } from '../../protocol/pulls/objects.ts';
import { getPull, updatePull } from '../../protocol/pulls/routes.ts';
import { isRefusal } from '../api/queries.ts';
import { shortId } from '../code/core/addresses.ts';
import { readOf, useRead, useWrite } from '../code/core/api.ts';
import { CommitLink, CopyButton, Found, Title } from '../code/core/parts.tsx';
import { usePathTo, useRepository } from '../code/core/repository.ts';
import { revealed } from '../code/core/text.ts';
import { Button, IconButton } from '../parts/buttons.tsx';
import { FormDialog } from '../parts/dialog.tsx';
import { Field, Options } from '../parts/form.tsx';
import { count, number as figure } from '../parts/format.ts';
import { Empty } from '../parts/states.tsx';
import { Branch, lookOf, SingleClicks } from './core/parts.tsx';
import { POLL_MS, PullContext, type Revision, revisionOf, useMay, usePull } from './core/pull.ts';

export function PullFrame() {
  const [repository, { number: named = '' }] = [useRepository(), useParams()];
  const number = /^\d{1,9}$/.test(named) ? Number(named) : 0;
  const query = useQuery({
    ...readOf(
      repository,
      getPull,
      { number },
      { every: (pull) => pull !== undefined && POLL_MS, enabled: number > 0 },
    ),
    // What was read on an earlier visit would pass for what the reader has seen.
    gcTime: 0,
  });
  if (number === 0 || isRefusal(query.error, 'not-found'))
    return <Empty icon={SearchX} title={`There is no pull request #${revealed(named)}`} />;
  return <Found query={query}>{(pull) => <Frame key={pull.number} pull={pull} />}</Found>;
}

/** By a pull request's address. Who comes back from a file or a log takes the page for the one that they left. */
const lastSeen = new Map<string, Revision>();

function newsSince(seen: Revision, pull: PullObject): string | undefined {
  const { head, base, branch } = revisionOf(pull);
  if (head !== seen.head) return `Its head is now ${shortId(head)}.`;
  if (pull.state !== 'open') return undefined;
  if (branch !== seen.branch) return `Its base is now ${revealed(branch)}.`;
  return base === seen.base ? undefined : 'Its base has changed.';
}

function Frame({ pull }: { pull: PullObject }) {
  const [to, latest] = [usePathTo(), revisionOf(pull)];
  const address = to('pull', `${pull.number}`);
  const earlier = useNavigationType() === 'POP' ? lastSeen.get(address) : undefined;
  const [seen, setSeen] = useState(earlier ?? latest);
  useEffect(() => void lastSeen.set(address, seen), [address, seen]);
  const news = newsSince(seen, pull);
  const tabs = [
    { page: '', label: 'Conversation', size: pull.comments + pull.review_comments },
    { page: 'commits', label: 'Commits', size: pull.commits },
    { page: 'checks', label: 'Checks' },
    { page: 'files', label: 'Files', size: pull.changed_files },
  ];
  return (
    <PullContext value={{ pull, seen }}>
      <SingleClicks>
        <Title of={`${pull.title} #${pull.number}`} />
        <Heading />
        <nav className="tabs" aria-label="Pull request">
          {tabs.map(({ page, label, size }) => (
            <NavLink key={page} to={to('pull', `${pull.number}`, page)} end preventScrollReset>
              {label} {size !== undefined && <span className="count">{figure(size)}</span>}
            </NavLink>
          ))}
        </nav>
        <Outlet />
        {news && (
          <div className="stale newer" role="status">
            {news}
            <Button icon={RefreshCw} onClick={() => setSeen(latest)}>
              Show the new changes
            </Button>
          </div>
        )}
      </SingleClicks>
    </PullContext>
  );
}

function Heading() {
  const [{ pull }, may] = [usePull(), useMay()];
  const { number, title, user, head, base, merged, merge_commit_sha, commits, state } = pull;
  const [editing, setEditing] = useState(false);
  const { icon: Icon, label, tone } = lookOf(pull);
  const hasBranch = state === 'open' && !head.repo.fork;
  return (
    <header className="pull-heading">
      <h2>
        {revealed(title)} <span className="muted">#{number}</span>{' '}
        {may.edit && (
          <IconButton icon={Pencil} label="Edit the title or the base" onClick={() => setEditing(true)} />
        )}
      </h2>
      <div className="facts">
        <span className={`badge ${tone}`}>
          <Icon size={14} /> {label}
        </span>
        <span>
          {count(commits, 'commit')} by <strong>{revealed(user.login)}</strong>, from{' '}
          {hasBranch ? <Branch name={head.ref} /> : <code>{revealed(head.ref)}</code>} into{' '}
          <Branch name={base.ref} />
          {merged && merge_commit_sha && (
            <>
              , merged as <CommitLink sha={merge_commit_sha} />
            </>
          )}
          <CopyButton what="the command that checks it out" text={`waggle pr checkout ${number}`} />
        </span>
        {head.repo.fork && <span>Proposed without a branch, so its runs get no secrets</span>}
      </div>
      {editing && <EditDialog onClose={() => setEditing(false)} />}
    </header>
  );
}

function EditDialog({ onClose }: { onClose: () => void }) {
  const [pull] = useState(usePull().pull);
  const [update, branches] = [useWrite(updatePull), useRead(listRefs, { kind: 'branches', per_page: 100 })];
  const ifChanged = (text: string | undefined, before: string) =>
    text?.trim() === before ? undefined : text?.trim();
  return (
    <FormDialog
      title={`Edit #${pull.number}`}
      verb="Save"
      action={update}
      onSubmit={({ title, base }) =>
        update.mutate(
          { number: pull.number, title: ifChanged(title, pull.title), base: ifChanged(base, pull.base.ref) },
          { onSuccess: onClose },
        )
      }
      onClose={onClose}
    >
      <Field label="Title" name="title" required spellCheck defaultValue={pull.title} />
      <Field
        label="Base branch"
        name="base"
        required
        list="branches"
        disabled={pull.state !== 'open'}
        defaultValue={pull.base.ref}
      />
      <datalist id="branches">
        <Options values={branches.data?.refs.map(({ name }) => name) ?? []} />
      </datalist>
    </FormDialog>
  );
}
