import { Duration, SecretValue, Stack } from 'aws-cdk-lib';
import { Metric } from 'aws-cdk-lib/aws-cloudwatch';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { Key } from 'aws-cdk-lib/aws-kms';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import type { Bucket } from 'aws-cdk-lib/aws-s3';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Construct } from 'constructs';
import type * as z from 'zod';
import { METRICS } from '../cells/platform/config/topology.ts';
import type { CellAddressInput, RouterConfigInput } from '../router/config.ts';
import {
  DELIVERIES_PREFIX,
  DELIVERY_DAYS,
  ROUTER_CONFIG_VARIABLE,
  ROUTER_FUNCTIONS,
  ROUTER_QUEUES,
  ROUTER_TABLE,
  type RouterFunctionName,
  type RouterFunctionSpec,
  type RouterQueueName,
} from '../router/topology.ts';
import type { Cell } from './cell.ts';
import { writingRecords, type Zone, zoneArnOf } from './git/domain.ts';
import { acknowledge } from './parts/acknowledge.ts';
import { readingClientSecret } from './parts/admin-sign-in.ts';
import { AdminToken, anySecret, cellSecrets, readingSecrets, routerSecret } from './parts/admin-token.ts';
import { type AlarmPlan, Alarms, apiErrors, deadLetters } from './parts/alarms.ts';
import { type FrontLimit, noteQuota, routerConsumerLimit, routerLimit } from './parts/concurrency.ts';
import { ConfigError, checked, RouterOptions } from './parts/config.ts';
import { Edge, edgeKey } from './parts/edge.ts';
import { consume, createFunction, dimensionsOf, type Owner, sendEveryMinute } from './parts/function.ts';
import { Gateway } from './parts/gateway.ts';
import { allow, CONSUME, ITEM_ACTIONS, KEY_ACTIONS } from './parts/grants.ts';
import { mapRecord } from './parts/map-record.ts';
import {
  createBucket,
  createKey,
  createQueues,
  createTable,
  type QueuePair,
  tableInUse,
} from './parts/storage.ts';

export interface RoutedCell extends Pick<CellAddressInput, 'capacity' | 'dedicatedTo'> {
  /** In another account, it needs the prop `routerAccount`. */
  cell: Cell;
}

export type RouterProps = z.input<typeof RouterOptions> & { cells: RoutedCell[] };

/** The directory of tenants, as `router/topology.ts` describes it. An account and Region can hold one for each `deployment`. */
export class Router extends Construct {
  readonly table: ITable;
  readonly bucket: Bucket;
  readonly adminToken: AdminToken;
  readonly gateway: Gateway;
  /** Unless `cloudFront` is off. */
  readonly edge: Edge | undefined;
  readonly functions: Record<RouterFunctionName, lambda.Function>;
  readonly alarms: Alarms;
  readonly #options: RouterOptions & Owner;
  readonly #key: Key;
  readonly #queues: Record<RouterQueueName, QueuePair>;
  readonly #cellList: Secret;
  readonly #cells: Cell[];
  readonly #gitZone: Zone | undefined;

  constructor(scope: Construct, id: string, { cells, ...props }: RouterProps) {
    super(scope, id);
    const options = { ...checked(this.node.path, RouterOptions, props), name: 'router' };
    this.#options = options;
    this.#cells = cells.map(({ cell }) => cell);
    const stranger = this.#cells.find(({ deployment }) => deployment !== options.deployment);
    if (stranger)
      throw new ConfigError(`The cell "${stranger.name}" needs the same "deployment" as its router`);
    noteQuota(this, options.lambdaQuota);
    this.#gitZone = this.#cells.find(({ git }) => git)?.gitZone;

    const key = createKey(this, options);
    this.table = tableInUse(this, options, createTable(this, options, ROUTER_TABLE), ROUTER_TABLE.timeToLive);
    this.#key = key;
    this.bucket = createBucket(this, options, 'github', [{ prefix: DELIVERIES_PREFIX, days: DELIVERY_DAYS }]);
    this.#queues = mapRecord(ROUTER_QUEUES, (name, plan) => createQueues(this, options, name, plan));
    this.adminToken = new AdminToken(this, routerSecret(options), key);
    this.#cellList = this.#listCells(cells);

    const limit = routerLimit(options.lambdaQuota);
    this.gateway = new Gateway(this, options, limit);
    this.edge = options.cloudFront ? new Edge(this, options, this.gateway) : undefined;
    this.functions = mapRecord(ROUTER_FUNCTIONS, (name, spec) => this.#createFunction(name, spec, limit));
    const plans = [
      apiErrors(this.gateway),
      ...Object.entries(this.#queues).map(([name, pair]) => deadLetters(name, pair.deadLetters)),
      ...deliveryAlarms(options),
      ...(this.#gitZone ? [namesAlarm(options)] : []),
    ];
    this.alarms = new Alarms(this, options, key, plans);
  }

  /** Nothing in it is secret, but a secret holds 64 KB and a function's environment only 4. */
  #listCells(cells: RoutedCell[]): Secret {
    const addresses = cells.map(
      ({ cell, ...placement }): CellAddressInput => ({
        name: cell.name,
        url: cell.gateway.url,
        adminToken: { secret: cell.adminToken.arn },
        hostsGit: cell.git && true,
        ...placement,
      }),
    );
    const list = new Secret(this, 'cells', {
      description: "Waggle's cells. Every deployment overwrites it",
      secretStringValue: SecretValue.unsafePlainText(Stack.of(this).toJsonString(addresses)),
    });
    acknowledge(list, 'SMG4');
    return list;
  }

  #createFunction(name: RouterFunctionName, spec: RouterFunctionSpec, limit: FrontLimit): lambda.Function {
    const queueOf = (name: RouterQueueName) => this.#queues[name].queue;
    const config: RouterConfigInput = {
      table: this.table.tableName,
      queueUrl: queueOf('moves').queueUrl,
      relayQueueUrl: queueOf('relay').queueUrl,
      bucket: this.bucket.bucketName,
      key: { kms: this.#key.keyArn },
      adminToken: spec.uses.adminToken && { secret: this.adminToken.arn },
      adminSignIn: spec.uses.adminToken && this.#options.adminSignIn,
      edgeKey: spec.uses.adminToken && edgeKey(),
      cells: { secret: this.#cellList.secretArn },
      dashboardUrl: this.edge?.url,
      gitZone: this.#gitZone && { domain: this.#gitZone.domain, hostedZoneId: this.#gitZone.hostedZoneId },
      settings: this.#options.settings,
    };
    const fn = createFunction(this, this.#options, {
      ...spec,
      name,
      statements: this.#statementsFor(spec),
      config: [ROUTER_CONFIG_VARIABLE, config],
      reserved: spec.triggers.some(({ kind }) => kind === 'http') ? limit.reserved : undefined,
      loops: spec.triggers.some(({ kind }) => kind === 'queue'),
    });
    for (const trigger of spec.triggers) {
      switch (trigger.kind) {
        case 'http':
          this.gateway.route([trigger.prefix], fn);
          break;
        case 'queue':
          consume(fn, queueOf(trigger.queue), {
            batchSize: trigger.batchSize,
            maxConcurrency: routerConsumerLimit(this.#options.lambdaQuota, trigger.maxConcurrency),
          });
          break;
        case 'every-minute':
          sendEveryMinute(this, queueOf(trigger.queue), trigger.message);
          break;
        default:
          trigger satisfies never;
      }
    }
    return fn;
  }

  #statementsFor({ triggers, uses }: RouterFunctionSpec): PolicyStatement[] {
    const arnsOf = (names: RouterQueueName[]) => names.map((name) => this.#queues[name].queue.queueArn);
    const directory = [
      ...allow(ITEM_ACTIONS, [this.table.tableArn]),
      ...allow(['secretsmanager:GetSecretValue'], [this.#cellList.secretArn]),
      ...this.#readingCellTokens(),
    ];
    const signIn = [
      ...this.adminToken.reading,
      ...readingClientSecret(this.#options.adminSignIn),
      ...allow(['dynamodb:UpdateItem'], [this.table.tableArn]),
    ];
    const bucket = [
      ...allow(['s3:GetObject'], [this.bucket.arnForObjects('*')]),
      ...allow(['s3:PutObject'], [this.bucket.arnForObjects(`${uses.bucket}*`)]),
      ...allow(['s3:ListBucket'], [this.bucket.bucketArn]),
    ];
    return [
      ...allow(['sqs:SendMessage'], arnsOf(uses.sendsTo)),
      ...allow(
        CONSUME,
        arnsOf(triggers.flatMap((trigger) => (trigger.kind === 'queue' ? trigger.queue : []))),
      ),
      ...allow(
        (uses.key ?? []).map((use) => KEY_ACTIONS[use]),
        [this.#key.keyArn],
      ),
      ...(uses.directory ? directory : []),
      ...(uses.bucket ? bucket : []),
      ...(uses.adminToken ? signIn : []),
      ...(uses.gitZone && this.#gitZone ? this.#namingTenants(this.#gitZone) : []),
    ];
  }

  /** A cell's own record is of another type. */
  #namingTenants(zone: Zone): PolicyStatement[] {
    return [
      ...allow(['route53:ListResourceRecordSets'], [zoneArnOf(this, zone)]),
      ...writingRecords(this, zone, 'CNAME', `*.${zone.domain}`),
    ];
  }

  /** By account, since a role's policy is too small to name each cell's secret and key. */
  #readingCellTokens(): PolicyStatement[] {
    const { partition } = Stack.of(this);
    const prefix = cellSecrets(this.#options);
    const accounts = [...new Set(this.#cells.map((cell) => Stack.of(cell).account))];
    const secrets = accounts.map((id) => `arn:${partition}:secretsmanager:*:${id}:secret:${prefix}*`);
    return readingSecrets(secrets, [`arn:${partition}:kms:*:*:key/*`], anySecret(prefix));
  }
}

function metric(router: Owner, metricName: string, statistic: string): Metric {
  return new Metric({
    metricName,
    statistic,
    namespace: METRICS.namespace,
    period: Duration.minutes(1),
    dimensionsMap: dimensionsOf(router),
  });
}

function namesAlarm(router: Owner): AlarmPlan {
  return {
    runbook: 'git-names',
    means: "The router cannot point tenants' names at their cells.",
    metric: metric(router, 'GitNameFailures', 'Sum'),
    when: { above: 0 },
    periods: 10,
  };
}

function deliveryAlarms(router: Owner): AlarmPlan[] {
  return [
    {
      runbook: 'deliveries-wait',
      means: "GitHub's deliveries wait for a cell, or for the router's table.",
      metric: metric(router, 'DeferredDeliveries', 'Sum'),
      when: { above: 0 },
      periods: 10,
    },
    {
      runbook: 'reconciler-lag',
      means: 'The reconciler is over 15 minutes behind, so missed deliveries stay missed.',
      metric: metric(router, 'ReconcilerLag', 'Maximum'),
      when: { above: 15 * 60_000 },
      periods: 2,
    },
  ];
}
