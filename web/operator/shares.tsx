/** Whether each tenant gets its due of a pool's runners. The cell keeps no history, so the page gathers its own. */
import { Scale } from 'lucide-react';
import { useEffect, useState } from 'react';
import { CartesianGrid, Line, LineChart, Tooltip, XAxis, YAxis } from 'recharts';
import { getShares, type PoolShares, type QueueTime, type Share } from '../../protocol/ci/pools.ts';
import { useApi } from '../api/queries.ts';
import { useAddress } from '../parts/address.ts';
import { AXIS, GRID, Swatch, seriesColour, TOOLTIP } from '../parts/chart.tsx';
import { Options } from '../parts/form.tsx';
import { count, duration, number, percent } from '../parts/format.ts';
import { Card } from '../parts/page.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { Badge } from '../parts/status.tsx';
import { Table } from '../parts/table.tsx';
import { AVERAGED_MS, busiestOf, type Point, pointsOf, type Sample } from './share-history.ts';

const LOOK_MS = 2000;
const KEPT_MS = 5 * 60_000;
/** The table has every tenant. More lines than these could not be told apart. */
const CHARTED = 6;

const clock = (at: unknown): string =>
  new Date(Number(at)).toLocaleTimeString(undefined, { hourCycle: 'h23' });

export function Shares({ cell }: { cell: string | undefined }) {
  const shares = useApi(getShares, {}, { cell, every: LOOK_MS });
  const [query, change] = useAddress();
  const [samples, setSamples] = useState<Sample[]>([]);
  const { data, dataUpdatedAt: at } = shares;
  useEffect(() => {
    if (data) setSamples((earlier) => [...earlier.filter((each) => each.at > at - KEPT_MS), { at, ...data }]);
  }, [data, at]);

  const pools = data?.pools ?? [];
  const [busiest] =
    samples.find(({ pools }) => pools.length > 0)?.pools.toSorted((a, b) => b.running - a.running) ?? [];
  const shown = pools.find(({ pool }) => pool === (query.pool ?? busiest?.pool)) ?? pools[0];
  return (
    <Card
      title="Share of runners"
      note={
        shown &&
        `${count(shown.running, 'job')} running in pool ${shown.pool}. Lines average ${duration(AVERAGED_MS)}`
      }
      actions={
        <>
          <div className="legend">
            <span>
              <i className="stroke" /> Running
            </span>
            <span>
              <i className="stroke dashed" /> Due
            </span>
          </div>
          {pools.length > 1 && (
            <select
              aria-label="Pool"
              value={shown?.pool}
              onChange={({ target }) => change({ pool: target.value })}
            >
              <Options values={pools.map(({ pool }) => pool)} />
            </select>
          )}
        </>
      }
    >
      <Loaded query={shares}>
        {() =>
          shown?.tenants.length ? (
            <Pool now={shown} samples={samples} />
          ) : (
            <Empty icon={Scale} title="No tenant has jobs here now">
              Once some do, this shows whether each gets the share that its weight entitles it to.
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}

function Pool({ now, samples }: { now: PoolShares; samples: Sample[] }) {
  const history = pointsOf(samples, now.pool);
  const charted = busiestOf(history, CHARTED);
  const line = (tenant: string, index: number, of: 'running' | 'due') => (
    <Line
      key={`${tenant} ${of}`}
      name={`${tenant}, ${of}`}
      dataKey={({ shares }: Point) => shares.get(tenant)?.[of] ?? 0}
      type="monotone"
      stroke={seriesColour(index)}
      strokeWidth={of === 'due' ? 1.25 : 2.25}
      strokeDasharray={of === 'due' ? '4 4' : undefined}
      dot={false}
      isAnimationActive={false}
    />
  );
  const waited = (head: string, of: keyof QueueTime) => ({
    head,
    kind: 'number' as const,
    cell: ({ queueTime }: Share) => (queueTime ? duration(queueTime[of]) : '–'),
  });
  const part = (jobs: number): string => percent(Math.min(1, jobs / Math.max(1, now.running)));

  return (
    <>
      <div className="chart">
        <LineChart
          responsive
          width="100%"
          height={260}
          data={history}
          title="Each tenant’s share of the running jobs, and its due"
        >
          <CartesianGrid {...GRID} />
          <XAxis
            {...AXIS}
            dataKey="at"
            type="number"
            domain={['dataMin', 'dataMax']}
            tickFormatter={clock}
            minTickGap={48}
          />
          <YAxis
            {...AXIS}
            width="auto"
            domain={[0, 1]}
            ticks={[0, 0.25, 0.5, 0.75, 1]}
            tickFormatter={percent}
          />
          <Tooltip {...TOOLTIP} labelFormatter={clock} formatter={(share) => percent(Number(share))} />
          {charted.flatMap((tenant, index) => [line(tenant, index, 'running'), line(tenant, index, 'due')])}
        </LineChart>
      </div>
      <Table
        label="shares"
        rows={now.tenants.toSorted((a, b) => a.tenant.localeCompare(b.tenant))}
        keyOf={({ tenant }) => tenant}
        columns={[
          {
            head: 'Tenant',
            cell: ({ tenant, waiting }) => (
              <>
                {charted.includes(tenant) && <Swatch index={charted.indexOf(tenant)} />}{' '}
                <strong>{tenant}</strong> {waiting && <Badge tone="warn">Jobs queued</Badge>}
              </>
            ),
          },
          {
            head: 'Share against due',
            kind: 'wide',
            cell: ({ tenant, running, due }) => (
              <span className="gauge" role="img" aria-label={`${part(running)}, due ${part(due)}`}>
                <i
                  style={{
                    width: part(running),
                    background: charted.includes(tenant) ? seriesColour(charted.indexOf(tenant)) : undefined,
                  }}
                />
                <b style={{ left: part(due) }} />
              </span>
            ),
          },
          { head: 'Running', kind: 'number', cell: ({ running }) => number(running) },
          { head: 'Due', kind: 'number', cell: ({ due }) => number(due) },
          { head: 'Weight', kind: 'number', cell: ({ weight }) => number(weight) },
          { head: 'Cap', kind: 'number', cell: ({ cap }) => number(cap) },
          waited('Queued p50', 'p50Ms'),
          waited('p95', 'p95Ms'),
          waited('p99', 'p99Ms'),
        ]}
      />
    </>
  );
}
