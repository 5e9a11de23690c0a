/**
 * What people asked for, and the state of each job as the table committed it. From a run's item it takes only
 * names, the conclusion and who awaits a review: never slots, ledgers, groups or outboxes, which are on trial.
 */
import { Job } from '../../../cells/ci/jobs/job.ts';
import { type Node, Run } from '../../../cells/ci/runs/run.ts';
import { type Attributes, decode } from '../../../cells/platform/store/item.ts';
import type { Conclusion } from '../../../protocol/core/names.ts';
import { SKEW_MS } from '../core/faults.ts';
import { expand, type PlannedJob } from '../scenario/expand.ts';
import type { EventSpec, Scenario } from '../scenario/scenario.ts';
import type { GroupSpec, WorkflowSpec } from '../scenario/workflows.ts';
import type { Writer } from './facts.ts';
import type { World } from './world.ts';

export interface Status {
  state: Job['state'];
  epoch: number;
  attempts: number;
  conclusion?: Conclusion;
  /** When it came into this state. */
  since: number;
}

export interface SeenJob {
  id: string;
  run: SeenRun;
  planned: PlannedJob;
  status: Status;
}

/** The cell received a request at some moment between these two. */
interface Request {
  sentAt: number;
  answeredAt: number;
}

export interface SeenRun {
  id: string;
  event: EventSpec;
  workflow: WorkflowSpec;
  /** Undefined if nobody asked for it. */
  request: Request | undefined;
  previous: SeenRun | undefined;
  planned: Map<string, PlannedJob>;
  /** By path. */
  jobs: Map<string, SeenJob>;
  conclusion?: Conclusion;
  cancelAsked: boolean;
  /** Set once the cell has accepted that. */
  cancelled?: 'gently' | 'forced';
  rerunAsked?: { failedOnly: boolean };
  /** By path: whether the reviewer approved. */
  reviews: Map<string, boolean>;
}

export class History {
  readonly runs = new Map<string, SeenRun>();
  readonly jobs = new Map<string, SeenJob>();
  /** By event id, or by `after RUN` for a re-run. */
  readonly requests = new Map<string, Request>();
  readonly #world: World;
  readonly #scenario: Scenario;
  readonly #paths = new Map<string, string>();
  readonly #announced = new Set<string>();
  readonly #contents = new Map<string, string | undefined>();

  constructor(world: World, scenario: Scenario) {
    this.#world = world;
    this.#scenario = scenario;
    world.listen((fact) => {
      if (fact.kind !== 'write' || !fact.item) return;
      if (fact.pk.startsWith('job#')) this.#sawJob(fact.item, fact.by);
      if (fact.pk.startsWith('run#')) this.#sawRun(decode({ schema: Run, packed: true }, fact.item).value);
    });
  }

  /** Call it before sending, and what it returns once the cell has answered. */
  asked(name: string): () => void {
    const { timeline } = this.#world;
    const request = this.requests.get(name) ?? { sentAt: timeline.now, answeredAt: Infinity };
    this.requests.set(name, request);
    return () => {
      request.answeredAt = Math.min(request.answeredAt, timeline.now);
    };
  }

  job(id: string): SeenJob {
    const job = this.jobs.get(id);
    if (!job) throw new Error(`job ${id} was never stored`);
    return job;
  }

  jobsIn(...states: Status['state'][]): SeenJob[] {
    return [...this.jobs.values()].filter(({ status }) => states.includes(status.state));
  }

  #sawRun(stored: Run): void {
    const run = this.runs.get(stored.id) ?? this.#created(stored);
    const conclusion = stored.nodes[0]?.legs[0]?.conclusion;
    if (run.conclusion && run.conclusion !== conclusion) {
      this.#world.violate('ends-once', `run ${run.id} went from ${run.conclusion} to ${conclusion}`);
    }
    run.conclusion = conclusion;

    for (const node of stored.nodes.slice(1)) {
      for (const [leg, { state }] of node.legs.entries()) {
        const job = `${run.id}-${node.number}-${leg}`;
        const path = this.#paths.get(job) ?? this.#pathOf(run, node, leg);
        this.#paths.set(job, path);
        if (state !== 'approval' || this.#announced.has(job)) continue;
        this.#announced.add(job);
        this.#world.tell({ kind: 'approval-wanted', run, job, path });
      }
    }
  }

  #pathOf({ id }: SeenRun, { key, parent }: Node, leg: number): string {
    const caller = parent && this.#paths.get(`${id}-${parent.node}-${parent.leg}`);
    return `${caller ? `${caller}/` : ''}${key.split('/').at(-1)}[${leg}]`;
  }

  #created({ id, tenant, sha, file }: Run): SeenRun {
    const event = this.#scenario.events.find((event) => event.sha === sha && event.tenant === tenant);
    const workflow = event?.workflows.find((workflow) => workflow.file === file);
    if (!event || !workflow) throw new Error(`run ${id} is of no event that ${tenant} sent`);
    const [first = '', attempt = '1'] = id.split('.');
    const previous = this.runs.get(attempt === '2' ? first : `${first}.${Number(attempt) - 1}`);
    const run: SeenRun = {
      ...{ id, event, workflow, previous, cancelAsked: false, jobs: new Map(), reviews: new Map() },
      request: this.requests.get(attempt === '1' ? event.id : `after ${previous?.id}`),
      planned: expand(workflow),
    };
    this.runs.set(id, run);
    this.#world.trace.note('oracle', `run ${id} is ${file} for ${event.id} of ${tenant}`);
    this.#world.tell({ kind: 'run-created', run });
    return run;
  }

  #sawJob(item: Attributes, by: Writer): void {
    const stored = decode({ schema: Job }, item).value;
    const { id, state, epoch } = stored;
    if (this.#contents.get(id) === item.content?.S) return;
    this.#contents.set(id, item.content?.S);

    const run = this.runs.get(id.split('-')[0] ?? '');
    const planned = run?.planned.get(this.#paths.get(id) ?? '');
    if (!run || !planned) throw new Error(`job ${id} is in no workflow`);
    const before = this.jobs.get(id)?.status;
    const status = {
      ...{ state, epoch, attempts: stored.attempts.length },
      conclusion: state === 'completed' ? stored.conclusion : undefined,
      since: before?.state === state ? before.since : this.#world.timeline.now,
    };
    const job = Object.assign(this.jobs.get(id) ?? { id, run, planned }, { status });
    this.jobs.set(id, job);
    run.jobs.set(planned.path, job);
    const reason = 'reason' in stored && stored.reason ? `: ${stored.reason}` : '';
    this.#world.trace.note(
      'oracle',
      `job ${nameOf(job)} ${status.conclusion ?? state}, epoch ${epoch}${reason}`,
    );
    this.#world.tell({ kind: 'job', job, before, by });
  }
}

export function nameOf({ id, planned }: SeenJob): string {
  return `${id} (${planned.path})`;
}

export function isLeased(status: Status | undefined): boolean {
  return status?.state === 'running' || status?.state === 'cancelling';
}

/** What an attempt puts in its log and its output, so that it can be told from any other. */
export function markOf(job: string, attempt: number): string {
  return `${job}#${attempt}`;
}

/** The job that counts for a path: a re-run of failed jobs keeps the others from the attempt before. */
export function jobAt(run: SeenRun, path: string): SeenJob | undefined {
  const { previous } = run;
  return run.jobs.get(path) ?? (previous?.rerunAsked?.failedOnly ? jobAt(previous, path) : undefined);
}

export function isSurelyOlder({ request }: SeenRun, than: SeenRun): boolean {
  return (request?.answeredAt ?? 0) + 2 * SKEW_MS < (than.request?.sentAt ?? 0);
}

/** Tenants, repositories and forks share no group. */
export function groupKey({ event }: SeenRun, { name, perRef }: GroupSpec): string {
  return [event.tenant, event.repository, event.fork ?? 'trusted', name, perRef ? event.ref : '']
    .join(' ')
    .trim();
}
