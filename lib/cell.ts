import { join } from 'node:path';
import { Duration, RemovalPolicy, Stack, Token } from 'aws-cdk-lib';
import { AccessLogFormat } from 'aws-cdk-lib/aws-apigateway';
import {
  HttpApi,
  HttpMethod,
  HttpRoute,
  HttpRouteKey,
  LogGroupLogDestination,
} from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import { Rule, RuleTargetInput, Schedule } from 'aws-cdk-lib/aws-events';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import { PolicyDocument, PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import * as z from 'zod';
import { CellConfig, type CellConfigInput } from '../cells/config.ts';
import {
  CONFIG_VARIABLE,
  FUNCTIONS,
  type FunctionName,
  type FunctionSpec,
  type Trigger,
} from '../cells/topology.ts';
import { type CellResources, statementsFor } from './grants.ts';
import { mapRecord } from './map-record.ts';
import { createStorage } from './storage.ts';

export interface CellProps {
  /** 1 to 20 lower-case letters or digits. It names the cell's queues, so it is unique in an account and Region. */
  readonly name: string;

  /** The SHA-256, in hex, of the token that administers the cell. The token itself is stored nowhere. */
  readonly adminTokenSha256: string;

  /**
   * Leases, time-outs and limits.
   *
   * @default - those of `Settings` in cells/config.ts
   */
  readonly settings?: CellConfigInput['settings'];

  /**
   * The base of the tenants' OIDC issuers. Trust policies name it, so choose an address that outlives
   * the cell and forwards `/oidc/` to it.
   *
   * @default - the cell's own URL
   */
  readonly issuerUrl?: string;

  /**
   * How long CloudWatch keeps the logs of the functions and the API. Jobs' logs are in S3 and not affected.
   *
   * @default RetentionDays.ONE_MONTH
   */
  readonly logRetention?: RetentionDays;

  /**
   * What becomes of the table, buckets, key and log groups when the cell is deleted.
   *
   * @default RemovalPolicy.RETAIN
   */
  readonly removalPolicy?: RemovalPolicy;

  /**
   * A folder with a `<function>/index.mjs` for each function.
   *
   * @default - the bundles in this package's dist/functions
   */
  readonly bundles?: string;
}

const BUNDLES = join(import.meta.dirname, '../dist/functions');

/** One cell, as `cells/topology.ts` describes it. It shares nothing with any other. */
export class Cell extends Construct {
  readonly api: HttpApi;
  readonly functions: Record<FunctionName, lambda.Function>;
  readonly resources: CellResources;
  readonly #props: CellProps;
  readonly #removalPolicy: RemovalPolicy;

  constructor(scope: Construct, id: string, props: CellProps) {
    super(scope, id);
    validate(this.node.path, props);
    this.#props = props;
    this.#removalPolicy = props.removalPolicy ?? RemovalPolicy.RETAIN;
    this.resources = createStorage(this, props.name, this.#removalPolicy);
    this.api = this.#createApi();
    this.functions = mapRecord(FUNCTIONS, (name, spec) => this.#createFunction(name, spec));
  }

  /** What WAGGLE_URL is set to. */
  get url(): string {
    return this.api.apiEndpoint;
  }

  #createApi(): HttpApi {
    const api = new HttpApi(this, 'gateway', {
      apiName: `waggle-${this.#props.name}`,
      createDefaultStage: false,
    });
    api.addStage('stage', {
      stageName: '$default',
      autoDeploy: true,
      accessLogSettings: {
        destination: new LogGroupLogDestination(this.#createLogGroup('gateway')),
        format: AccessLogFormat.custom(
          '$context.requestId $context.identity.sourceIp $context.httpMethod $context.path $context.status $context.responseLatency',
        ),
      },
    });
    return api;
  }

  #createLogGroup(name: string): LogGroup {
    const retention = this.#props.logRetention ?? RetentionDays.ONE_MONTH;
    return new LogGroup(this, `${name}-logs`, { retention, removalPolicy: this.#removalPolicy });
  }

  #createFunction(name: FunctionName, spec: FunctionSpec): lambda.Function {
    const logGroup = this.#createLogGroup(name);
    const statements = [
      ...statementsFor(spec, this.resources),
      new PolicyStatement({
        actions: ['logs:CreateLogStream', 'logs:PutLogEvents'],
        resources: [logGroup.logGroupArn],
      }),
    ];
    const role = new Role(this, `${name}-role`, {
      assumedBy: new ServicePrincipal('lambda.amazonaws.com'),
      inlinePolicies: { uses: new PolicyDocument({ statements }) },
    });
    // Deferring an event, or arming the next sweep, is a loop that Lambda would cut after about 16 turns.
    const loops = spec.triggers.some(
      (trigger) => trigger.kind === 'queue' && spec.uses.sendsTo.includes(trigger.queue),
    );

    const fn = new lambda.Function(this, name, {
      description: `Waggle cell ${this.#props.name}: ${name}`,
      runtime: lambda.Runtime.NODEJS_24_X,
      architecture: lambda.Architecture.ARM_64,
      code: lambda.Code.fromAsset(join(this.#props.bundles ?? BUNDLES, name)),
      handler: 'index.handler',
      timeout: Duration.seconds(spec.timeoutSeconds),
      memorySize: spec.memoryMb,
      role,
      logGroup,
      recursiveLoop: loops ? lambda.RecursiveLoop.ALLOW : lambda.RecursiveLoop.TERMINATE,
      environment: { [CONFIG_VARIABLE]: this.#config() },
    });
    for (const trigger of spec.triggers) this.#connect(name, fn, trigger);
    return fn;
  }

  #config(): string {
    const stack = Stack.of(this);
    const { name, adminTokenSha256, issuerUrl, settings } = this.#props;
    const { table, buckets, key } = this.resources;
    return stack.toJsonString({
      name,
      table: table.tableName,
      buckets: mapRecord(buckets, (_, bucket) => bucket.bucketName),
      queueUrlPrefix: `https://sqs.${stack.region}.${stack.urlSuffix}/${stack.account}/`,
      key: { kms: key.keyArn },
      adminTokenSha256,
      issuerUrl,
      settings,
    } satisfies CellConfigInput);
  }

  #connect(name: FunctionName, fn: lambda.Function, trigger: Trigger): void {
    switch (trigger.kind) {
      case 'http': {
        const integration = new HttpLambdaIntegration(name, fn);
        for (const prefix of trigger.prefixes) {
          const routeKey =
            prefix === '/' ? HttpRouteKey.DEFAULT : HttpRouteKey.with(`${prefix}{proxy+}`, HttpMethod.ANY);
          new HttpRoute(this.api, `route${prefix}`, { httpApi: this.api, routeKey, integration });
        }
        return;
      }
      case 'queue':
        fn.addEventSourceMapping(trigger.queue, {
          eventSourceArn: this.resources.queues[trigger.queue].queueArn,
          batchSize: trigger.batchSize,
          maxConcurrency: trigger.maxConcurrency,
          reportBatchItemFailures: true,
        });
        return;
      case 'every-minute':
        new Rule(this, `${name}-every-minute`, {
          schedule: Schedule.rate(Duration.minutes(1)),
          targets: [
            new SqsQueue(this.resources.queues[trigger.queue], {
              message: RuleTargetInput.fromObject(trigger.message),
            }),
          ],
        });
        return;
      default:
        trigger satisfies never;
    }
  }
}

/** Reports at synth what would otherwise stop every function at its cold start. */
function validate(path: string, { name, adminTokenSha256, issuerUrl, settings }: CellProps): void {
  const known = (value: string | undefined) => (Token.isUnresolved(value) ? undefined : value);
  const checked = CellConfig.partial().safeParse({
    name,
    settings,
    adminTokenSha256: known(adminTokenSha256),
    issuerUrl: known(issuerUrl),
  });
  if (!checked.success) throw new Error(`${path}:\n${z.prettifyError(checked.error)}`);
}
