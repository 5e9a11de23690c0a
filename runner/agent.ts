import { ApiError } from '../protocol/errors.ts';
import { type AgentEvent, connect } from './connection.ts';
import type { Execute, Host } from './execution.ts';
import { Lease } from './lease.ts';
import { Offers, refusesToken } from './offers.ts';

export type { AgentEvent };

export interface AgentOptions extends Host {
  token: string;
  /** Cancel the current job, report it, and return. */
  signal: AbortSignal;
  /** Finish the current job, and take no more. */
  drain?: AbortSignal;
  /** Return after one job. */
  once?: boolean;
  onEvent?: (event: AgentEvent) => void;
  /** Runs a job in place of the step executor. */
  execute?: Execute;
  /** Makes its HTTP requests, in place of the built-in one and any proxy. */
  fetch?: typeof fetch;
}

/** Loaded on first use: the parser is heavy, and an idle runner or a benchmark never needs it. */
const executeSteps: Execute = async (execution) => (await import('./job/execute.ts')).executeJob(execution);

/** Takes jobs from a cell, one at a time. It outlasts any outage, and rejects only when the cell turns it away. */
export async function runAgent(options: AgentOptions): Promise<void> {
  const { token, signal, drain, once, onEvent = () => {}, execute = executeSteps, fetch, ...host } = options;
  const connection = await connect({ ...host, token, fetch }, onEvent);
  const offers = new Offers(connection, host.name);
  const stop = AbortSignal.any(drain ? [signal, drain] : [signal]);

  while (!stop.aborted) {
    const claim = await offers.next(stop).catch((cause: unknown) => {
      if (!(cause instanceof ApiError && refusesToken(cause))) throw cause;
      throw new ApiError(cause.code, `${host.url} refused the runner's token: ${cause.message}`, { cause });
    });
    if (!claim) return;
    const { job, name, attempt } = claim.assignment;
    onEvent({ type: 'started', job, name, attempt });
    // The job stays with the cell that gave it out, which `host.url` may only have led to.
    const atCell = { ...host, url: connection.client.url };
    onEvent({ job, name, ...(await new Lease(connection, claim).work(execute, atCell, signal)) });
    if (once) return;
  }
}
