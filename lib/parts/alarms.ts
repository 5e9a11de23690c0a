import { Duration, Stack } from 'aws-cdk-lib';
import { Alarm, ComparisonOperator, type Metric, TreatMissingData } from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { EmailSubscription } from 'aws-cdk-lib/aws-sns-subscriptions';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { type Named, prefixOf } from './function.ts';
import type { Gateway } from './gateway.ts';

export interface AlarmPlan {
  /** Its heading in docs/operations.md. */
  runbook: string;
  /** Where several alarms share an entry. */
  of?: string;
  means: string;
  metric: Metric;
  /** `silent` is for what must keep happening: it fires at zero, and when no data comes, as `below` does. */
  when: { above: number } | { below: number } | 'silent';
  /** It fires after this many bad periods in a row. */
  periods: number;
}

/** The alarms of the router or of a cell, and the topic that hears when one fires or clears. */
export class Alarms extends Construct {
  readonly topic: Topic;
  readonly all: Alarm[];

  constructor(scope: Construct, owner: Named & { alarmEmails: string[] }, key: IKey, plans: AlarmPlan[]) {
    super(scope, 'alarms');
    this.topic = new Topic(this, 'topic', { masterKey: key, enforceSSL: true });
    for (const email of owner.alarmEmails) this.topic.addSubscription(new EmailSubscription(email));
    // Without both, an alarm fires and nobody is told.
    const cloudWatch = {
      principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
      conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(this).account } },
    };
    this.topic.addToResourcePolicy(
      new PolicyStatement({ ...cloudWatch, actions: ['sns:Publish'], resources: [this.topic.topicArn] }),
    );
    key.addToResourcePolicy(
      new PolicyStatement({
        ...cloudWatch,
        actions: ['kms:Decrypt', 'kms:GenerateDataKey*'],
        resources: ['*'],
      }),
    );
    this.all = plans.map((plan) => this.#create(owner, plan));
  }

  #create(owner: Named, { runbook, of, means, metric, when, periods }: AlarmPlan): Alarm {
    const name = of ? `${runbook}-${of}` : runbook;
    const alarm = new Alarm(this, name, {
      alarmName: `${prefixOf(owner)}-${name}`,
      alarmDescription: `${means} See Waggle's docs/operations.md#${runbook}`,
      metric,
      evaluationPeriods: periods,
      ...conditionOf(when),
    });
    const action = new SnsAction(this.topic);
    alarm.addAlarmAction(action);
    alarm.addOkAction(action);
    return alarm;
  }
}

function conditionOf(when: AlarmPlan['when']) {
  if (when === 'silent') {
    const comparisonOperator = ComparisonOperator.LESS_THAN_OR_EQUAL_TO_THRESHOLD;
    return { threshold: 0, comparisonOperator, treatMissingData: TreatMissingData.BREACHING };
  }
  if ('below' in when) {
    const comparisonOperator = ComparisonOperator.LESS_THAN_THRESHOLD;
    return { threshold: when.below, comparisonOperator, treatMissingData: TreatMissingData.BREACHING };
  }
  const comparisonOperator = ComparisonOperator.GREATER_THAN_THRESHOLD;
  return { threshold: when.above, comparisonOperator, treatMissingData: TreatMissingData.NOT_BREACHING };
}

export function apiErrors({ api }: Gateway): AlarmPlan {
  return {
    runbook: 'api-errors',
    means: 'More than 1% of requests fail.',
    metric: api.metricServerError({ statistic: 'Average' }),
    when: { above: 0.01 },
    periods: 2,
  };
}

export function deadLetters(name: string, queue: IQueue): AlarmPlan {
  return {
    runbook: 'dead-letters',
    of: name,
    means: `The ${name} queue has dead letters.`,
    metric: queue.metricApproximateNumberOfMessagesVisible({ period: Duration.minutes(1) }),
    when: { above: 0 },
    periods: 1,
  };
}
