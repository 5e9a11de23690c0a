/** Submitting a review, with the comments that are pending. */
import { MessageSquareCheck } from 'lucide-react';
import { useState } from 'react';
import { createReview, deletePendingReview } from '../../../protocol/pulls/routes.ts';
import { shortId } from '../../code/core/addresses.ts';
import { useWrite } from '../../code/core/api.ts';
import { revealed } from '../../code/core/text.ts';
import { Button, Choice } from '../../parts/buttons.tsx';
import { FormDialog } from '../../parts/dialog.tsx';
import { count } from '../../parts/format.ts';
import { Notice } from '../../parts/states.tsx';
import { useConfirmation } from '../core/confirm.tsx';
import { useDrafts } from '../core/drafts.ts';
import { MarkdownField } from '../core/editor.tsx';
import { useIsMe, useMay, usePull, useThreads } from '../core/pull.ts';
import { pendingIn } from '../core/reviews.ts';

const DRAFT = 'review';
const VERDICTS = ['COMMENT', 'APPROVE', 'REQUEST_CHANGES'] as const;
const VERBS = { COMMENT: 'Comment', APPROVE: 'Approve', REQUEST_CHANGES: 'Request changes' };

export function ReviewButton() {
  const [{ pull }, may, pending] = [usePull(), useMay(), pendingIn(useThreads().data ?? [])];
  const [open, setOpen] = useState(false);
  const [dialog, ask] = useConfirmation();
  const [first] = pending;
  if (!may.comment) return null;

  function askToDiscard(id: number): void {
    setOpen(false);
    ask({
      title: `Discard your review of #${pull.number}?`,
      verb: 'Discard',
      danger: true,
      explanation: `This deletes its ${count(pending.length, 'pending comment')}.`,
      route: deletePendingReview,
      input: { number: pull.number, id },
    });
  }

  return (
    <>
      <Button icon={MessageSquareCheck} look="primary" onClick={() => setOpen(true)}>
        Review
        {first && <span className="count">{pending.length} pending</span>}
      </Button>
      {open && (
        <ReviewDialog
          pending={pending.length}
          onDiscard={first && (() => askToDiscard(first.pull_request_review_id))}
          onClose={() => setOpen(false)}
        />
      )}
      {dialog}
    </>
  );
}

function ReviewDialog({
  pending,
  onDiscard,
  onClose,
}: {
  pending: number;
  onDiscard?: () => void;
  onClose: () => void;
}) {
  const [{ pull, seen }, may, isMe, drafts] = [usePull(), useMay(), useIsMe(), useDrafts()];
  const [event, setEvent] = useState<keyof typeof VERBS>('COMMENT');
  const review = useWrite(createReview);
  const mayJudge = pull.state === 'open' && !isMe(pull.user);
  const commit = shortId(seen.head);

  async function submit(): Promise<void> {
    const body = drafts.get(DRAFT);
    await review.mutateAsync({ number: pull.number, event, body, commit_id: seen.head, base: seen.branch });
    drafts.set(DRAFT, undefined);
    onClose();
  }

  return (
    <FormDialog
      title={`Review #${pull.number} at ${commit}`}
      verb={event === 'APPROVE' ? `Approve ${commit}` : `${VERBS[event]} on ${commit}`}
      action={review}
      // The dialog shows a failure.
      onSubmit={() => submit().catch(() => {})}
      onClose={onClose}
    >
      <MarkdownField draft={DRAFT} label="Your summary" readOnly={review.isPending} />
      {mayJudge && (
        <Choice
          label="Verdict"
          value={event}
          options={VERDICTS.map((each) => [each, VERBS[each]])}
          onChange={setEvent}
        />
      )}
      {isMe(pull.user) && <p className="muted">You cannot approve your own pull request.</p>}
      {mayJudge && !may.write && (
        <p className="muted">Only the verdicts of those who may write count towards a merge.</p>
      )}
      {onDiscard && (
        <p>
          This also sends your {count(pending, 'pending comment')}.{' '}
          <button type="button" className="link" onClick={onDiscard}>
            Discard the review
          </button>
        </p>
      )}
      {pull.head.sha !== seen.head && (
        <Notice tone="warn">
          The head is now {shortId(pull.head.sha)}. An approval of {commit} does not count for it.
        </Notice>
      )}
      {mayJudge && pull.base.ref !== seen.branch && (
        <Notice tone="warn">
          The base is now {revealed(pull.base.ref)}. Show the new changes before you approve them.
        </Notice>
      )}
    </FormDialog>
  );
}
