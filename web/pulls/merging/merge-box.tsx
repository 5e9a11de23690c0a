/** Whether an open pull request can be merged, what blocks it, and the ways to merge it. */
import { GitMerge } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { Link } from 'react-router';
import { getQueueEntry } from '../../../protocol/pulls/merge-queue.ts';
import { cancelMerge } from '../../../protocol/pulls/merging.ts';
import type { Blocker, Requirements } from '../../../protocol/pulls/requirements.ts';
import { shortId } from '../../code/core/addresses.ts';
import { type Reply, useRead } from '../../code/core/api.ts';
import { usePathTo } from '../../code/core/repository.ts';
import { revealed } from '../../code/core/text.ts';
import { CheckList, tallyOf } from '../../code/history/checks.tsx';
import { Button } from '../../parts/buttons.tsx';
import { sentence } from '../../parts/format.ts';
import { Card } from '../../parts/page.tsx';
import { Failure, Loaded } from '../../parts/states.tsx';
import { type Status, StatusIcon } from '../../parts/status.tsx';
import { useConfirmation } from '../core/confirm.tsx';
import { POLL_MS, useMay, usePull } from '../core/pull.ts';
import { type Intent, MergeDialog, type MergeQuestion, VERBS } from './merge-dialog.tsx';
import { Estimate } from './queue-page.tsx';
import { useChecksWithRequired, useRequirements } from './requirements.ts';

const FAILURES: Blocker['kind'][] = ['conflict', 'changes-requested', 'check-failed'];
/** No wait and no bypass gets past these. */
const IMPASSABLE: Blocker['kind'][] = ['closed', 'draft', 'head-moved', 'conflict'];
/** A login or a path keeps its case. */
const BEGIN_WITH_NAMES: Blocker['kind'][] = ['changes-requested', 'code-owners'];

type Queued = Reply<typeof getQueueEntry>;

export function MergeBox() {
  const [{ pull }, requirements] = [usePull(), useRequirements()];
  const queue = useRead(getQueueEntry, { pull_number: pull.number }, { every: () => POLL_MS });
  return (
    <Loaded query={requirements}>
      {(judged) => <Loaded query={queue}>{(queued) => <Box requirements={judged} queued={queued} />}</Loaded>}
    </Loaded>
  );
}

function Fact({ status, children }: { status: Status; children: ReactNode }) {
  return (
    <li className="code-row">
      <StatusIcon status={status} />
      <div>{children}</div>
    </li>
  );
}

function Box({ requirements, queued }: { requirements: Requirements; queued: Queued }) {
  const [to, { pull, seen }, { checks = [], error }] = [usePathTo(), usePull(), useChecksWithRequired()];
  const [{ blockers, approvals, queue }, { entry, ended }] = [requirements, queued];
  const isSeen = requirements.head === seen.head && pull.base.ref === seen.branch;

  function heading(): string {
    if (entry) return `Number ${entry.place} of ${queued.length} in the merge queue`;
    if (pull.auto_merge) return queue ? 'It enters the queue when it is ready' : 'It merges when it is ready';
    if (blockers.length > 0) return 'It cannot be merged yet';
    return queue ? 'Ready for the merge queue' : 'Ready to merge';
  }

  return (
    <Card title={heading()} actions={<Actions {...{ requirements, queued }} disabled={!isSeen} />}>
      <ul className="code-rows merge-facts">
        {!isSeen && (
          <Fact status="approval">
            It would now merge <code>{shortId(requirements.head)}</code> into{' '}
            <code>{revealed(pull.base.ref)}</code>. Show the new changes first.
          </Fact>
        )}
        {entry && (
          <Fact status="running">
            {revealed(entry.waitsFor)} <Estimate entry={entry} />{' '}
            <Link to={to('queue', queued.branch)}>See the queue</Link>
          </Fact>
        )}
        {ended && ended.reason !== 'merged' && (
          <Fact status="cancelled">It has left the queue. {revealed(ended.message)}</Fact>
        )}
        {pull.auto_merge && (
          <Fact status="queued">
            {revealed(pull.auto_merge.enabled_by.login)} turned on auto-merge, by{' '}
            {pull.auto_merge.merge_method}.
          </Fact>
        )}
        {blockers.map(({ kind, message }) => (
          <Fact key={message} status={FAILURES.includes(kind) ? 'failure' : 'waiting'}>
            {revealed(BEGIN_WITH_NAMES.includes(kind) ? `${message}.` : sentence(message))}
          </Fact>
        ))}
        {approvals.by.length > 0 && (
          <Fact status="success">Approved by {revealed(approvals.by.join(', '))}.</Fact>
        )}
        {pull.mergeable && <Fact status="success">It has no conflict with {revealed(pull.base.ref)}.</Fact>}
        {pull.mergeable === null && (
          <Fact status="running">Looking for conflicts with {revealed(pull.base.ref)}.</Fact>
        )}
      </ul>
      <Failure error={error} />
      {checks.length > 0 && (
        <>
          <h3 className="checks-heading">
            Checks <span className="muted">{tallyOf(checks)}</span>
          </h3>
          <CheckList checks={checks} />
        </>
      )}
    </Card>
  );
}

function Actions({
  requirements: { blockers, queue, protected: isProtected },
  queued,
  disabled,
}: {
  requirements: Requirements;
  queued: Queued;
  disabled: boolean;
}) {
  const [{ pull, seen }, may] = [usePull(), useMay()];
  const [question, setQuestion] = useState<MergeQuestion>();
  const [confirmation, confirm] = useConfirmation();
  const isStuck = disabled || blockers.some(({ kind }) => IMPASSABLE.includes(kind));
  const usual = blockers.length > 0 ? 'auto' : queue ? 'enqueue' : 'merge';
  const stop = queued.entry ? 'Remove from the queue' : pull.auto_merge && 'Turn off auto-merge';
  const ask = (intent: Intent): void =>
    setQuestion({
      intent,
      pull,
      sha: seen.head,
      hasQueue: queue,
      blockers: blockers.map(({ message }) => message),
    });
  const askToStop = (verb: string): void =>
    confirm({
      title: `#${pull.number} ${revealed(pull.title)}`,
      verb,
      danger: true,
      explanation: 'It stays open, and is not merged until somebody asks again.',
      route: cancelMerge,
      input: { pull_number: pull.number },
    });
  if (!may.write) return may.comment && <span className="muted">Merging needs the role write</span>;
  return (
    <>
      {may.administer && isProtected && usual !== 'merge' && (
        <Button look="danger" disabled={isStuck} onClick={() => ask('bypass')}>
          Bypass…
        </Button>
      )}
      {stop ? (
        <Button onClick={() => askToStop(stop)}>{stop}…</Button>
      ) : (
        <Button
          icon={GitMerge}
          look={usual === 'auto' ? undefined : 'primary'}
          disabled={isStuck}
          onClick={() => ask(usual)}
        >
          {VERBS[usual]}…
        </Button>
      )}
      {question && <MergeDialog question={question} onClose={() => setQuestion(undefined)} />}
      {confirmation}
    </>
  );
}
