import { Pencil } from 'lucide-react';
import { createComment, updatePull } from '../../../protocol/pulls/routes.ts';
import { useWrite } from '../../code/core/api.ts';
import { revealed } from '../../code/core/text.ts';
import { Button, IconButton } from '../../parts/buttons.tsx';
import { Loaded } from '../../parts/states.tsx';
import { Written } from '../comments/comment.tsx';
import { useConfirmation } from '../core/confirm.tsx';
import { useDraft, useDrafts } from '../core/drafts.ts';
import { Editor } from '../core/editor.tsx';
import { Prose } from '../core/parts.tsx';
import { useMay, usePull, useThreads, useTimeline } from '../core/pull.ts';
import { reviewsIn } from '../core/reviews.ts';
import { MergeBox } from '../merging/merge-box.tsx';
import { Labels, Reviewers } from './sidebar.tsx';
import { Timeline } from './timeline.tsx';

const CHANGES = {
  close: {
    verb: 'Close',
    fields: { state: 'closed' },
    explanation: 'It is not merged. Its branch stays, and it can be reopened.',
  },
  reopen: {
    verb: 'Reopen',
    fields: { state: 'open' },
    explanation: 'It follows its branch again, and its workflows run.',
  },
  draft: { verb: 'Make it a draft', fields: { draft: true }, explanation: 'A draft cannot be merged.' },
  ready: {
    verb: 'Mark it as ready',
    fields: { draft: false },
    explanation: 'Its code owners are asked for a review, and it can be merged.',
  },
} as const;

export function ConversationPage() {
  const [{ pull }, may, timeline, threads] = [usePull(), useMay(), useTimeline(), useThreads()];
  const comment = useWrite(createComment);
  // All is drawn at once, so that no button is pushed down by what loads above it.
  return (
    <Loaded query={timeline}>
      {(items) => (
        <Loaded query={threads}>
          {(all) => (
            <div className="conversation">
              <div>
                <Description />
                <Timeline items={items} threads={all} />
                {pull.state === 'open' && <MergeBox />}
                {may.comment && (
                  <div className="card">
                    <Editor
                      draft="comment"
                      label="Write a comment"
                      ways={[
                        {
                          verb: 'Comment',
                          send: (body) => comment.mutateAsync({ number: pull.number, body }),
                        },
                      ]}
                    />
                  </div>
                )}
              </div>
              <aside aria-label="About this pull request">
                <Reviewers reviews={reviewsIn(items, all)} />
                <Labels />
                {may.edit && !pull.merged && <StateButtons />}
              </aside>
            </div>
          )}
        </Loaded>
      )}
    </Loaded>
  );
}

function Description() {
  const [{ number, user, body, created_at }, may, drafts, draft] = [
    usePull().pull,
    useMay(),
    useDrafts(),
    'description',
  ];
  const [isEditing, update] = [useDraft(draft) !== undefined, useWrite(updatePull)];
  return (
    <div className="card">
      <Written
        anchor="description"
        author={user.login}
        deed="opened it"
        at={created_at}
        actions={
          may.edit && (
            <IconButton
              icon={Pencil}
              label="Edit the description"
              onClick={() => drafts.begin(draft, body ?? '')}
            />
          )
        }
      >
        {isEditing ? (
          <Editor
            draft={draft}
            label="Description"
            ways={[{ verb: 'Save', send: (body) => update.mutateAsync({ number, body }) }]}
            mayBeEmpty
            closable
          />
        ) : (
          <Prose text={body || '_There is no description._'} />
        )}
      </Written>
    </div>
  );
}

function StateButtons() {
  const [{ number, title, state, draft }, [dialog, ask]] = [usePull().pull, useConfirmation()];
  const offered =
    state === 'open' ? [draft ? CHANGES.ready : CHANGES.draft, CHANGES.close] : [CHANGES.reopen];
  return (
    <div className="actions">
      {offered.map(({ verb, fields, explanation }) => (
        <Button
          key={verb}
          onClick={() =>
            ask({
              title: `#${number} ${revealed(title)}`,
              verb,
              explanation,
              route: updatePull,
              input: { number, ...fields },
            })
          }
        >
          {verb}…
        </Button>
      ))}
      {dialog}
    </div>
  );
}
