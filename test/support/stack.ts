/** A real local cell for a test, and the few calls that most tests start with. */
import { randomUUID } from 'node:crypto';
import type * as z from 'zod';
import type { LogRecord } from '../../local/host/logger.ts';
import { type Stack, type StackOptions, startStack } from '../../local/stack.ts';
import {
  createToken,
  type Grant,
  putPool,
  putTenant,
  type TenantSettings,
} from '../../protocol/admin/admin.ts';
import { getEvent, type Submission, submitEvent } from '../../protocol/ci/events.ts';
import { readLog } from '../../protocol/ci/logs.ts';
import { createMachineToken, type PoolSettings } from '../../protocol/ci/pools.ts';
import { claimOffer, OfferPollReply, signOfferPoll } from '../../protocol/ci/runner.ts';
import { getRun, type RunView } from '../../protocol/ci/runs.ts';
import { Client } from '../../protocol/client/client.ts';
import { enforceAwsLimits } from './aws-limits.ts';
import { until } from './until.ts';

export { until };

export const WORKFLOW_FILE = '.github/workflows/ci.yml';

type Overrides = Partial<z.input<typeof Submission>>;

export type TestStack = Awaited<ReturnType<typeof startTestStack>>;
export type TestTenant = ReturnType<typeof tenantOf>;
export type TestPool = ReturnType<typeof poolOf>;

/** `stop` throws if a function made a request that AWS would have refused. */
export async function startTestStack(options: StackOptions = {}) {
  const logs: LogRecord[] = [];
  const violations: string[] = [];
  const stack: Stack = await startStack({
    endpoint: process.env.WAGGLE_AWS_ENDPOINT,
    ...options,
    // Indexing each push would start threads and parsers in every test of Git.
    settings: { search: { enabled: false }, ...options.settings },
    instrument(clients, name) {
      enforceAwsLimits(clients, name, (message) => violations.push(message));
      options.instrument?.(clients, name);
    },
    onLog(record) {
      logs.push(record);
      if (process.env.WAGGLE_DEBUG) console.error(record);
      options.onLog?.(record);
    },
  });
  const admin = new Client({ url: stack.url, token: stack.adminToken });
  const token = async (grant: Grant) => (await admin.call(createToken, { grant })).token;
  let made = 0;

  async function stop() {
    await stack.stop();
    if (violations.length > 0) throw new Error([...new Set(violations)].join('\n'));
  }

  return {
    ...stack,
    admin,
    /** What the functions logged. WAGGLE_DEBUG=1 prints it too. */
    logs,
    token,
    stop,
    [Symbol.asyncDispose]: stop,

    async addTenant({
      name = `tenant-${++made}`,
      ...settings
    }: Partial<TenantSettings & { name: string }> = {}) {
      await admin.call(putTenant, { name, ...settings });
      return tenantOf(stack.url, name, await token({ role: 'tenant-admin', tenant: name }));
    },

    /** With `reuse: false`, which a fork's jobs need, each `claim` is a new machine's. */
    async addPool({
      name = `pool-${++made}`,
      labels = ['ubuntu-*'],
      ...settings
    }: Partial<PoolSettings & { name: string }> = {}) {
      await admin.call(putPool, { name, labels, reuse: true, ...settings });
      if (settings.reuse !== false)
        return poolOf(stack.url, name, await token({ role: 'runner', pool: name }));
      const machine = async () =>
        poolOf(stack.url, name, (await admin.call(createMachineToken, { pool: name })).token);
      return { ...(await machine()), claim: async (signal?: AbortSignal) => (await machine()).claim(signal) };
    },
  };
}

/** A push to main of a repository whose one workflow is `workflow`. `files` adds to it. */
export function submission(workflow: string, overrides: Overrides = {}): z.input<typeof Submission> {
  return {
    id: randomUUID(),
    repository: 'acme/app',
    event: 'push',
    ref: 'refs/heads/main',
    sha: 'a'.repeat(40),
    actor: 'ada',
    workflows: [WORKFLOW_FILE],
    ...overrides,
    files: { [WORKFLOW_FILE]: workflow, ...overrides.files },
  };
}

/** A tenant's calls, for any cell's URL and one of its tokens. */
export function tenantOf(url: string, name: string, token: string) {
  const client = new Client({ url, token });

  /** Returns the event's id as soon as the API has taken it. */
  async function submit(workflow: string, overrides?: Overrides) {
    return (await client.call(submitEvent, submission(workflow, overrides))).id;
  }

  async function waitForEvent(event: string) {
    const view = await until(
      () => client.call(getEvent, { event }),
      ({ state }) => state === 'processed',
    );
    if (view.state !== 'processed') throw new Error(view.reason);
    return view;
  }

  /** Returns the id of the run that the workflow started. */
  async function start(workflow: string, overrides?: Overrides) {
    const { runs, passedOver } = await waitForEvent(await submit(workflow, overrides));
    if (!runs[0]) throw new Error(`no run started: ${passedOver.map(({ reason }) => reason).join('; ')}`);
    return runs[0];
  }

  /** By default, waits for the run's end. */
  function waitForRun(run: string, done: (view: RunView) => unknown = ({ state }) => state === 'completed') {
    return until(() => client.call(getRun, { run }), done);
  }

  /** The text that a job's log has so far. */
  async function log(job: string, attempt?: number) {
    const lines: string[] = [];
    for (let from = 0; ; ) {
      const page = await client.call(readLog, { job, attempt, from });
      lines.push(...page.entries.map(({ text }) => text));
      if (page.complete || page.next === from) return lines.join('\n');
      from = page.next;
    }
  }

  const run = async (workflow: string, overrides?: Overrides) => waitForRun(await start(workflow, overrides));
  return { name, token, client, submit, waitForEvent, start, waitForRun, run, log };
}

/** A pool's calls: a runner that speaks the protocol and executes nothing. */
export function poolOf(url: string, name: string, token: string) {
  const client = new Client({ url, token });

  /** Waits for an offer, and returns the input that claims it. */
  async function takeOffer(signal?: AbortSignal) {
    const poll = await client.call(signOfferPoll, {}, { signal });
    for (;;) {
      const response = await fetch(poll.url, {
        method: 'POST',
        headers: poll.headers,
        body: poll.body,
        signal,
      });
      if (!response.ok) throw new Error(`the offer poll got ${response.status}: ${await response.text()}`);
      const [message] = OfferPollReply.parse(await response.json()).Messages;
      if (message)
        return { offer: message.Body, receipt: message.ReceiptHandle, claimId: randomUUID(), runner: 'test' };
    }
  }

  /** Waits for a job. `lease` is a client with the job's lease token. */
  async function claim(signal?: AbortSignal) {
    for (;;) {
      const reply = await client.call(claimOffer, await takeOffer(signal), { signal });
      if (reply.claimed) return { ...reply.assignment, lease: client.withToken(reply.assignment.leaseToken) };
    }
  }

  return { name, token, client, takeOffer, claim };
}
