import { randomBytes } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { Logger } from '@aws-lambda-powertools/logger';
import type { Metrics } from '@aws-lambda-powertools/metrics';
import type { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import type { S3Client } from '@aws-sdk/client-s3';
import type { SQSClient } from '@aws-sdk/client-sqs';
import type { Cell } from '../../cells/platform/cell.ts';
import { CellConfig, type CellConfigInput } from '../../cells/platform/config/config.ts';
import { fileKeyring, type Keyring } from '../../cells/platform/crypto/keyring.ts';
import { kmsKeyring } from '../../cells/platform/crypto/kms-keyring.ts';
import { timeouts } from '../../cells/platform/runtime/aws-timeouts.ts';
import type { Clock, Random } from '../../cells/platform/runtime/host.ts';
import type { Providers } from '../../cells/platform/runtime/provider.ts';
import { Bucket } from '../../cells/platform/store/bucket.ts';
import type { Connection } from '../../cells/platform/store/dynamo.ts';
import { Objects } from '../../cells/platform/store/objects.ts';
import { Queues } from '../../cells/platform/store/queues.ts';
import { Table } from '../../cells/platform/store/table.ts';
import { noteWrites } from '../../cells/tenancy/git-changes.ts';

/** What runs a function: Lambda, the local host or the simulator. */
export interface Host {
  clients: { dynamodb: DynamoDBClient; sqs: SQSClient; s3: S3Client };
  logger: Logger;
  /** Without it, none are published. */
  metrics?: Metrics;
  clock?: Clock;
  random?: Random;
  /** In place of the one that the config names. */
  keyring?: Keyring;
  /** Besides those that the config names. */
  providers?: Providers;
}

/** For the clients that every function has, and the providers'. */
export const CLIENT_OPTIONS = {
  requestHandler: timeouts(8000),
  // Or a signed upload URL carries the checksum of an empty body.
  requestChecksumCalculation: 'WHEN_REQUIRED',
  responseChecksumValidation: 'WHEN_REQUIRED',
} as const;

export const SYSTEM_CLOCK: Clock = { now: Date.now, sleep: setTimeout };

export function keyringOf(key: CellConfig['key']): Keyring {
  return 'kms' in key ? kmsKeyring(key.kms) : fileKeyring(key.file);
}

export function connectCell(input: CellConfigInput, host: Host): Cell {
  const config = CellConfig.parse(input);
  const { clients, clock = SYSTEM_CLOCK, random = randomBytes } = host;
  const bucket = (name: string) => new Bucket(clients.s3, name);
  const afterWrite: Connection['afterWrite'] = (kind, keys) => noteWrites(cell, kind, keys);
  const cell: Cell = {
    config,
    settings: config.settings,
    table: new Table({ client: clients.dynamodb, tableName: config.table, clock, afterWrite }, random),
    queues: new Queues(clients.sqs, config, random),
    buckets: {
      runs: bucket(config.buckets.runs),
      logs: bucket(config.buckets.logs),
      cache: bucket(config.buckets.cache),
      ...(config.git && { git: bucket(config.git.bucket) }),
    },
    objects: new Objects(clients.s3, config.buckets.cache),
    logObjects: new Objects(clients.s3, config.buckets.logs),
    gitObjects: config.git && new Objects(clients.s3, config.git.bucket),
    keyring: host.keyring ?? keyringOf(config.key),
    clock,
    random,
    providers: host.providers ?? {},
    log: host.logger,
    metrics: host.metrics,
  };
  return cell;
}
