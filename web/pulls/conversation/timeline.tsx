/** Comments, reviews with their threads, and events, in their order. */
import { Check, FileDiff, type LucideIcon, MessageSquare, X } from 'lucide-react';
import { useState } from 'react';
import { useLocation } from 'react-router';
import type { Thread, TimelineItem } from '../../../protocol/pulls/objects.ts';
import { dismissReview } from '../../../protocol/pulls/routes.ts';
import { useWrite } from '../../code/core/api.ts';
import { CommitLink } from '../../code/core/parts.tsx';
import { revealed } from '../../code/core/text.ts';
import { Button } from '../../parts/buttons.tsx';
import { FormDialog } from '../../parts/dialog.tsx';
import { Field } from '../../parts/form.tsx';
import { count } from '../../parts/format.ts';
import { Card } from '../../parts/page.tsx';
import type { Tone } from '../../parts/status.tsx';
import { Comment, Written } from '../comments/comment.tsx';
import { ReviewButton } from '../comments/review-dialog.tsx';
import { ThreadCard } from '../comments/thread.tsx';
import { Prose } from '../core/parts.tsx';
import { useMay, usePull } from '../core/pull.ts';
import {
  isReview,
  pendingIn,
  type Review,
  reviewsIn,
  standingReviews,
  threadsByReview,
} from '../core/reviews.ts';
import { EventLine } from './events.tsx';

/** A longer conversation opens with only this many of its last items. */
const LATEST = 150;

export const REVIEW_LOOKS: Record<Review['state'], { icon: LucideIcon; tone: Tone; deed: string }> = {
  approved: { icon: Check, tone: 'good', deed: 'approved' },
  changes_requested: { icon: FileDiff, tone: 'bad', deed: 'asked for changes to' },
  commented: { icon: MessageSquare, tone: 'quiet', deed: 'reviewed' },
  dismissed: { icon: X, tone: 'quiet', deed: 'gave a review, now dismissed, of' },
};

export function Timeline({ items, threads }: { items: TimelineItem[]; threads: Thread[] }) {
  const [reviews, begun] = [reviewsIn(items, threads), threadsByReview(threads)];
  const [said, standing] = [new Set(reviews), new Set(standingReviews(reviews))];
  const worthShowing = items.filter((item, n) =>
    isReview(item) ? said.has(item) : item.event !== 'closed' || items[n - 1]?.event !== 'merged',
  );
  const [hidden, setHidden] = useState(useLocation().hash ? 0 : Math.max(0, worthShowing.length - LATEST));
  const pending = pendingIn(threads);

  function drawn(item: TimelineItem) {
    if (isReview(item))
      return <ReviewItem review={item} threads={begun.get(item.id) ?? []} stands={standing.has(item)} />;
    if (!('body' in item)) return <EventLine event={item} />;
    return (
      <div className="card">
        <Comment kind="conversation" comment={item} />
      </div>
    );
  }

  return (
    <>
      {hidden > 0 && <Button onClick={() => setHidden(0)}>Show {count(hidden, 'earlier item')}</Button>}
      <ol className="history" aria-label="Timeline">
        {worthShowing.slice(hidden).map((item) => (
          <li key={item.id}>{drawn(item)}</li>
        ))}
      </ol>
      {pending[0] && (
        <Card title="Your pending review" note="Only you can see it" actions={<ReviewButton />}>
          <Threads threads={begun.get(pending[0].pull_request_review_id) ?? []} />
        </Card>
      )}
    </>
  );
}

function Threads({ threads }: { threads: Thread[] }) {
  return threads.map((thread) => <ThreadCard key={thread.id} thread={thread} quoting />);
}

function ReviewItem({ review, threads, stands }: { review: Review; threads: Thread[]; stands: boolean }) {
  const { id, user, state, body, commit_id, submitted_at = '' } = review;
  const [{ pull }, may, { icon: Icon, tone, deed }] = [usePull(), useMay(), REVIEW_LOOKS[state]];
  const [dismissing, setDismissing] = useState(false);
  const isVerdict = state === 'approved' || state === 'changes_requested';
  return (
    <div className={`card review ${tone}`}>
      <Written
        anchor={`pullrequestreview-${id}`}
        author={user.login}
        at={submitted_at}
        deed={
          <>
            {deed} <CommitLink sha={commit_id} />
          </>
        }
        marks={<Icon size={16} className={`status ${tone}`} />}
        actions={
          may.write &&
          stands &&
          isVerdict &&
          pull.state === 'open' && (
            <button type="button" className="link muted" onClick={() => setDismissing(true)}>
              Dismiss…
            </button>
          )
        }
      >
        {body && <Prose text={body} />}
      </Written>
      <Threads threads={threads} />
      {dismissing && <DismissDialog review={review} onClose={() => setDismissing(false)} />}
    </div>
  );
}

function DismissDialog({ review: { id, user }, onClose }: { review: Review; onClose: () => void }) {
  const [{ number }, dismiss] = [usePull().pull, useWrite(dismissReview)];
  return (
    <FormDialog
      title={`Dismiss the review by ${revealed(user.login)}?`}
      verb="Dismiss"
      danger
      action={dismiss}
      onSubmit={({ message = '' }) => dismiss.mutate({ number, id, message }, { onSuccess: onClose })}
      onClose={onClose}
    >
      <Field label="Reason" name="message" required spellCheck hint="It is shown in the timeline." />
    </FormDialog>
  );
}
