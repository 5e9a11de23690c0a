/** What CloudWatch watches of a cell. Periods are five minutes unless one is named. */

import { Duration, Stack } from 'aws-cdk-lib';
import {
  type Alarm,
  AlarmStatusWidget,
  Dashboard,
  GraphWidget,
  type IMetric,
  Metric,
  type MetricOptions,
} from 'aws-cdk-lib/aws-cloudwatch';
import { METRICS } from '../cells/platform/config/topology.ts';
import type { Cell } from './cell.ts';
import { gitAlarms, gitGraphs } from './git/watch.ts';
import { type AlarmPlan, apiErrors, deadLetters } from './parts/alarms.ts';
import { CANARY_PERIOD } from './parts/canary.ts';
import { dimensionsOf, prefixOf } from './parts/function.ts';

const MINUTE = { period: Duration.minutes(1) };

function own(cell: Cell, metricName: string, statistic: string, options?: MetricOptions): Metric {
  const dimensionsMap = dimensionsOf(cell);
  return new Metric({ namespace: METRICS.namespace, metricName, dimensionsMap, statistic, ...options });
}

export function alarmsOf(cell: Cell, queueTimeSeconds: number): AlarmPlan[] {
  const { queues } = cell.storage;
  return [
    {
      runbook: 'canary',
      means: "The canary's job has not passed twice running.",
      metric: own(cell, 'CanaryPassed', 'Maximum', { period: CANARY_PERIOD }),
      when: 'silent',
      periods: 2,
    },
    {
      runbook: 'queue-time',
      means: `More than 5% of jobs waited over ${queueTimeSeconds} s for a runner.`,
      metric: own(cell, 'QueueTime', 'p95'),
      when: { above: queueTimeSeconds * 1000 },
      periods: 3,
    },
    {
      runbook: 'lapsed-leases',
      means: 'Runners keep falling silent in the middle of jobs.',
      metric: own(cell, 'LapsedLeases', 'Sum'),
      when: { above: 5 },
      periods: 2,
    },
    {
      runbook: 'breaker',
      means: 'The intake breaker is holding new events back.',
      metric: own(cell, 'BreakerOpen', 'Maximum', MINUTE),
      when: { above: 0 },
      periods: 3,
    },
    {
      runbook: 'set-aside',
      means: 'A message or an item could not be read.',
      metric: own(cell, 'SetAside', 'Sum'),
      when: { above: 0 },
      periods: 1,
    },
    ...Object.entries(queues).map(([name, pair]) => deadLetters(name, pair.deadLetters)),
    ...(['intake', 'runs', 'schedule'] as const).map((name) => ({
      runbook: 'backlog',
      of: name,
      means: `The ${name} queue is behind.`,
      metric: queues[name].queue.metricApproximateAgeOfOldestMessage(MINUTE),
      // One failed delivery ages a message by its visibility time-out, which is up to three minutes.
      when: { above: 240 },
      periods: 3,
    })),
    {
      runbook: 'sweeper',
      means: 'The sweeper has stopped, so no lease lapses and no job times out.',
      metric: queues.timers.queue.metricNumberOfMessagesDeleted(),
      when: 'silent',
      periods: 2,
    },
    {
      runbook: 'runner-throttles',
      means: "Lambda is refusing runners' claims and heartbeats.",
      metric: cell.functions['runner-api'].metricThrottles(MINUTE),
      when: { above: 0 },
      periods: 2,
    },
    apiErrors(cell.gateway),
    ...(cell.git ? gitAlarms(cell.git, own.bind(null, cell)) : []),
  ];
}

export function createDashboard(cell: Cell, alarms: Alarm[]): Dashboard {
  const { api } = cell.gateway;
  const { table, queues } = cell.storage;
  const graph = (title: string, left: IMetric[], right?: IMetric[]) =>
    new GraphWidget({ title, left, right, width: 8 });
  const each = <T>(things: Record<string, T>, metric: (thing: T) => Metric) =>
    Object.entries(things).map(([label, thing]) => metric(thing).with({ label }));
  const onTable = (name: string) => table.metric(name, { statistic: 'Sum' });

  return new Dashboard(cell, 'dashboard', {
    // Dashboards are named per account, across Regions.
    dashboardName: `${prefixOf(cell)}-${Stack.of(cell).region}`,
    widgets: [
      [new AlarmStatusWidget({ title: 'Alarms', alarms, width: 24, height: 4 })],
      [
        graph(
          'Queue time',
          ['p50', 'p95', 'Maximum'].map((label) => own(cell, 'QueueTime', label, { label })),
        ),
        graph(
          'Jobs started, and leases lapsed',
          [own(cell, 'QueueTime', 'SampleCount', { label: 'Started' })],
          [own(cell, 'LapsedLeases', 'Sum')],
        ),
        graph(
          'Webhooks delivered and failed, and expired',
          [own(cell, 'HookDeliveries', 'Sum'), own(cell, 'HookFailures', 'Sum')],
          [own(cell, 'HookExpiries', 'Sum')],
        ),
        graph(
          'Checks posted and put off, and failures of GitHub',
          [own(cell, 'ChecksPosted', 'Sum'), own(cell, 'ChecksDeferred', 'Sum')],
          [own(cell, 'GitHubFailures', 'Sum'), own(cell, 'ChecksGivenUp', 'Sum')],
        ),
        graph('Log streams held, and asked for', [
          own(cell, 'LogStreamSeated', 'Sum', { label: 'Held' }),
          own(cell, 'LogStreamSeated', 'SampleCount', { label: 'Asked for' }),
        ]),
        graph('Canary', [own(cell, 'CanaryPassed', 'Average')], [own(cell, 'CanaryTime', 'Maximum')]),
      ],
      [
        graph(
          'Machines launched, and failed launches and leaks',
          [own(cell, 'MachinesLaunched', 'Sum')],
          [own(cell, 'LaunchFailures', 'Sum'), own(cell, 'LeakedMachines', 'Sum')],
        ),
        graph(
          'Breaker',
          [own(cell, 'BreakerOpen', 'Maximum')],
          [own(cell, 'DeferredEvents', 'Sum'), own(cell, 'DeferredTriggers', 'Sum')],
        ),
        graph(
          'Oldest message',
          each(queues, ({ queue }) => queue.metricApproximateAgeOfOldestMessage()),
        ),
        graph(
          'Dead letters',
          each(queues, (pair) => pair.deadLetters.metricApproximateNumberOfMessagesVisible()),
          [own(cell, 'SetAside', 'Sum')],
        ),
      ],
      [
        graph('Requests, and failures', [api.metricCount({ statistic: 'Sum' })], [api.metricServerError()]),
        graph(
          'Concurrency, and throttles',
          each(cell.functions, (fn) => fn.metric('ConcurrentExecutions', { statistic: 'Maximum' })),
          each(cell.functions, (fn) => fn.metricThrottles()),
        ),
        graph(
          'Table units, and throttles',
          ['ConsumedReadCapacityUnits', 'ConsumedWriteCapacityUnits'].map(onTable),
          ['ReadThrottleEvents', 'WriteThrottleEvents'].map(onTable),
        ),
      ],
      ...(cell.git ? [gitGraphs(cell.git, own.bind(null, cell))] : []),
    ],
  });
}
