import { SecretValue, Stack } from 'aws-cdk-lib';
import type { Table } from 'aws-cdk-lib/aws-dynamodb';
import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type * as lambda from 'aws-cdk-lib/aws-lambda';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Construct } from 'constructs';
import type * as z from 'zod';
import type { CellAddressInput, RouterConfigInput } from '../router/config.ts';
import {
  MOVES_QUEUE,
  ROUTER_CONFIG_VARIABLE,
  ROUTER_FUNCTIONS,
  ROUTER_TABLE,
  type RouterFunctionName,
  type RouterFunctionSpec,
} from '../router/topology.ts';
import { acknowledge } from './acknowledge.ts';
import { AdminToken, anySecret, CELL_SECRETS, ROUTER_SECRET, readingSecrets } from './admin-token.ts';
import { Alarms, apiErrors, deadLetters } from './alarms.ts';
import type { Cell } from './cell.ts';
import { type FrontLimit, routerLimit } from './concurrency.ts';
import { checked, RouterOptions } from './config.ts';
import { consume, createFunction, type Owner, sendEveryMinute } from './function.ts';
import { Gateway } from './gateway.ts';
import { allow, CONSUME, ITEM_ACTIONS } from './grants.ts';
import { mapRecord } from './map-record.ts';
import { createKey, createQueues, createTable, type QueuePair } from './storage.ts';

export interface RoutedCell extends Pick<CellAddressInput, 'capacity' | 'dedicatedTo'> {
  /** In another account, it needs the prop `routerAccount`. */
  cell: Cell;
}

export type RouterProps = z.input<typeof RouterOptions> & { cells: RoutedCell[] };

/** The directory of tenants, as `router/topology.ts` describes it. An account and Region can hold one. */
export class Router extends Construct {
  readonly table: Table;
  readonly adminToken: AdminToken;
  readonly gateway: Gateway;
  readonly functions: Record<RouterFunctionName, lambda.Function>;
  readonly alarms: Alarms;
  readonly #options: RouterOptions & Owner;
  readonly #moves: QueuePair;
  readonly #cellList: Secret;
  readonly #cells: Cell[];

  constructor(scope: Construct, id: string, { cells, ...props }: RouterProps) {
    super(scope, id);
    const options = { ...checked(this.node.path, RouterOptions, props), name: 'router' };
    this.#options = options;
    this.#cells = cells.map(({ cell }) => cell);

    const key = createKey(this, options);
    this.table = createTable(this, options, ROUTER_TABLE);
    this.#moves = createQueues(this, 'moves', MOVES_QUEUE);
    this.adminToken = new AdminToken(this, ROUTER_SECRET, key);
    this.#cellList = this.#listCells(cells);

    const limit = routerLimit(options.lambdaQuota);
    this.gateway = new Gateway(this, options, limit);
    this.functions = mapRecord(ROUTER_FUNCTIONS, (name, spec) => this.#createFunction(name, spec, limit));
    const plans = [apiErrors(this.gateway), deadLetters('moves', this.#moves.deadLetters)];
    this.alarms = new Alarms(this, options, key, plans);
  }

  /** Nothing in it is secret, but a secret holds 64 KB and a function's environment only 4. */
  #listCells(cells: RoutedCell[]): Secret {
    const addresses = cells.map(
      ({ cell, ...placement }): CellAddressInput => ({
        name: cell.name,
        url: cell.gateway.url,
        adminToken: { secret: cell.adminToken.arn },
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
    const { queue } = this.#moves;
    const isApi = spec.triggers.some(({ kind }) => kind === 'http');
    const consumes = spec.triggers.some(({ kind }) => kind === 'queue');
    const config: RouterConfigInput = {
      table: this.table.tableName,
      queueUrl: queue.queueUrl,
      adminToken: isApi ? { secret: this.adminToken.arn } : undefined,
      cells: { secret: this.#cellList.secretArn },
      settings: this.#options.settings,
    };
    const fn = createFunction(this, this.#options, {
      ...spec,
      name,
      statements: [
        ...allow(ITEM_ACTIONS, [this.table.tableArn]),
        ...allow(['sqs:SendMessage', ...(consumes ? CONSUME : [])], [queue.queueArn]),
        ...allow(['secretsmanager:GetSecretValue'], [this.#cellList.secretArn]),
        ...this.#readingCellTokens(),
        ...(isApi ? this.adminToken.reading : []),
      ],
      config: [ROUTER_CONFIG_VARIABLE, config],
      reserved: isApi ? limit.reserved : undefined,
      loops: consumes,
    });
    for (const trigger of spec.triggers) {
      switch (trigger.kind) {
        case 'http':
          this.gateway.route(['/'], fn);
          break;
        case 'queue':
          consume(fn, queue, trigger);
          break;
        case 'every-minute':
          sendEveryMinute(this, queue, trigger.message);
          break;
        default:
          trigger satisfies never;
      }
    }
    return fn;
  }

  /** By account, since a role's policy is too small to name each cell's secret and key. */
  #readingCellTokens(): PolicyStatement[] {
    const { partition } = Stack.of(this);
    const accounts = [...new Set(this.#cells.map((cell) => Stack.of(cell).account))];
    const secrets = accounts.map((id) => `arn:${partition}:secretsmanager:*:${id}:secret:${CELL_SECRETS}*`);
    return readingSecrets(secrets, [`arn:${partition}:kms:*:*:key/*`], anySecret(CELL_SECRETS));
  }
}
