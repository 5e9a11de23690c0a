/** What CloudWatch watches of a git service. */
import { Duration, Stack } from 'aws-cdk-lib';
import { GraphWidget, type IMetric, Metric, type MetricOptions } from 'aws-cdk-lib/aws-cloudwatch';
import { MINUTE_MS } from '../../protocol/core/time.ts';
import type { AlarmPlan } from '../parts/alarms.ts';
import type { SearchDomain } from './opensearch.ts';
import type { GitService } from './service.ts';

/** One of the cell's own metrics. */
type Own = (metricName: string, statistic: string, options?: MetricOptions) => Metric;

function healthyTasks({ balancer }: GitService): Metric {
  return new Metric({
    namespace: 'AWS/NetworkELB',
    metricName: 'HealthyHostCount',
    dimensionsMap: {
      LoadBalancer: balancer.resource.attrLoadBalancerFullName,
      TargetGroup: balancer.targets.https.attrTargetGroupFullName,
    },
    statistic: 'Minimum',
    period: Duration.minutes(1),
  });
}

function used({ service }: GitService, metricName: string, statistic: string): Metric {
  const dimensionsMap = { ClusterName: service.cluster ?? '', ServiceName: service.attrName };
  return new Metric({ namespace: 'AWS/ECS', metricName, dimensionsMap, statistic });
}

export function gitAlarms(git: GitService, own: Own): AlarmPlan[] {
  return [
    {
      runbook: 'git-tasks',
      means: 'The git service has fewer than two healthy tasks.',
      metric: healthyTasks(git),
      when: { below: 2 },
      periods: 10,
    },
    {
      runbook: 'git-faults',
      means: 'The git service keeps failing requests.',
      metric: own('GitFaults', 'Sum'),
      when: { above: 5 },
      periods: 2,
    },
    {
      runbook: 'git-shedding',
      means: 'The git service is refusing requests for lack of room.',
      metric: own('GitShed', 'Sum'),
      when: { above: 0 },
      periods: 3,
    },
    {
      runbook: 'git-memory',
      means: 'A task of the git service is nearly out of memory.',
      metric: used(git, 'MemoryUtilization', 'Maximum'),
      when: { above: 90 },
      periods: 2,
    },
    {
      runbook: 'git-search-lag',
      means: "A tenant's search index is more than 15 minutes behind.",
      metric: own('SearchLagMs', 'Maximum'),
      when: { above: 15 * MINUTE_MS },
      periods: 1,
    },
    ...(git.search ? domainAlarms(git.search) : []),
  ];
}

function domainAlarms(domain: SearchDomain): AlarmPlan[] {
  const dimensionsMap = { DomainName: domain.domainName, ClientId: Stack.of(domain).account };
  const metric = (metricName: string, statistic: string) =>
    new Metric({ namespace: 'AWS/ES', metricName, dimensionsMap, statistic });
  return [
    {
      runbook: 'git-opensearch-red',
      means: 'OpenSearch lacks a shard of some index.',
      metric: metric('ClusterStatus.red', 'Maximum'),
      when: { above: 0 },
      periods: 3,
    },
    {
      runbook: 'git-opensearch-disk',
      means: 'A node of OpenSearch has less than a quarter of its disk free.',
      metric: metric('FreeStorageSpace', 'Minimum'),
      when: { below: (domain.diskGb * 1024) / 4 },
      periods: 2,
    },
  ];
}

export function gitGraphs(git: GitService, own: Own): GraphWidget[] {
  const graph = (title: string, left: IMetric[], right: IMetric[]) =>
    new GraphWidget({ title, left, right, width: 8 });
  const sums = (...names: string[]) => names.map((name) => own(name, 'Sum'));
  return [
    graph(
      'Git: requests, and those that failed',
      sums('GitRequests'),
      sums('GitFaults', 'GitShed', 'GitTimeouts'),
    ),
    graph(
      'Git: load in percent, and tasks',
      [own('GitHttpLoad', 'Average'), own('GitSshLoad', 'Average'), used(git, 'CPUUtilization', 'Average')],
      [healthyTasks(git)],
    ),
    graph('Git: cached responses, and the time of a push', sums('GitCacheHits', 'GitCacheMisses'), [
      own('GitPushMs', 'p95'),
    ]),
    graph(
      'Search: the lag of its index, and what failed',
      [own('SearchLagMs', 'Maximum')],
      sums('SearchTimeouts', 'SearchFailures', 'SearchRepairs'),
    ),
  ];
}
