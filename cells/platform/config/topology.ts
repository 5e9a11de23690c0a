/**
 * What a cell is made of, as data. The CDK construct and the local host both build from this file,
 * so they cannot drift apart.
 */
import { DAY_MS } from '../../../protocol/core/time.ts';

export const TABLE = {
  partitionKey: 'pk',
  sortKey: 'sk',
  /** Seconds since 1970. */
  timeToLive: 'expiresAt',
  /** Sparse and keys-only: the items that have work pending, by when it is due. */
  dueIndex: { name: 'due', partitionKey: 'dueShard', sortKey: 'dueAt' },
  /** Sparse: each tenant's items, by kind, and its runs by age. */
  ownedIndex: { name: 'owned', partitionKey: 'ownedBy', sortKey: 'listedAs', includes: ['facets'] },
} as const;

/** Only a cell that hosts repositories has `git`. */
export type BucketName = 'runs' | 'logs' | 'cache' | 'git';
export type CommonBucketName = Exclude<BucketName, 'git'>;

/** How long a finished run can be read and re-run. */
export const RETENTION_DAYS = 90;
export const RETENTION_MS = RETENTION_DAYS * DAY_MS;

/** How long usage and the cell's audit log are kept. */
export const RECORD_DAYS = 400;

/** Those that every cell has. Nothing in the git bucket expires. */
export const BUCKETS: Record<CommonBucketName, { expiry: { prefix: string; days: number }[] }> = {
  runs: {
    // A run may wait 35 days before it ends, and its retention counts from then.
    expiry: [
      { prefix: 'tenants/', days: RETENTION_DAYS + 35 },
      { prefix: 'breaker/workers/', days: 1 },
      { prefix: 'audit/', days: RECORD_DAYS },
    ],
  },
  logs: { expiry: [{ prefix: 'tenants/', days: RETENTION_DAYS + 35 }] },
  cache: { expiry: [] },
};

export const QUEUE_NAMES = [
  'intake',
  'runs',
  'schedule',
  'fleet',
  'timers',
  'archives',
  'hooks',
  'deliveries',
  'checks',
  'triggers',
  'records',
] as const;
export type CommonQueueName = (typeof QUEUE_NAMES)[number];

/** The git service consumes these, so only a cell that hosts repositories has them. */
export const GIT_QUEUE_NAMES = ['pulls', 'search', 'mirrors'] as const;
export type GitQueueName = (typeof GIT_QUEUE_NAMES)[number];
export type QueueName = CommonQueueName | GitQueueName;

export function queuesOf({ git }: { git?: object }): QueueName[] {
  return [...QUEUE_NAMES, ...(git ? GIT_QUEUE_NAMES : [])];
}

export interface QueueSpec {
  fifo: boolean;
  /** Six times a function's time-out, as Lambda advises. The git service renews it while it works. */
  visibilitySeconds: number;
  /** A message that fails this often moves to the queue's dead-letter queue. */
  maxReceives: number;
}

export const QUEUES: Record<QueueName, QueueSpec> = {
  intake: { fifo: false, visibilitySeconds: 180, maxReceives: 8 },
  runs: { fifo: false, visibilitySeconds: 180, maxReceives: 5 },
  schedule: { fifo: true, visibilitySeconds: 60, maxReceives: 3 },
  fleet: { fifo: false, visibilitySeconds: 360, maxReceives: 3 },
  timers: { fifo: false, visibilitySeconds: 180, maxReceives: 3 },
  archives: { fifo: false, visibilitySeconds: 5400, maxReceives: 3 },
  hooks: { fifo: false, visibilitySeconds: 180, maxReceives: 8 },
  deliveries: { fifo: false, visibilitySeconds: 360, maxReceives: 3 },
  checks: { fifo: false, visibilitySeconds: 180, maxReceives: 8 },
  triggers: { fifo: false, visibilitySeconds: 360, maxReceives: 5 },
  records: { fifo: false, visibilitySeconds: 180, maxReceives: 20 },
  pulls: { fifo: false, visibilitySeconds: 60, maxReceives: 10 },
  search: { fifo: false, visibilitySeconds: 60, maxReceives: 10 },
  mirrors: { fifo: false, visibilitySeconds: 60, maxReceives: 10 },
};

/** SQS's longest, for every queue and dead-letter queue. */
export const MESSAGE_RETENTION_SECONDS = 14 * 24 * 3600;

export type FunctionName =
  | 'api'
  | 'runner-api'
  | 'log-stream'
  | 'tokens'
  | 'checks'
  | 'trigger'
  | 'recorder'
  | 'intake'
  | 'orchestrator'
  | 'scheduler'
  | 'sweeper'
  | 'autoscaler'
  | 'keeper'
  | 'hooks'
  | 'deliverer';

type Trigger =
  /** HTTP API, payload format 2.0. The longest prefix that matches a path wins. */
  | { kind: 'http'; prefixes: string[] }
  /** A function URL that streams its response, behind the edge at the path that protocol/ci/edge.ts gives. */
  | { kind: 'stream' }
  /** With `ReportBatchItemFailures`, and no batching window. */
  | { kind: 'queue'; queue: CommonQueueName; batchSize: number; maxConcurrency: number }
  /** An EventBridge rule that sends `message` to a queue. */
  | { kind: 'every-minute'; queue: CommonQueueName; message: object };

export interface FunctionSpec {
  timeoutSeconds: number;
  memoryMb: number;
  /** It spends its time waiting for other people's servers, so the local host runs as many at once as AWS would. */
  waits?: true;
  triggers: Trigger[];
  /** Besides the table, which all use, and the dead-letter queue of a queue that triggers it. */
  uses: {
    sendsTo: QueueName[];
    /** Receives from the queue by itself, and not through a trigger. */
    polls?: readonly QueueName[];
    /** Reads the queue's depth. */
    measures?: QueueName[];
    buckets: Partial<Record<BucketName, 'read' | 'read-write' | 'read-delete' | 'read-write-delete'>>;
    /** Pools are made at run time, and so are their ready queues. */
    readyQueues?: ('create' | 'send' | 'measure' | 'consume')[];
    /** Reads every dead-letter queue, and sends its messages back. */
    redrives?: true;
    key?: ('seal' | 'open')[];
  };
}

/** Each is `functions/<name>.ts`. */
export const FUNCTIONS: Record<FunctionName, FunctionSpec> = {
  api: {
    timeoutSeconds: 29,
    memoryMb: 1024,
    triggers: [{ kind: 'http', prefixes: ['/'] }],
    uses: {
      sendsTo: [
        'triggers',
        'records',
        'hooks',
        'checks',
        'deliveries',
        'intake',
        'runs',
        'schedule',
        'pulls',
        'search',
        'mirrors',
      ],
      // It writes logs, archives and Git's objects, opens keys and recalls runners for a tenant's move alone.
      buckets: { runs: 'read-write', logs: 'read-write', cache: 'read-write', git: 'read-write-delete' },
      readyQueues: ['create', 'send', 'measure'],
      redrives: true,
      key: ['seal', 'open'],
    },
  },
  'runner-api': {
    timeoutSeconds: 15,
    memoryMb: 512,
    triggers: [{ kind: 'http', prefixes: ['/v1/runner/', '/v1/lease/', '/v1/job/', '/oidc/'] }],
    uses: {
      sendsTo: ['runs', 'schedule', 'archives', 'hooks', 'checks'],
      buckets: { runs: 'read-write', logs: 'read-write', cache: 'read-write' },
      readyQueues: ['consume'],
      key: ['seal', 'open'],
    },
  },
  'log-stream': {
    // A stream lasts a minute, and its last frame may meet a slow viewer.
    timeoutSeconds: 70,
    memoryMb: 256,
    triggers: [{ kind: 'stream' }],
    uses: { sendsTo: [], buckets: { logs: 'read' }, key: ['open'] },
  },
  trigger: {
    timeoutSeconds: 60,
    memoryMb: 1024,
    triggers: [{ kind: 'queue', queue: 'triggers', batchSize: 5, maxConcurrency: 20 }],
    uses: {
      sendsTo: ['triggers', 'intake', 'runs'],
      buckets: { runs: 'read-write', git: 'read' },
      key: ['open'],
    },
  },
  recorder: {
    timeoutSeconds: 30,
    memoryMb: 1024,
    triggers: [{ kind: 'queue', queue: 'records', batchSize: 10, maxConcurrency: 5 }],
    uses: { sendsTo: [], buckets: { runs: 'read' } },
  },
  intake: {
    timeoutSeconds: 30,
    memoryMb: 1024,
    triggers: [{ kind: 'queue', queue: 'intake', batchSize: 10, maxConcurrency: 20 }],
    uses: { sendsTo: ['intake', 'runs', 'checks'], measures: ['runs'], buckets: { runs: 'read-write' } },
  },
  orchestrator: {
    timeoutSeconds: 30,
    memoryMb: 1024,
    triggers: [{ kind: 'queue', queue: 'runs', batchSize: 10, maxConcurrency: 50 }],
    uses: { sendsTo: ['runs', 'schedule', 'hooks', 'checks', 'triggers'], buckets: { runs: 'read-write' } },
  },
  scheduler: {
    timeoutSeconds: 10,
    memoryMb: 1024,
    triggers: [{ kind: 'queue', queue: 'schedule', batchSize: 10, maxConcurrency: 50 }],
    uses: { sendsTo: ['schedule', 'fleet'], buckets: {}, readyQueues: ['send'] },
  },
  sweeper: {
    timeoutSeconds: 30,
    memoryMb: 512,
    triggers: [
      { kind: 'every-minute', queue: 'timers', message: { kind: 'minute' } },
      { kind: 'queue', queue: 'timers', batchSize: 2, maxConcurrency: 50 },
    ],
    uses: {
      sendsTo: [
        'timers',
        'triggers',
        'checks',
        'fleet',
        'deliveries',
        'runs',
        'schedule',
        'archives',
        'hooks',
        'pulls',
        'search',
        'mirrors',
      ],
      buckets: { runs: 'read-write' },
    },
  },
  hooks: {
    timeoutSeconds: 30,
    memoryMb: 512,
    triggers: [{ kind: 'queue', queue: 'hooks', batchSize: 10, maxConcurrency: 20 }],
    uses: { sendsTo: ['deliveries'], buckets: { runs: 'read-write', git: 'read' } },
  },
  deliverer: {
    timeoutSeconds: 60,
    memoryMb: 512,
    waits: true,
    // One destination for each invocation, so that none waits for another.
    triggers: [{ kind: 'queue', queue: 'deliveries', batchSize: 1, maxConcurrency: 100 }],
    uses: { sendsTo: ['deliveries'], buckets: { runs: 'read-write' }, key: ['open'] },
  },
  tokens: {
    // Two of GitHub's time-outs.
    timeoutSeconds: 25,
    memoryMb: 512,
    triggers: [{ kind: 'http', prefixes: ['/v1/lease/github/'] }],
    uses: { sendsTo: ['checks'], buckets: { runs: 'read' }, key: ['seal', 'open'] },
  },
  checks: {
    timeoutSeconds: 30,
    memoryMb: 512,
    triggers: [{ kind: 'queue', queue: 'checks', batchSize: 10, maxConcurrency: 30 }],
    uses: { sendsTo: ['checks', 'pulls'], buckets: { runs: 'read-write' }, key: ['open'] },
  },
  autoscaler: {
    timeoutSeconds: 60,
    memoryMb: 1024,
    triggers: [{ kind: 'queue', queue: 'fleet', batchSize: 10, maxConcurrency: 20 }],
    // It makes the pools that the deployment's config declares.
    uses: { sendsTo: ['fleet', 'schedule'], buckets: {}, readyQueues: ['create'] },
  },
  // The storage worker. Its log group, alarms and metrics are named for this key, and a new one would replace them.
  keeper: {
    timeoutSeconds: 900,
    // A whole core, for hashing.
    memoryMb: 1769,
    triggers: [{ kind: 'queue', queue: 'archives', batchSize: 1, maxConcurrency: 200 }],
    uses: {
      sendsTo: [],
      buckets: {
        runs: 'read-write-delete',
        logs: 'read-write-delete',
        cache: 'read-delete',
        git: 'read-delete',
      },
    },
  },
};

export function queueName(cell: string, queue: QueueName): string {
  return `waggle-${cell}-${queue}${QUEUES[queue].fifo ? '.fifo' : ''}`;
}

export function deadLetterQueueName(cell: string, queue: QueueName): string {
  return `waggle-${cell}-${queue}-dead${QUEUES[queue].fifo ? '.fifo' : ''}`;
}

/** With `*` for the pool, this is the pattern that IAM grants on. */
export function readyQueueName(cell: string, pool: string): string {
  return `waggle-${cell}_ready_${pool}`;
}

/** The variable that hands a function its `CellConfig`, as JSON. */
export const CONFIG_VARIABLE = 'WAGGLE_CELL';

/** Where CloudWatch files a cell's own metrics. Each has the dimensions `service` and `cell`. */
export const METRICS = { namespace: 'Waggle', service: 'waggle' } as const;

/** The variable that holds the dimension `service` in a deployment that has a name. */
export const SERVICE_VARIABLE = 'POWERTOOLS_SERVICE_NAME';
