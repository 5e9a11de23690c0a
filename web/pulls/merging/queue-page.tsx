/** A branch's merge queue, as it moves. */
import { ListOrdered, X } from 'lucide-react';
import { Link } from 'react-router';
import { MINUTE_MS, SECOND_MS } from '../../../protocol/core/time.ts';
import {
  type EndedEntry,
  getMergeQueue,
  type MergeGroup,
  type QueueEntry,
} from '../../../protocol/pulls/merge-queue.ts';
import { cancelMerge } from '../../../protocol/pulls/merging.ts';
import { shortId } from '../../code/core/addresses.ts';
import { useRead } from '../../code/core/api.ts';
import { Found, Title } from '../../code/core/parts.tsx';
import { usePathTo, useRepository, useRest } from '../../code/core/repository.ts';
import { revealed } from '../../code/core/text.ts';
import { IconButton } from '../../parts/buttons.tsx';
import { count } from '../../parts/format.ts';
import { Card } from '../../parts/page.tsx';
import { Empty } from '../../parts/states.tsx';
import { Badge, type Status, StatusIcon } from '../../parts/status.tsx';
import { Ago, useNow } from '../../parts/time.tsx';
import { isOutward, Outward } from '../../summary/markdown.tsx';
import { useConfirmation } from '../core/confirm.tsx';
import { SingleClicks } from '../core/parts.tsx';
import { useRights } from '../core/pull.ts';
import { STATUS_OF } from './requirements.ts';

const POLL_MS = 2 * SECOND_MS;

const STATUSES: Record<QueueEntry['state'], Status> = {
  waiting: 'waiting',
  testing: 'running',
  isolating: 'running',
  passed: 'success',
};

export function Estimate({ entry: { estimatedAt } }: { entry: QueueEntry }) {
  const now = useNow(20 * SECOND_MS);
  if (estimatedAt === undefined) return null;
  return `If all goes well, it merges in about ${count(Math.max(1, Math.round((estimatedAt - now) / MINUTE_MS)), 'minute')}.`;
}

export function QueuePage() {
  const [to, { default_branch }, may] = [usePathTo(), useRepository(), useRights()];
  const branch = useRest('queue') || default_branch;
  const query = useRead(getMergeQueue, { branch }, { every: () => POLL_MS });
  const [dialog, ask] = useConfirmation();
  const askToRemove = ({ number, title }: QueueEntry): void =>
    ask({
      title: `#${number} ${revealed(title)}`,
      verb: 'Remove from the queue',
      danger: true,
      explanation: 'It stays open. The entries behind it are tested again without it.',
      route: cancelMerge,
      input: { pull_number: number },
    });
  return (
    <SingleClicks>
      <Title of={`Merge queue of ${branch}`} />
      <Found query={query}>
        {({ enabled, entries, ended }) => (
          <>
            <Card
              title={`Merge queue of ${revealed(branch)}`}
              note={entries.length > 0 && count(entries.length, 'pull request')}
            >
              {entries.length > 0 ? (
                <ol className="code-rows queue">
                  {entries.map((entry) => (
                    <Entry key={entry.number} entry={entry} onRemove={may.write ? askToRemove : undefined} />
                  ))}
                </ol>
              ) : (
                <Empty
                  icon={ListOrdered}
                  title={enabled ? 'The queue is empty' : 'This branch has no merge queue'}
                >
                  {!enabled && <Link to={to('settings/branches')}>A protection rule can give it one.</Link>}
                </Empty>
              )}
            </Card>
            {ended.length > 0 && (
              <Card title="Recently left the queue">
                <ol className="code-rows queue">
                  {ended.map((each) => (
                    <Ended key={`${each.number} ${each.endedAt}`} ended={each} />
                  ))}
                </ol>
              </Card>
            )}
          </>
        )}
      </Found>
      {dialog}
    </SingleClicks>
  );
}

function PullLink({ number, title }: { number: number; title: string }) {
  return (
    <Link to={usePathTo()('pull', `${number}`)} data-row>
      <strong>{revealed(title)}</strong> <span className="muted">#{number}</span>
    </Link>
  );
}

function Entry({ entry, onRemove }: { entry: QueueEntry; onRemove?: (entry: QueueEntry) => void }) {
  const { place, number, title, state, author, enqueuedAt, waitsFor, urgent, group } = entry;
  return (
    <li className="code-row">
      <span className="figure muted">{place}</span>
      <StatusIcon status={STATUSES[state]} />
      <div className="run-title">
        <PullLink {...{ number, title }} />
        <span className="muted">
          By {revealed(author)}, queued <Ago at={enqueuedAt} />. {revealed(waitsFor)}{' '}
          <Estimate entry={entry} />
        </span>
        {group?.numbers.includes(number) && <Group group={group} />}
      </div>
      {urgent && <Badge tone="warn">Urgent</Badge>}
      {onRemove && (
        <IconButton icon={X} label={`Remove #${number} from the queue`} onClick={() => onRemove(entry)} />
      )}
    </li>
  );
}

function Group({ group: { sha, numbers, checks } }: { group: MergeGroup }) {
  return (
    <div className="facts">
      <Link to={usePathTo()('commit', sha)}>
        {numbers.length > 1 ? `In a batch of ${numbers.length}` : 'Tested'} as{' '}
        <span className="mono">{shortId(sha)}</span>
      </Link>
      {checks.map(({ name, state, url }) => (
        <span key={name} className="fact">
          <StatusIcon status={STATUS_OF[state]} size={14} />
          <Outward href={url}>{revealed(name)}</Outward>
        </span>
      ))}
    </div>
  );
}

function Ended({ ended: { number, title, reason, message, endedAt, url } }: { ended: EndedEntry }) {
  const otherwise = reason === 'checks-failed' ? 'failure' : 'cancelled';
  return (
    <li className="code-row">
      <StatusIcon status={reason === 'merged' ? 'success' : otherwise} />
      <div className="run-title">
        <PullLink {...{ number, title }} />
        <span className="muted">
          <Ago at={endedAt} /> · {revealed(message)}
        </span>
      </div>
      {isOutward(url) && <Outward href={url}>Details</Outward>}
    </li>
  );
}
