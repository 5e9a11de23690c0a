/** What the router is made of, as data. Its CDK construct and the local host both build from this file. */

/** The router's table has a cell's keys, and no index. */
export const ROUTER_TABLE = { partitionKey: 'pk', sortKey: 'sk' } as const;

/** A standard queue. It has a dead-letter queue, whose messages nothing needs: the next minute sends others. */
export const MOVES_QUEUE = {
  name: 'waggle-router-moves',
  deadLetterName: 'waggle-router-moves-dead',
  visibilitySeconds: 5400,
  maxReceives: 3,
} as const;

export type RouterFunctionName = 'router-api' | 'router-mover';

export type RouterTrigger =
  /** HTTP API, payload format 2.0, for every path. */
  | { kind: 'http' }
  /** The moves queue, with `ReportBatchItemFailures`. The function sends to it too, in a deliberate loop. */
  | { kind: 'queue'; batchSize: number; maxConcurrency: number }
  /** An EventBridge rule that sends `message` to the moves queue. */
  | { kind: 'every-minute'; message: object };

export interface RouterFunctionSpec {
  timeoutSeconds: number;
  memoryMb: number;
  triggers: RouterTrigger[];
}

/**
 * Each is `functions/<name>.ts`. Both read and write the table, send to the queue, and read the list of
 * cells and each cell's admin token. Only `router-api` reads the router's own.
 */
export const ROUTER_FUNCTIONS: Record<RouterFunctionName, RouterFunctionSpec> = {
  'router-api': { timeoutSeconds: 29, memoryMb: 512, triggers: [{ kind: 'http' }] },
  'router-mover': {
    // One step may carry a cache entry of 20 GB.
    timeoutSeconds: 900,
    memoryMb: 1024,
    triggers: [
      { kind: 'every-minute', message: { kind: 'minute' } },
      { kind: 'queue', batchSize: 1, maxConcurrency: 20 },
    ],
  },
};

/** The variable that hands a function its `RouterConfig`, as JSON. */
export const ROUTER_CONFIG_VARIABLE = 'WAGGLE_ROUTER';
