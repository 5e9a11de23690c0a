/** The comments on some lines or on a file. */
import { ChevronDown, ChevronRight } from 'lucide-react';
import { useState } from 'react';
import { Link, useLocation } from 'react-router';
import type { ReviewCommentObject, Thread } from '../../../protocol/pulls/objects.ts';
import { createReviewComment, resolveThread } from '../../../protocol/pulls/routes.ts';
import { type Input, useWrite } from '../../code/core/api.ts';
import { usePathTo } from '../../code/core/repository.ts';
import { linesOf, revealed } from '../../code/core/text.ts';
import { hashOfTarget } from '../../code/diff/places.ts';
import { Button, IconButton } from '../../parts/buttons.tsx';
import { Failure } from '../../parts/states.tsx';
import { Badge } from '../../parts/status.tsx';
import { useDraft, useDrafts } from '../core/drafts.ts';
import { Editor } from '../core/editor.tsx';
import { useIsMe, useMay, usePull } from '../core/pull.ts';
import { Comment, isLinkedBy } from './comment.tsx';

const QUOTED_LINES = 4;
const MOST_QUOTED_LINES = 20;
const LINE_KINDS: Record<string, string> = { '+': 'insert', '-': 'delete' };

export function linesNamed(side: 'LEFT' | 'RIGHT', line: number, start?: number | null): string {
  return `${side === 'LEFT' ? 'old ' : ''}${start && start !== line ? `lines ${start} to ${line}` : `line ${line}`}`;
}

function subjectOf(first: ReviewCommentObject): string {
  if (first.subject_type === 'file') return 'the file';
  return first.line === null
    ? linesNamed(first.side, first.original_line, first.original_start_line)
    : linesNamed(first.side, first.line, first.start_line);
}

/** For a new thread or a reply, which is sent at once or kept for the viewer's review. */
export function ReviewCommentEditor(props: {
  draft: string;
  label: string;
  on: Omit<Input<typeof createReviewComment>, 'number' | 'body'>;
}) {
  const [{ pull }, create] = [usePull(), useWrite(createReviewComment)];
  const way = (verb: string, pending: boolean) => ({
    verb,
    send: (body: string) => create.mutateAsync({ ...props.on, number: pull.number, body, pending }),
  });
  const ways = [way('Comment now', false), way('Add to my review', true)];
  return (
    <Editor
      draft={props.draft}
      label={props.label}
      ways={props.on.in_reply_to ? ways.reverse() : ways}
      closable
    />
  );
}

/** With `quoting`, it is away from its lines, and shows them as they were. */
export function ThreadCard({ thread, quoting }: { thread: Thread; quoting?: boolean }) {
  const { id, comments, outdated, resolved_by } = thread;
  const [to, { pull }, { hash }] = [usePathTo(), usePull(), useLocation()];
  const isReplying = useDraft(`reply ${id}`) !== undefined;
  // It does not fold when it is resolved, which would move what is below it.
  const [open, setOpen] = useState(
    !resolved_by || isReplying || comments.some((each) => each.pending || isLinkedBy(hash, each)),
  );
  const [first] = comments;
  if (!first) return null;
  const { path, side, line } = first;
  const name = `${revealed(path)}, ${subjectOf(first)}`;
  const address =
    to('pull', `${pull.number}`, 'files') + hashOfTarget({ path, place: line ? { side, line } : undefined });
  return (
    <div className="card thread">
      <header>
        <IconButton
          icon={open ? ChevronDown : ChevronRight}
          label={`${open ? 'Fold' : 'Unfold'} the thread on ${name}`}
          onClick={() => setOpen(!open)}
        />
        {quoting ? (
          <Link className="mono" to={address}>
            {name}
          </Link>
        ) : (
          <span className="muted">On {subjectOf(first)}</span>
        )}
        {outdated && <Badge tone="warn">Outdated</Badge>}
        {resolved_by && <Badge tone="quiet">Resolved by {revealed(resolved_by.login)}</Badge>}
      </header>
      {open && (
        <>
          {quoting && <Quotation comment={first} />}
          {comments.map((comment) => (
            <Comment key={comment.id} kind="thread" comment={comment} />
          ))}
          <Answers thread={thread} first={first} />
        </>
      )}
    </div>
  );
}

function Quotation({
  comment: { diff_hunk, original_line, original_start_line },
}: {
  comment: ReviewCommentObject;
}) {
  const named = original_line - (original_start_line ?? original_line) + 1;
  const lines = linesOf(diff_hunk)
    .slice(1)
    .slice(-Math.min(Math.max(named, QUOTED_LINES), MOST_QUOTED_LINES));
  if (lines.length === 0) return null;
  return (
    <div className="diff quotation">
      {lines.map((line, n) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: lines have no identity, and never move
        <div key={n} className={`diff-code diff-code-${LINE_KINDS[line.charAt(0)] ?? 'normal'}`}>
          {line.slice(1) || ' '}
        </div>
      ))}
    </div>
  );
}

function Answers({
  thread: { id, resolved_by },
  first,
}: {
  thread: Thread;
  first: Thread['comments'][number];
}) {
  const [{ pull }, may, isMe, drafts, draft] = [usePull(), useMay(), useIsMe(), useDrafts(), `reply ${id}`];
  const [isReplying, resolve] = [useDraft(draft) !== undefined, useWrite(resolveThread)];
  if (!may.comment) return null;
  // The comment whose id the thread has may have been deleted.
  if (isReplying)
    return <ReviewCommentEditor draft={draft} label="Your reply" on={{ in_reply_to: first.id }} />;
  return (
    <div className="editor">
      <div className="actions answers">
        <Button onClick={() => drafts.begin(draft)}>Reply</Button>
        {!first.pending && (may.edit || isMe(first.user)) && (
          <Button
            disabled={resolve.isPending}
            onClick={() => resolve.mutate({ number: pull.number, id, resolved: !resolved_by })}
          >
            {resolved_by ? 'Unresolve' : 'Resolve'}
          </Button>
        )}
      </div>
      <Failure error={resolve.error} />
    </div>
  );
}
