/** One comment, in the conversation or in a thread. */
import { Pencil, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'react-router';
import type { CommentObject } from '../../../protocol/pulls/objects.ts';
import * as routes from '../../../protocol/pulls/routes.ts';
import { useWrite } from '../../code/core/api.ts';
import { usePathTo } from '../../code/core/repository.ts';
import { revealed } from '../../code/core/text.ts';
import { useScrollTarget } from '../../code/diff/windowed.tsx';
import { IconButton } from '../../parts/buttons.tsx';
import { Badge } from '../../parts/status.tsx';
import { useConfirmation } from '../core/confirm.tsx';
import { useDraft, useDrafts } from '../core/drafts.ts';
import { Editor } from '../core/editor.tsx';
import { Prose, When } from '../core/parts.tsx';
import { useIsMe, useMay, usePull } from '../core/pull.ts';

/** `anchor` is how GitHub's links to one begin. */
const KINDS = {
  conversation: { anchor: 'issuecomment-', update: routes.updateComment, remove: routes.deleteComment },
  thread: { anchor: 'discussion_r', update: routes.updateReviewComment, remove: routes.deleteReviewComment },
};

const QUOTED_CHARACTERS = 120;

export function isLinkedBy(hash: string, { id }: { id: number }): boolean {
  return Object.values(KINDS).some(({ anchor }) => hash === `#${anchor}${id}`);
}

interface WrittenProps {
  /** What a link to it ends in. */
  anchor: string;
  author: string;
  at: string;
  /** What they did, such as "approved". */
  deed?: ReactNode;
  marks?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Written({ anchor, author, at, deed, marks, actions, children }: WrittenProps) {
  const [to, { pull }, scrollTo] = [usePathTo(), usePull(), useScrollTarget('center')];
  const isLinked = useLocation().hash === `#${anchor}`;
  return (
    <article className={`written ${isLinked ? 'linked' : ''}`} ref={isLinked ? scrollTo : undefined}>
      <header>
        <span>
          <strong>{revealed(author)}</strong> {deed}{' '}
          <Link className="muted" to={`${to('pull', `${pull.number}`)}#${anchor}`} preventScrollReset>
            <When at={at} />
          </Link>
        </span>
        {marks}
        <div className="actions">{actions}</div>
      </header>
      {children}
    </article>
  );
}

export function Comment(props: { kind: keyof typeof KINDS; comment: CommentObject & { pending?: boolean } }) {
  const { id, user, body, created_at, updated_at, pending } = props.comment;
  const { anchor, update, remove } = KINDS[props.kind];
  const [may, isMine, drafts, draft] = [useMay(), useIsMe()(user), useDrafts(), `edit ${id}`];
  const [isEditing, updating] = [useDraft(draft) !== undefined, useWrite(update)];
  const [dialog, ask] = useConfirmation();
  const whose = isMine ? 'your' : `${revealed(user.login)}’s`;
  const askToDelete = (): void =>
    ask({
      title: `Delete ${whose} comment?`,
      verb: 'Delete',
      danger: true,
      explanation: (
        <q>{revealed(body.length > QUOTED_CHARACTERS ? `${body.slice(0, QUOTED_CHARACTERS)}…` : body)}</q>
      ),
      route: remove,
      input: { id },
    });
  return (
    <Written
      anchor={anchor + id}
      author={user.login}
      at={created_at}
      marks={
        pending ? (
          <Badge tone="warn">Pending</Badge>
        ) : (
          updated_at !== created_at && <span className="muted">edited</span>
        )
      }
      actions={
        may.comment && (
          <>
            {isMine && (
              <IconButton icon={Pencil} label="Edit your comment" onClick={() => drafts.begin(draft, body)} />
            )}
            {(isMine || may.write) && (
              <IconButton icon={Trash2} label={`Delete ${whose} comment`} onClick={askToDelete} />
            )}
          </>
        )
      }
    >
      {isEditing ? (
        <Editor
          draft={draft}
          label="Your comment"
          ways={[{ verb: 'Save', send: (body) => updating.mutateAsync({ id, body }) }]}
          closable
        />
      ) : (
        <Prose text={body} />
      )}
      {dialog}
    </Written>
  );
}
