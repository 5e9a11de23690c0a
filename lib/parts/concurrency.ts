/**
 * Shares out Lambda's concurrency quota so that nothing starves the runners. A reservation is also a
 * ceiling, so runner-api has none: everything else is capped, and it keeps the rest.
 */
import { FUNCTIONS } from '../../cells/platform/config/topology.ts';

/** The router's API has `router`, and so has its receiver of GitHub's deliveries. */
const SHARE = { api: 0.1, streams: 0.1, tokens: 0.05, consumers: 0.4, router: 0.05 };

/** Lambda keeps this much unreserved. */
const UNRESERVABLE = 100;
/** With less, one burst of log readers would throttle everybody's webhooks. */
const LEAST_RESERVED = 10;
/** Lambda allows ten requests a second for each unit of concurrency. */
const REQUESTS_PER_UNIT = 10;
/** API Gateway's quota is 10,000 for the account, and runners need most of it. */
const MOST_REQUESTS = 2000;

export interface FrontLimit {
  reserved: number | undefined;
  requestsPerSecond: number;
}

function frontLimit(quota: number, units: number): FrontLimit {
  const mayReserve =
    quota * (1 - SHARE.api - SHARE.streams - SHARE.tokens - 2 * SHARE.router) >= UNRESERVABLE &&
    units >= LEAST_RESERVED;
  return {
    reserved: mayReserve ? Math.floor(units) : undefined,
    requestsPerSecond: Math.min(Math.floor(Math.max(units, 2)) * REQUESTS_PER_UNIT, MOST_REQUESTS),
  };
}

export function apiLimit(quota: number, cells: number): FrontLimit {
  return frontLimit(quota, (quota / cells) * SHARE.api);
}

/** Its invocations last as long as GitHub takes. */
export function tokensLimit(quota: number, cells: number): number | undefined {
  return frontLimit(quota, (quota / cells) * SHARE.tokens).reserved;
}

/** Each viewer of a log's stream holds an instance. Without a reservation, none may. */
export function streamsLimit(quota: number, cells: number): number | undefined {
  return frontLimit(quota, (quota / cells) * SHARE.streams).reserved;
}

export function routerLimit(quota: number): FrontLimit {
  return frontLimit(quota, quota * SHARE.router);
}

const WANTED = Object.values(FUNCTIONS)
  .flatMap(({ triggers }) => triggers)
  .reduce((sum, trigger) => sum + (trigger.kind === 'queue' ? trigger.maxConcurrency : 0), 0);

/** A queue consumer's ceiling. Two is the least that Lambda takes. */
export function consumerLimit(quota: number, cells: number, wanted: number): number {
  const scale = Math.min(1, ((quota / cells) * SHARE.consumers) / WANTED);
  return Math.max(2, Math.floor(wanted * scale));
}
