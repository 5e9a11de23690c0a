/** A cell with AWS's default settings, the real runner loop with jobs that execute nothing, and a meter on both. */
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { Settings } from '../../../cells/platform/config/config.ts';
import { lightFetch } from '../../../local/host/light-fetch.ts';
import { LOCAL_SETTINGS, type Stack, startStack } from '../../../local/stack.ts';
import {
  createToken,
  type Grant,
  putPool,
  putTenant,
  type TenantSettings,
} from '../../../protocol/admin/admin.ts';
import { getEvent, submitEvent } from '../../../protocol/ci/events.ts';
import { type Assignment, claimOffer, OfferPollReply, signOfferPoll } from '../../../protocol/ci/runner.ts';
import { getRun } from '../../../protocol/ci/runs.ts';
import { Client } from '../../../protocol/client/client.ts';
import { runAgent } from '../../../runner/agent.ts';
import type { Execution } from '../../../runner/core/execution.ts';
import { range } from '../core/scenario.ts';
import { type Call, Meter } from './meter.ts';

export interface Tenant {
  name: string;
  client: Client;
}

export interface Submitted {
  tenant: Tenant;
  event: string;
  jobs: number;
  at: number;
}

/** One job's time on a runner. */
interface Stint {
  /** The id of its event. */
  event: string;
  startedAt: number;
  endedAt?: number;
}

/** What a job does on its runner. */
export type Work = (execution: Execution, event: string) => Promise<void>;

const logOneLine: Work = async ({ log }) => log.write({ step: 1, at: Date.now(), text: 'hello' });

export class Rig {
  readonly meter: Meter;
  readonly stack: Stack;
  readonly stints: Stint[] = [];
  /** By function: how often it was invoked, and for how long here. */
  readonly invocations: Map<string, { count: number; ms: number }>;
  readonly #admin: Client;
  readonly #stop = new AbortController();
  readonly #agents: Promise<void>[] = [];
  #ended = 0;
  #onEnd: () => void = () => {};

  static async start(settings: Partial<Settings> = {}, onCall?: (call: Call) => void): Promise<Rig> {
    const meter = new Meter();
    meter.onCall = onCall;
    const invocations = new Map<string, { count: number; ms: number }>();
    const defaults = Settings.parse({});
    const stack = await startStack({
      // An emulator at full load is slower than a table in trouble.
      settings: {
        ...defaults,
        breaker: { ...defaults.breaker, slowCallMs: LOCAL_SETTINGS.breaker.slowCallMs },
        ...settings,
      },
      instrument: (clients, name) => meter.instrument(clients, name),
      async aroundInvoke(invoke, name) {
        const start = performance.now();
        const result = await invoke();
        const { count = 0, ms = 0 } = invocations.get(name) ?? {};
        invocations.set(name, { count: count + 1, ms: ms + performance.now() - start });
        return result;
      },
      onLog: (record) => console.error(record),
    });
    meter.instrument(stack.clients, 'poller');
    const rig = new Rig(stack, meter, invocations);
    await rig.#admin.call(putPool, { name: 'bench', labels: ['ubuntu-*'], reuse: true });
    return rig;
  }

  private constructor(stack: Stack, meter: Meter, invocations: Rig['invocations']) {
    this.stack = stack;
    this.meter = meter;
    this.invocations = invocations;
    this.#admin = new Client({ url: stack.url, token: stack.adminToken, fetch: lightFetch });
    setMaxListeners(0, this.#stop.signal);
  }

  async addTenant(settings: Partial<TenantSettings> = {}): Promise<Tenant> {
    const name = `t-${randomUUID().slice(0, 8)}`;
    await this.#admin.call(putTenant, { name, ...settings });
    return { name, client: this.#admin.withToken(await this.#token({ role: 'write', tenant: name })) };
  }

  addTenants(count: number): Promise<Tenant[]> {
    return pMap(range(count), () => this.addTenant(), { concurrency: 8 });
  }

  /** Resolves once they are all waiting for work. */
  async addRunners(count: number, work: Work = logOneLine): Promise<void> {
    const token = await this.#token({ role: 'runner', pool: 'bench' });
    await Promise.all(
      range(count).map((n) => new Promise<void>((idle) => this.#addRunner(`r${n}`, token, work, idle))),
    );
  }

  #addRunner(name: string, token: string, work: Work, onIdle: () => void): void {
    let stint: Stint | undefined;
    const agent = runAgent({
      ...{ url: this.stack.url, token, name, workDir: '', stateDir: '', env: {}, signal: this.#stop.signal },
      fetch: (url, init) => {
        if (!url.startsWith(`${this.stack.url}/`)) {
          this.meter.note({
            by: 'runner',
            service: 'sqs',
            command: 'ReceiveMessage',
            input: JSON.parse(String(init.body)),
          });
        }
        return lightFetch(url, init);
      },
      execute: async (execution) => {
        stint = {
          event: String(execution.assignment.frame.contexts.github.actor),
          startedAt: performance.now(),
        };
        this.stints.push(stint);
        await work(execution, stint.event);
        return { outcome: { conclusion: 'success' } };
      },
      onEvent: ({ type }) => {
        if (type === 'idle') onIdle();
        if (type !== 'completed' || !stint) return;
        stint.endedAt = performance.now();
        this.#ended++;
        this.#onEnd();
      },
    });
    this.#agents.push(agent);
  }

  /** Starts jobs and claims them, for a scenario that plays their runners. */
  async claim(tenant: Tenant, jobs: number): Promise<Assignment[]> {
    await this.submit(tenant, jobs);
    const assignments: Assignment[] = [];
    const runner = this.#admin.withToken(await this.#token({ role: 'runner', pool: 'bench' }));
    while (assignments.length < jobs) {
      const { url, headers, body } = await runner.call(signOfferPoll, {});
      const polled = await lightFetch(url, { method: 'POST', headers, body });
      const [message] = OfferPollReply.parse(JSON.parse(await polled.text())).Messages;
      if (!message) continue;
      const request = {
        offer: message.Body,
        receipt: message.ReceiptHandle,
        claimId: randomUUID(),
        runner: 'bench',
      };
      const reply = await runner.call(claimOffer, request);
      if (reply.claimed) assignments.push(reply.assignment);
    }
    return assignments;
  }

  /** One push, whose workflow is a matrix of `jobs`. */
  async submit(tenant: Tenant, jobs: number): Promise<Submitted> {
    const event = randomUUID();
    const job = {
      'runs-on': 'ubuntu-latest',
      strategy: { matrix: { n: range(jobs) } },
      steps: [{ run: 'echo hello' }],
    };
    const at = performance.now();
    await tenant.client.call(submitEvent, {
      // The actor is how a runner here tells which event its job came from.
      ...{
        id: event,
        actor: event,
        repository: 'acme/app',
        event: 'push',
        ref: 'refs/heads/main',
        sha: 'a'.repeat(40),
      },
      files: { 'ci.yml': JSON.stringify({ on: 'push', jobs: { test: job } }) },
      workflows: ['ci.yml'],
    });
    return { tenant, event, jobs, at };
  }

  /** Spreads `runs` over the tenants in turn. */
  submitMany(tenants: Tenant[], runs: number, jobsPerRun: number): Promise<Submitted[]> {
    const turns = range(runs).flatMap((n) => tenants[n % tenants.length] ?? []);
    return pMap(turns, (tenant) => this.submit(tenant, jobsPerRun), { concurrency: 8 });
  }

  /** Until runners have reported this many jobs since the start. */
  async ended(count: number): Promise<void> {
    while (this.#ended < count) {
      await new Promise<void>((resolve) => {
        this.#onEnd = resolve;
      });
    }
  }

  /** Reads each result through the API. A figure from a run that lost or repeated a job would mean nothing. */
  async results(submitted: Submitted[]): Promise<void> {
    const check = async ({ tenant, event, jobs }: Submitted): Promise<void> => {
      const receipt = await tenant.client.call(getEvent, { event });
      const [run] = receipt.state === 'processed' ? receipt.runs : [];
      const view = run === undefined ? undefined : await tenant.client.call(getRun, { run });
      if (view?.state !== 'completed') return sleep(100).then(() => check({ tenant, event, jobs, at: 0 }));
      const sound = view.jobs.filter(
        (job) => job.conclusion === 'success' && job.attempts === 1 && job.logLines > 0,
      );
      if (sound.length !== jobs) throw new Error(`run ${view.id} has ${sound.length} sound jobs of ${jobs}`);
    };
    await pMap(submitted, check, { concurrency: 16 });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#stop.abort();
    await Promise.all(this.#agents);
    await this.stack.stop();
  }

  async #token(grant: Grant): Promise<string> {
    return (await this.#admin.call(createToken, { grant })).token;
  }
}
