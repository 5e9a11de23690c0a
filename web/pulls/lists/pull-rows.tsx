import { Link } from 'react-router';
import type { PullSummary } from '../../../protocol/pulls/objects.ts';
import { codePath } from '../../code/core/addresses.ts';
import { revealed } from '../../code/core/text.ts';
import { Badge, LOOKS, type Status, StatusIcon } from '../../parts/status.tsx';
import { Label, lookOf, When } from '../core/parts.tsx';
import { useIsMe } from '../core/pull.ts';

interface Props {
  pulls: PullSummary[];
  /** They are of several repositories, so each names its own. */
  mixed?: boolean;
  /** The worst of a commit's checks. */
  statusOf?: (sha: string) => Status | undefined;
}

export function PullRows({ pulls, mixed, statusOf }: Props) {
  const isMe = useIsMe();
  return (
    <ul className="code-rows pull-rows">
      {pulls.map((pull) => {
        const { number, title, labels, user, head, base, closed_at, created_at } = pull;
        const [{ icon: Icon, label, tone }, status] = [lookOf(pull), statusOf?.(head.sha)];
        const pathTo = (page: string): string => codePath(base.repo.full_name, 'pull', `${number}`, page);
        return (
          <li key={pathTo('')} className="code-row">
            <Icon size={16} className={`status ${tone}`} role="img" aria-label={label} />
            <div className="run-title">
              <div className="labels">
                <Link to={pathTo('')} data-row>
                  <strong>{revealed(title)}</strong>
                </Link>
                {labels.map((each) => (
                  <Label key={each.id} label={each} />
                ))}
              </div>
              <span className="muted">
                {mixed && base.repo.full_name}#{number} · {revealed(user.login)} ·{' '}
                {closed_at ? label.toLowerCase() : 'opened'} <When at={closed_at ?? created_at} /> ·{' '}
                {revealed(head.ref)} → {revealed(base.ref)}
              </span>
            </div>
            {!mixed && !closed_at && pull.requested_reviewers.some(isMe) && (
              <Badge tone="warn">Your review</Badge>
            )}
            {!closed_at && pull.auto_merge && <Badge tone="busy">Auto-merge</Badge>}
            {status ? (
              <Link
                className="icon-button"
                to={pathTo('checks')}
                aria-label={`Checks of #${number}: ${LOOKS[status].label}`}
              >
                <StatusIcon status={status} />
              </Link>
            ) : (
              <span className="icon-button" />
            )}
          </li>
        );
      })}
    </ul>
  );
}
