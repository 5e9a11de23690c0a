import { useQuery } from '@tanstack/react-query';
import { ChartColumn } from 'lucide-react';
import { Bar, BarChart, CartesianGrid, Tooltip, XAxis, YAxis } from 'recharts';
import { dayOf, getUsage, totalled, type Usage } from '../../protocol/ci/records.ts';
import { DAY_MS } from '../../protocol/core/time.ts';
import { client } from '../api/session.ts';
import { useAddress } from '../parts/address.ts';
import { Choice } from '../parts/buttons.tsx';
import { AXIS, GRID, Swatch, seriesColour, TOOLTIP } from '../parts/chart.tsx';
import { duration, number, percent } from '../parts/format.ts';
import { Card, Figures, Page } from '../parts/page.tsx';
import { Empty, Loaded } from '../parts/states.tsx';
import { Table } from '../parts/table.tsx';

const PERIODS = [7, 30, 90];
const DAY = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', timeZone: 'UTC' });

async function usageBetween(from: string, to: string, signal: AbortSignal): Promise<Usage[]> {
  const rows: Usage[] = [];
  let after: string | undefined;
  do {
    const page = await client().call(getUsage, { from, to, after }, { signal });
    rows.push(...page.usage);
    after = page.next;
  } while (after);
  return totalled(rows);
}

const sum = (rows: Usage[], of: 'ms' | 'attempts'): number => rows.reduce((total, row) => total + row[of], 0);

export function UsagePage() {
  const [query, change] = useAddress();
  const period = PERIODS.find((days) => String(days) === query.days) ?? 30;
  const days = Array.from({ length: period }, (_, index) =>
    dayOf(Date.now() - (period - 1 - index) * DAY_MS),
  );
  const [from = '', to = ''] = [days[0], days.at(-1)];
  const usage = useQuery({
    queryKey: [getUsage.path, from, to],
    queryFn: ({ signal }) => usageBetween(from, to, signal),
    staleTime: 30_000,
  });
  const periods = PERIODS.map((days): [number, string] => [days, `${days} days`]);
  return (
    <Page
      title="Usage"
      about="Runner time to the millisecond, by day in UTC. A run counts once its jobs have ended."
      actions={
        <Choice
          label="Period"
          value={period}
          options={periods}
          onChange={(days) => change({ days: String(days) })}
        />
      }
    >
      <Loaded query={usage}>
        {(rows) =>
          rows.length > 0 ? (
            <Report rows={rows} days={days} />
          ) : (
            <div className="card">
              <Empty icon={ChartColumn} title={`No runner time in the last ${period} days`}>
                It appears here when a run ends.
              </Empty>
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}

function Report({ rows, days }: { rows: Usage[]; days: string[] }) {
  const [ms, attempts] = [sum(rows, 'ms'), sum(rows, 'attempts')];
  const pools = [...Map.groupBy(rows, ({ pool }) => pool)].map(([name, own], index) => ({
    ...{ name, index, ms: sum(own, 'ms'), attempts: sum(own, 'attempts') },
    byDay: new Map(own.map((row) => [row.day, row.ms / 60_000])),
  }));
  return (
    <>
      <Figures
        figures={[
          { label: 'Runner time', value: duration(ms) },
          { label: 'Jobs started', value: number(attempts) },
          { label: 'Average job', value: duration(ms / Math.max(1, attempts)) },
          { label: 'Average day', value: duration(ms / days.length) },
        ]}
      />
      <Card title="Minutes a day">
        <div className="chart">
          <BarChart
            responsive
            width="100%"
            height={240}
            data={days.map((day) => ({ day }))}
            title="Runner minutes a day, by pool"
          >
            <CartesianGrid {...GRID} />
            <XAxis
              {...AXIS}
              dataKey="day"
              minTickGap={32}
              tickFormatter={(day) => DAY.format(new Date(day))}
            />
            <YAxis {...AXIS} width="auto" />
            <Tooltip
              {...TOOLTIP}
              cursor={{ fill: 'var(--hover)' }}
              formatter={(minutes) => duration(Number(minutes) * 60_000)}
            />
            {pools.map(({ name, index, byDay }) => (
              <Bar
                key={name}
                name={name}
                dataKey={({ day }: { day: string }) => byDay.get(day) ?? 0}
                stackId="pools"
                fill={seriesColour(index)}
                isAnimationActive={false}
              />
            ))}
          </BarChart>
        </div>
        <Table
          label="usage by pool"
          rows={pools}
          keyOf={({ name }) => name}
          columns={[
            {
              head: 'Pool',
              kind: 'wide',
              cell: ({ name, index }) => (
                <>
                  <Swatch index={index} /> {name}
                </>
              ),
            },
            { head: 'Jobs started', kind: 'number', cell: (pool) => number(pool.attempts) },
            { head: 'Runner time', kind: 'number', cell: (pool) => duration(pool.ms) },
            { head: 'Share', kind: 'number', cell: (pool) => percent(pool.ms / Math.max(1, ms)) },
          ]}
        />
      </Card>
    </>
  );
}
