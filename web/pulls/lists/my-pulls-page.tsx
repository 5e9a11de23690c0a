/** What waits for the viewer, in all repositories. */
import { useQuery } from '@tanstack/react-query';
import { Inbox } from 'lucide-react';
import { SECOND_MS } from '../../../protocol/core/time.ts';
import { listMyPulls } from '../../../protocol/pulls/routes.ts';
import { readOf } from '../../code/core/api.ts';
import { IfAnyHosted } from '../../code/core/hosted.tsx';
import { Card, Page } from '../../parts/page.tsx';
import { Empty, Loaded } from '../../parts/states.tsx';
import { PullRows } from './pull-rows.tsx';

export const LIST_POLL_MS = 30 * SECOND_MS;

export function useMyPulls(enabled = true) {
  return useQuery(readOf(undefined, listMyPulls, {}, { every: () => LIST_POLL_MS, enabled }));
}

export function MyPullsPage() {
  return (
    <Page title="Pull requests" about="The open ones that concern you, in all hosted repositories">
      <IfAnyHosted>
        <Lists />
      </IfAnyHosted>
    </Page>
  );
}

function Lists() {
  return (
    <Loaded query={useMyPulls()}>
      {({ review_requested, authored }) =>
        [
          { title: 'Waiting for your review', pulls: review_requested, none: 'Nobody is waiting for you' },
          { title: 'Opened by you', pulls: authored, none: 'You have no open pull request' },
        ].map(({ title, pulls, none }) => (
          <Card key={title} title={title} note={pulls.length || undefined}>
            {pulls.length > 0 ? <PullRows pulls={pulls} mixed /> : <Empty icon={Inbox} title={none} />}
          </Card>
        ))
      }
    </Loaded>
  );
}
