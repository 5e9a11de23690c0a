import { RotateCw, Send } from 'lucide-react';
import {
  DELIVERY_LOG_DAYS,
  type DeliveryAttempt,
  type DeliveryView,
  getDelivery,
  type HookView,
  listDeliveries,
  redeliver,
} from '../../protocol/ci/hooks.ts';
import { useAction, useApi } from '../api/queries.ts';
import { useAddress } from '../parts/address.ts';
import { IconButton } from '../parts/buttons.tsx';
import { Dialog } from '../parts/dialog.tsx';
import { duration, sentence } from '../parts/format.ts';
import { Card, Scroller } from '../parts/page.tsx';
import { Pager } from '../parts/pager.tsx';
import { Empty, Failure, Loaded } from '../parts/states.tsx';
import { Badge } from '../parts/status.tsx';
import { Table } from '../parts/table.tsx';
import { Ago } from '../parts/time.tsx';

const STATES = {
  pending: <Badge tone="warn">Pending</Badge>,
  delivered: <Badge tone="good">Delivered</Badge>,
  failed: <Badge tone="bad">Failed</Badge>,
  expired: <Badge tone="quiet">Expired</Badge>,
};

function nameOf({ event, action }: DeliveryView): string {
  return action ? `${event}.${action}` : event;
}

function answerOf(attempt: DeliveryAttempt | undefined): string {
  if (!attempt) return '';
  return attempt.status ? `${attempt.status} in ${duration(attempt.ms)}` : sentence(attempt.error ?? 'none');
}

export function Deliveries({ hook: { id: hook, url } }: { hook: HookView }) {
  const [{ after, delivery }, change] = useAddress();
  const listing = useApi(listDeliveries, { hook, after }, { every: 5000 });
  const again = useAction(redeliver);
  return (
    <>
      <Failure error={again.error} />
      <Card title="Deliveries" note={`to ${url}`}>
        <Loaded query={listing}>
          {({ deliveries }) =>
            deliveries.length === 0 ? (
              <Empty icon={Send} title={`None in the last ${DELIVERY_LOG_DAYS} days`}>
                The next run that starts is told here.
              </Empty>
            ) : (
              <Table
                label="deliveries"
                rows={deliveries}
                keyOf={({ id }) => id}
                columns={[
                  { head: 'State', cell: ({ state }) => STATES[state] },
                  {
                    head: 'Event',
                    cell: (row) => (
                      <button
                        type="button"
                        className="link"
                        data-row
                        onClick={() => change({ delivery: row.id })}
                      >
                        {nameOf(row)}
                      </button>
                    ),
                  },
                  { head: 'Repository', cell: ({ repository }) => repository },
                  { head: 'Last answer', kind: 'wide', cell: ({ attempts }) => answerOf(attempts.at(-1)) },
                  { head: 'Tries', kind: 'number', cell: ({ attempts }) => attempts.length },
                  { head: 'Created', cell: ({ createdAt }) => <Ago at={createdAt} /> },
                  {
                    head: 'Redeliver',
                    kind: 'actions',
                    cell: ({ id }) => (
                      <IconButton
                        icon={RotateCw}
                        label="Redeliver"
                        disabled={again.isPending}
                        onClick={() => again.mutate({ hook, delivery: id })}
                      />
                    ),
                  },
                ]}
              />
            )
          }
        </Loaded>
      </Card>
      <Pager next={listing.data?.next} />
      {delivery && (
        <Delivery hook={hook} delivery={delivery} onClose={() => change({ delivery: undefined })} />
      )}
    </>
  );
}

function Delivery({ hook, delivery, onClose }: { hook: string; delivery: string; onClose: () => void }) {
  const query = useApi(getDelivery, { hook, delivery });
  return (
    <Dialog title={query.data ? nameOf(query.data) : 'Delivery'} onClose={onClose}>
      <Loaded query={query}>
        {({ id, state, attempts, nextAt, payload, response }) => (
          <div className="delivery">
            <p className="facts">
              {STATES[state]} <code>{id}</code>
              {nextAt !== undefined && `Next try after ${new Date(nextAt).toLocaleTimeString()}`}
            </p>
            <Table
              label="tries"
              rows={attempts}
              keyOf={({ at }) => at}
              columns={[
                { head: 'Tried', cell: ({ at }) => new Date(at).toLocaleString() },
                { head: 'Answer', kind: 'wide', cell: answerOf },
              ]}
            />
            <Body title="Response" text={response} />
            <Body title="Payload" text={payload && JSON.stringify(JSON.parse(payload), null, 2)} />
          </div>
        )}
      </Loaded>
    </Dialog>
  );
}

function Body({ title, text }: { title: string; text: string | undefined }) {
  if (!text) return null;
  return (
    <>
      <h3>{title}</h3>
      <Scroller label={title}>
        <pre>{text}</pre>
      </Scroller>
    </>
  );
}
