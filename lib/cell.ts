import { Lazy } from 'aws-cdk-lib';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import { isEqual, omitBy } from 'es-toolkit';
import { type CellConfigInput, Settings } from '../cells/platform/config/config.ts';
import { cellHostOf, GIT_SERVICE } from '../cells/platform/config/git-topology.ts';
import {
  CONFIG_VARIABLE,
  FUNCTIONS,
  type FunctionName,
  type FunctionSpec,
} from '../cells/platform/config/topology.ts';
import { alarmsOf, createDashboard } from './cell-watch.ts';
import type { Zone } from './git/domain.ts';
import { GitService } from './git/service.ts';
import { readingClientSecret } from './parts/admin-sign-in.ts';
import { AdminToken, cellSecrets } from './parts/admin-token.ts';
import { Alarms } from './parts/alarms.ts';
import { Canary } from './parts/canary.ts';
import {
  apiLimit,
  consumerLimit,
  type FrontLimit,
  noteQuota,
  streamsLimit,
  tokensLimit,
} from './parts/concurrency.ts';
import { CellOptions, type CellProps, checked } from './parts/config.ts';
import { Edge, edgeKey } from './parts/edge.ts';
import { consume, createFunction, sendEveryMinute } from './parts/function.ts';
import { Gateway } from './parts/gateway.ts';
import { statementsFor } from './parts/grants.ts';
import { mapRecord } from './parts/map-record.ts';
import { declarePools } from './parts/pools.ts';
import { ensureServiceRoles } from './parts/service-roles.ts';
import { type CellStorage, createCellStorage } from './parts/storage.ts';
import { Machines } from './providers/machines.ts';

/** One cell, as `cells/platform/config/topology.ts` describes it. It shares nothing with any other, and works without a router. */
export class Cell extends Construct {
  readonly name: string;
  readonly deployment: string | undefined;
  readonly storage: CellStorage;
  readonly adminToken: AdminToken;
  readonly gateway: Gateway;
  /** Unless `cloudFront` is off. */
  readonly edge: Edge | undefined;
  readonly functions: Record<FunctionName, lambda.Function>;
  readonly git: GitService | undefined;
  /** Where its git service's names are. */
  readonly gitZone: Zone | undefined;
  readonly alarms: Alarms;
  readonly #options: CellOptions;
  readonly #machines: Machines | undefined;

  constructor(scope: Construct, id: string, props: CellProps) {
    super(scope, id);
    const options = checked(this.node.path, CellOptions, props);
    this.#options = options;
    this.name = options.name;
    this.deployment = options.deployment;
    noteQuota(this, options.lambdaQuota);
    this.storage = createCellStorage(this, options);
    this.adminToken = new AdminToken(this, cellSecrets(options) + options.name, this.storage.key);
    if (options.routerAccount) this.adminToken.shareWithRouter(options.routerAccount, options.deployment);

    const limit = apiLimit(options.lambdaQuota, options.cellsInRegion);
    this.gateway = new Gateway(this, options, limit);
    this.#machines =
      options.providers && new Machines(this, options, options.providers, this.gateway.api.apiEndpoint);
    this.functions = mapRecord(FUNCTIONS, (name, spec) => this.#createFunction(name, spec, limit));
    this.edge = options.cloudFront
      ? new Edge(this, options, this.gateway, this.functions['log-stream'])
      : undefined;
    this.gitZone = options.git;
    this.git =
      options.git &&
      new GitService(this, options, {
        options: options.git,
        config: this.#config('git'),
        statements: statementsFor(GIT_SERVICE, this.storage),
        keyArn: this.storage.key.keyArn,
      });
    ensureServiceRoles(this, options);
    // API Gateway's own address, since a custom domain may not point here yet.
    new Canary(this, options, this.gateway.api.apiEndpoint, this.adminToken);

    declarePools(this, this.storage.queues.fleet.queue, options);

    this.alarms = new Alarms(this, options, this.storage.key, alarmsOf(this, options.queueTimeSeconds));
    createDashboard(this, this.alarms.all);
  }

  #createFunction(name: FunctionName, spec: FunctionSpec, limit: FrontLimit): lambda.Function {
    const { lambdaQuota, cellsInRegion } = this.#options;
    // It serves people, and so the admin.
    const isApi = name === 'api';
    const reserved: Partial<Record<FunctionName, number>> = {
      api: limit.reserved,
      'log-stream': this.#streams,
      tokens: tokensLimit(lambdaQuota, cellsInRegion),
    };
    const fn = createFunction(this, this.#options, {
      ...spec,
      name,
      statements: [
        ...statementsFor(spec, this.storage),
        ...(isApi ? [...this.adminToken.reading, ...readingClientSecret(this.#options.adminSignIn)] : []),
        ...(name === 'autoscaler' ? (this.#machines?.statements ?? []) : []),
      ],
      config: [CONFIG_VARIABLE, this.#config(name)],
      reserved: reserved[name],
      loops: spec.triggers.some((on) => on.kind === 'queue' && spec.uses.sendsTo.includes(on.queue)),
    });
    for (const trigger of spec.triggers) {
      switch (trigger.kind) {
        case 'http':
          this.gateway.route(trigger.prefixes, fn);
          break;
        case 'stream':
          // The edge gives it its URL.
          break;
        case 'queue':
          consume(fn, this.storage.queues[trigger.queue].queue, {
            batchSize: trigger.batchSize,
            maxConcurrency: consumerLimit(lambdaQuota, cellsInRegion, trigger.maxConcurrency),
          });
          break;
        case 'every-minute':
          sendEveryMinute(this, this.storage.queues[trigger.queue].queue, trigger.message);
          break;
        default:
          trigger satisfies never;
      }
    }
    return fn;
  }

  /** How many viewers of logs may hold a stream. Only the edge can serve one. */
  get #streams(): number | undefined {
    const { cloudFront, lambdaQuota, cellsInRegion } = this.#options;
    return cloudFront ? streamsLimit(lambdaQuota, cellsInRegion) : undefined;
  }

  #config(reader: FunctionName | 'git'): CellConfigInput {
    const { name, deployment, issuerUrl, git, settings, cloudFront } = this.#options;
    // No tenant gets more than a quarter of the streams.
    const perTenant = Math.min(settings.streams.perTenant, Math.floor((this.#streams ?? 0) / 4));
    const { table, buckets, gitBucket, queueUrlPrefix, key } = this.storage;
    return {
      name,
      deployment,
      table: table.tableName,
      buckets: mapRecord(buckets, (_, bucket) => bucket.bucketName),
      queueUrlPrefix,
      key: { kms: key.keyArn },
      adminToken: reader === 'api' ? { secret: this.adminToken.arn } : undefined,
      adminSignIn: reader === 'api' ? this.#options.adminSignIn : undefined,
      edgeKey: reader === 'api' ? edgeKey() : undefined,
      issuerUrl,
      providers: this.#machines?.config,
      boot: this.#machines?.boot,
      // The edge depends on that function.
      dashboardUrl:
        cloudFront && reader !== 'log-stream' ? Lazy.string({ produce: () => this.edge?.url }) : undefined,
      git: git &&
        gitBucket && {
          bucket: gitBucket.bucketName,
          url: `https://{tenant}.${git.domain}`,
          sshHost: `{tenant}.${git.domain}`,
          serviceUrl: `https://${cellHostOf(git.domain, name)}`,
        },
      settings: withoutDefaults({ ...settings, streams: { ...settings.streams, perTenant } }),
    };
  }
}

/** A function's environment holds only 4 KB, and its code has the same defaults. */
function withoutDefaults(settings: Settings): Partial<Settings> {
  const defaults = Settings.parse({});
  return omitBy(settings, (value, name) => isEqual(value, defaults[name]));
}
