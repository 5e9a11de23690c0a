/**
 * Shares out Lambda's concurrency quota so that nothing starves the runners. A reservation is also a
 * ceiling, so runner-api has none: everything else is capped, and it keeps the rest.
 */
import { Stack } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { QUOTA_METADATA } from '../../cells/platform/config/deployment.ts';
import { FUNCTIONS } from '../../cells/platform/config/topology.ts';

/** The router's API has `router`, and so has its receiver of GitHub's deliveries. */
const SHARE = { api: 0.1, streams: 0.1, tokens: 0.05, consumers: 0.4, router: 0.05 };

/** Lambda keeps this much unreserved. */
const UNRESERVABLE = 100;
/** With less, one burst of log readers would throttle everybody's webhooks. */
const LEAST_RESERVED = 10;
/** Lambda takes no lower ceiling for a queue's consumer. */
const LEAST_CEILING = 2;
/** Lambda allows ten requests a second for each unit of concurrency. */
const REQUESTS_PER_UNIT = 10;
/** API Gateway's quota is 10,000 for the account, and runners need most of it. */
const MOST_REQUESTS = 2000;

/** Most accounts' quota. Where the config states none, the ceilings are those for this, and nothing is reserved. */
const USUAL_QUOTA = 1000;

type Quota = number | undefined;

export interface FrontLimit {
  reserved: number | undefined;
  requestsPerSecond: number;
}

function frontLimit(quota: Quota, share: number, sharers = 1): FrontLimit {
  const units = ((quota ?? USUAL_QUOTA) / sharers) * share;
  const mayReserve =
    quota !== undefined &&
    quota * (1 - SHARE.api - SHARE.streams - SHARE.tokens - 2 * SHARE.router) >= UNRESERVABLE &&
    units >= LEAST_RESERVED;
  return {
    reserved: mayReserve ? Math.floor(units) : undefined,
    requestsPerSecond: Math.min(Math.floor(Math.max(units, 2)) * REQUESTS_PER_UNIT, MOST_REQUESTS),
  };
}

export function apiLimit(quota: Quota, cells: number): FrontLimit {
  return frontLimit(quota, SHARE.api, cells);
}

/** Its invocations last as long as GitHub takes. */
export function tokensLimit(quota: Quota, cells: number): number | undefined {
  return frontLimit(quota, SHARE.tokens, cells).reserved;
}

/** Each viewer of a log's stream holds an instance. Without a reservation, none may. */
export function streamsLimit(quota: Quota, cells: number): number | undefined {
  return frontLimit(quota, SHARE.streams, cells).reserved;
}

export function routerLimit(quota: Quota): FrontLimit {
  return frontLimit(quota, SHARE.router);
}

const WANTED = Object.values(FUNCTIONS)
  .flatMap(({ triggers }) => triggers)
  .reduce((sum, trigger) => sum + (trigger.kind === 'queue' ? trigger.maxConcurrency : 0), 0);

/** A queue consumer's ceiling. */
export function consumerLimit(quota: Quota, cells: number, wanted: number): number {
  const scale = Math.min(1, (((quota ?? USUAL_QUOTA) / cells) * SHARE.consumers) / WANTED);
  return Math.max(LEAST_CEILING, Math.floor(wanted * scale));
}

export function routerConsumerLimit(quota: Quota, wanted: number): number {
  return Math.max(LEAST_CEILING, Math.min(wanted, Math.floor((quota ?? USUAL_QUOTA) * SHARE.router)));
}

/** Says in the template what the stack counts on, which `waggle preflight` compares with the account. */
export function noteQuota(scope: Construct, quota: Quota): void {
  if (quota !== undefined) Stack.of(scope).addMetadata(QUOTA_METADATA, quota);
}
