/** The operator's first page. At a router it lists the cells; a lone cell shows itself. */
import { ArrowRight, Users } from 'lucide-react';
import { Link, Navigate } from 'react-router';
import { getBreaker } from '../../protocol/admin/admin.ts';
import { type CellView, listCells, listPlacements, type Placement } from '../../protocol/admin/router.ts';
import { getSite } from '../../protocol/admin/sessions.ts';
import { useApi } from '../api/queries.ts';
import { number, sentence } from '../parts/format.ts';
import { Card, Figures, Page } from '../parts/page.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { Badge } from '../parts/status.tsx';
import { Table } from '../parts/table.tsx';
import { BREAKER_BADGES } from './breaker.tsx';

const LOOK_MS = 5000;

const MODES = {
  open: <Badge tone="good">Takes tenants</Badge>,
  cordoned: <Badge tone="quiet">Cordoned</Badge>,
  draining: <Badge tone="warn">Draining</Badge>,
};

export function CellsPage() {
  return (
    <Loaded query={useApi(getSite, {})}>
      {({ cell }) => (cell === undefined ? <AllCells /> : <Navigate replace to={`/cells/${cell}`} />)}
    </Loaded>
  );
}

function AllCells() {
  const cells = useApi(listCells, {}, { every: LOOK_MS });
  const placements = useApi(listPlacements, {}, { every: LOOK_MS });
  const all = cells.data?.cells;
  const placed = placements.data?.placements;
  const silent = all?.filter(({ problem }) => problem).length;
  const shown = (value: number | undefined): string => (value === undefined ? '–' : number(value));
  return (
    <Page title="Cells" about="Open one for its pools, its breaker and each tenant’s share.">
      <Figures
        figures={[
          { label: 'Cells', value: shown(all?.length), note: silent ? `${silent} not answering` : undefined },
          { label: 'Running jobs', value: shown(all?.reduce((sum, { running = 0 }) => sum + running, 0)) },
          { label: 'Tenants', value: shown(placed?.length) },
          { label: 'Moving', value: shown(placed?.filter(({ move }) => move).length) },
        ]}
      />
      <div className="card">
        <Loaded query={cells}>{({ cells }) => <Cells cells={cells} />}</Loaded>
      </div>
      <Card title="Tenants">
        <Loaded query={placements}>{({ placements }) => <Placements placements={placements} />}</Loaded>
      </Card>
    </Page>
  );
}

function Breaker({ cell }: { cell: string }) {
  const { data, error } = useApi(getBreaker, {}, { cell, every: LOOK_MS });
  return error ? <Badge tone="quiet">Unknown</Badge> : data && BREAKER_BADGES[data.state];
}

function OutOf({ used, most }: { used: number; most: number }) {
  return (
    <>
      {number(used)} <span className="muted">of {number(most)}</span>
    </>
  );
}

function Cells({ cells }: { cells: CellView[] }) {
  return (
    <Table
      label="cells"
      rows={cells}
      keyOf={({ name }) => name}
      columns={[
        {
          head: 'Cell',
          cell: ({ name }) => (
            <Link to={`/cells/${name}`} data-row>
              <strong>Cell {name}</strong>
            </Link>
          ),
        },
        {
          head: 'Address',
          kind: 'wide',
          cell: ({ url, problem }) =>
            problem ? (
              <span className="status bad">{sentence(problem)}</span>
            ) : (
              <span className="muted">{url}</span>
            ),
        },
        {
          head: 'Placement',
          cell: ({ mode, dedicatedTo }) =>
            dedicatedTo && mode === 'open' ? `Only ${dedicatedTo.join(', ')}` : MODES[mode],
        },
        { head: 'Intake breaker', cell: ({ name }) => <Breaker cell={name} /> },
        {
          head: 'Running jobs',
          kind: 'number',
          cell: ({ running, capacity }) =>
            running === undefined ? '–' : <OutOf used={running} most={capacity.jobs} />,
        },
        {
          head: 'Tenants',
          kind: 'number',
          cell: ({ tenants, capacity }) => <OutOf used={tenants} most={capacity.tenants} />,
        },
      ]}
    />
  );
}

function Placements({ placements }: { placements: Placement[] }) {
  if (placements.length === 0) {
    return (
      <Empty icon={Users} title="No tenants">
        Add one with <code>waggle tenant add NAME</code>.
      </Empty>
    );
  }
  return (
    <Table
      label="tenants"
      rows={placements.toSorted((a, b) => Number(Boolean(b.move)) - Number(Boolean(a.move)))}
      keyOf={({ tenant }) => tenant}
      columns={[
        { head: 'Tenant', cell: ({ tenant }) => <strong>{tenant}</strong> },
        { head: 'Cell', cell: ({ cell }) => <Link to={`/cells/${cell}`}>{cell}</Link> },
        {
          head: 'Move',
          kind: 'wide',
          cell: ({ move, rolledBack }) =>
            move ? (
              <>
                <Badge tone="busy">
                  {move.from} <ArrowRight size={12} role="img" aria-label="to" /> {move.to}: {move.stage}
                </Badge>{' '}
                {move.note && sentence(move.note)}
              </>
            ) : (
              <span className="muted">{rolledBack ? `The last was rolled back: ${rolledBack}` : 'None'}</span>
            ),
        },
      ]}
    />
  );
}
