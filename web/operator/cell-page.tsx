import { Server } from 'lucide-react';
import { useParams } from 'react-router';
import { getSite } from '../../protocol/admin/sessions.ts';
import { listPools, type PoolView } from '../../protocol/ci/pools.ts';
import { useApi } from '../api/queries.ts';
import { number } from '../parts/format.ts';
import { Card, Page } from '../parts/page.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { Badge } from '../parts/status.tsx';
import { Table } from '../parts/table.tsx';
import { BreakerCard } from './breaker.tsx';
import { Shares } from './shares.tsx';

export function CellPage() {
  const { cell } = useParams();
  return (
    <Loaded query={useApi(getSite, {})}>
      {(site) => (
        <Page key={cell} title={`Cell ${site.cell ?? cell}`}>
          <Cell cell={site.cell === undefined ? cell : undefined} />
        </Page>
      )}
    </Loaded>
  );
}

/** A router is told which cell to ask. A cell is not. */
function Cell({ cell }: { cell: string | undefined }) {
  const pools = useApi(listPools, {}, { cell, every: 5000 });
  return (
    <>
      <Shares cell={cell} />
      <Card title="Pools">
        <Loaded query={pools}>{({ pools }) => <Pools pools={pools} />}</Loaded>
      </Card>
      <BreakerCard cell={cell} />
    </>
  );
}

function Health({ pool: { draining, breakers } }: { pool: PoolView }) {
  if (draining) return <Badge tone="warn">Draining</Badge>;
  if (breakers.length === 0) return <Badge tone="good">Serving</Badge>;
  return breakers.map(({ provider, cause }) => (
    <Badge key={provider + cause} tone="bad">
      {provider}: {cause}
    </Badge>
  ));
}

function Pools({ pools }: { pools: PoolView[] }) {
  if (pools.length === 0) {
    return (
      <Empty icon={Server} title="No pools, so no job can start">
        Add one with <code>waggle pool add NAME --label LABEL</code>.
      </Empty>
    );
  }
  const counted = (head: string, of: (pool: PoolView) => number) => ({
    head,
    kind: 'number' as const,
    cell: (pool: PoolView) => (pool.providers.length > 0 ? number(of(pool)) : '–'),
  });
  return (
    <Table
      label="pools"
      rows={pools}
      keyOf={({ name }) => name}
      columns={[
        { head: 'Pool', cell: ({ name }) => <strong>{name}</strong> },
        {
          head: 'Labels',
          kind: 'wide',
          cell: ({ labels }) => <span className="mono muted">{labels.join(', ')}</span>,
        },
        { head: 'For', cell: ({ tenant }) => tenant ?? 'All tenants' },
        {
          head: 'Machines from',
          cell: ({ providers }) =>
            [...new Set(providers.map(({ provider }) => provider))].join(', ') || 'By hand',
        },
        { head: 'State', cell: (pool) => <Health pool={pool} /> },
        counted('Queued', ({ queued }) => queued),
        counted('Booting', ({ machines }) => machines.booting),
        counted('Idle', ({ machines }) => machines.idle),
        counted('Busy', ({ machines }) => machines.busy),
        counted('At most', ({ max }) => max),
      ]}
    />
  );
}
