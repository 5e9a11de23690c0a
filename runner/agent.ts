import { leavePool, machineOf } from '../protocol/ci/machines.ts';
import type { Send } from '../protocol/client/client.ts';
import { ApiError } from '../protocol/core/errors.ts';
import { type AgentEvent, connect } from './core/connection.ts';
import type { Execute, Host } from './core/execution.ts';
import { Lease } from './lease/lease.ts';
import { Offers, refusesToken } from './lease/offers.ts';
import { SpotNotice } from './lease/spot-notice.ts';

export type { AgentEvent };

interface AgentOptions extends Host {
  token: string;
  /** Cancel the current job, report it, and return. */
  signal: AbortSignal;
  /** Finish the current job, and take no more. */
  drain?: AbortSignal;
  /** Kill the current job's steps, those that a cancel leaves to run included. */
  kill?: AbortSignal;
  /** For a host that hears of the machine's end in a way of its own. */
  notice?: SpotNotice;
  /** Return after one job, as it does with a single-use token. */
  once?: boolean;
  onEvent?: (event: AgentEvent) => void;
  /** Runs a job in place of the step executor. */
  execute?: Execute;
  /** Makes its HTTP requests, in place of the built-in one and any proxy. */
  fetch?: Send;
}

/** Loaded on first use: the parser is heavy, and an idle runner or a benchmark never needs it. */
const executeSteps: Execute = async (execution) => (await import('./steps/execute.ts')).executeJob(execution);

/** How long a runner that is leaving waits for its cell to take note. */
const GOODBYE_MS = 2000;

/** Takes jobs from a cell, one at a time. It outlasts any outage, and rejects only when the cell turns it away. */
export async function runAgent(options: AgentOptions): Promise<void> {
  const { token, signal, drain, kill, once, notice = new SpotNotice(), ...rest } = options;
  const { onEvent = () => {}, execute = executeSteps, fetch, ...host } = rest;
  const connection = await connect({ ...host, token, fetch }, onEvent);
  const offers = new Offers(connection, host.name);
  const stop = AbortSignal.any([signal, notice.given, ...(drain ? [drain] : [])]);
  const singleUse = machineOf(token) !== undefined;
  const killable: Execute = (execution) =>
    execute(kill ? { ...execution, kill: AbortSignal.any([execution.kill, kill]) } : execution);

  const done = new AbortController();
  void notice.watch(host.env, done.signal);
  try {
    while (!stop.aborted) {
      const claim = await offers.next(stop).catch((cause: unknown) => {
        if (!(cause instanceof ApiError && refusesToken(cause))) throw cause;
        throw new ApiError(cause.code, `${host.url} refused the runner's token: ${cause.message}`, { cause });
      });
      if (!claim) break;
      const { job, name, attempt } = claim.assignment;
      onEvent({ type: 'started', job, name, attempt });
      // The job stays with the cell that gave it out, which `host.url` may only have led to.
      const atCell = { ...host, url: connection.client.url };
      const lease = new Lease(connection, claim, host.workDir, notice.deadline);
      onEvent({ job, name, ...(await lease.work(killable, atCell, signal)) });
      if (once || singleUse) return;
    }
    // Unheard, it only takes the cell longer to miss this machine.
    if (singleUse)
      await connection.client
        .call(leavePool, {}, { signal: AbortSignal.timeout(GOODBYE_MS) })
        .catch(() => {});
  } finally {
    done.abort();
  }
}
