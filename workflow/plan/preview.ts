// The jobs that a run would start if every job succeeded. Outputs are not known yet, so each is a
// getter that notes when it is read: whatever read one is decided at run time, and nothing else is.

import { LIMITS } from '../core/limits.ts';
import { refuse, WorkflowError } from '../core/problem.ts';
import { fields, type JsonObject, sourceText } from '../core/template.ts';
import type { CallJob, Job, StepsJob, Workflow } from '../parse/model.ts';
import { inNeedsOrder } from '../parse/needs.ts';
import { calledFile, checkCall, inputValue, passedValues } from './call.ts';
import { hasLabels, type UnmatchedPolicy, whenUnmatched } from './labels.ts';
import {
  type Contexts,
  expandJob,
  expandStrategy,
  jobName,
  jobRuns,
  labelsOf,
  planRun,
  selectJobs,
  type Variant,
} from './plan.ts';

interface PreviewRequest extends Omit<Contexts, 'needs'> {
  /** From `loadCalls`. A call of a workflow that is not here is listed once, as undecided. */
  calls: ReadonlyMap<string, Workflow>;
  /** Only these jobs and what they need. */
  jobs?: string[];
  matrix?: Record<string, string[]>;
  /** Without them, every job is taken to have a runner. */
  runners?: Runners;
}

export interface Runners {
  /** The labels of each pool. */
  pools: string[][];
  policy: UnmatchedPolicy;
}

export type PreviewJob = {
  /** Inside a reusable workflow, `caller/key`. */
  key: string;
  name: string;
  matrix: JsonObject | null;
  /** The keys of the jobs that it needs, written like `key`. */
  needs: string[];
} & Prospect;

type Prospect =
  | { state: 'planned'; labels: string[] }
  | { state: 'skipped' | 'undecided' | 'failed' | 'waiting'; reason: string; unmatched?: true };

const UNMATCHED_STATES = { wait: 'waiting', skip: 'skipped', fail: 'failed' } as const;

/** One workflow of the run: the outermost, or one leg of a call. */
interface Frame {
  workflow: Workflow;
  inputs: object;
  keyPrefix: string;
  namePrefix: string;
}

interface Outcome {
  listed: PreviewJob[];
  /** The first job, this one included, whose skip fails `success()` from here on. */
  origin?: string;
}

const LATER = Symbol('decided at run time');

export function previewRun(workflow: Workflow, request: PreviewRequest): PreviewJob[] {
  planRun(workflow, request);
  const frame = { workflow, inputs: request.inputs, keyPrefix: '', namePrefix: '' };
  return new Preview(request).list(frame, selectJobs(workflow, request.jobs ?? []));
}

class Preview {
  readonly #request: PreviewRequest;
  #unknownReads = 0;
  #count = 0;

  constructor(request: PreviewRequest) {
    this.#request = request;
  }

  list(frame: Frame, jobs: Job[]): PreviewJob[] {
    const outcomes = new Map<string, Outcome>();
    const needs = new Map<string, object>();
    for (const job of inNeedsOrder(jobs)) {
      const origin = job.needs.map((key) => outcomes.get(key)?.origin).find(Boolean);
      const { github, vars } = this.#request;
      const needed = Object.fromEntries(job.needs.map((key) => [key, needs.get(key)]));
      const listed = this.#job(frame, job, { github, vars, inputs: frame.inputs, needs: needed }, origin);

      const skipped = listed.every(({ state }) => state === 'skipped');
      outcomes.set(job.key, { listed, origin: origin ?? (skipped ? job.key : undefined) });
      const outputs = skipped ? [] : this.#outputNames(frame, job);
      needs.set(job.key, { result: skipped ? 'skipped' : 'success', outputs: this.#unknown({}, outputs) });
    }
    return jobs.flatMap(({ key }) => outcomes.get(key)?.listed ?? []);
  }

  #job(frame: Frame, job: Job, contexts: Contexts, origin: string | undefined): PreviewJob[] {
    const once = (state: 'skipped' | 'undecided', reason: string): PreviewJob[] => {
      const name = (job.name?.kind === 'literal' && sourceText(job.name)) || job.key;
      return [{ ...this.#entry(frame, job, name, null), state, reason }];
    };
    const later = (what: string): PreviewJob[] =>
      once('undecided', `its ${what} depends on another job's outputs`);

    const decide = (success: boolean): boolean | typeof LATER =>
      this.#ifKnown(() => jobRuns(job, contexts, { success, failure: false, cancelled: false }));
    const runs = decide(origin === undefined);
    if (runs === LATER) return later('"if"');
    if (!runs) {
      const blocked = origin !== undefined && (job.if.impliesSuccess || decide(true) !== false);
      const condition = job.if.source.replace(/\s+/g, ' ');
      return once(
        'skipped',
        blocked ? `it depends on "${origin}", which is skipped` : `its "if" is false: ${condition}`,
      );
    }

    const filter = this.#request.matrix ?? {};
    const variants = this.#ifKnown(() => expandStrategy(job, contexts, filter).variants);
    if (variants === LATER) return later('matrix');
    if (variants.length === 0)
      return once('skipped', 'no job of its matrix is left after "exclude" and the values asked for');
    // For its errors alone: those of the time-out, the concurrency group and the like.
    this.#ifKnown(() => expandJob(job, contexts, filter));

    if (job.kind === 'steps') return this.#stepsLegs(frame, job, contexts, variants) ?? later('"runs-on"');
    const key = calledFile(frame.workflow.file, job);
    const callee = this.#request.calls.get(key);
    if (!callee) return once('undecided', `it calls ${key}, which is not at hand`);
    return variants.flatMap((variant) => this.#callLeg(frame, job, callee, contexts, variant));
  }

  #stepsLegs(frame: Frame, job: StepsJob, contexts: Contexts, variants: Variant[]): PreviewJob[] | undefined {
    const legs = this.#ifKnown(() =>
      variants.map((variant) => ({ variant, labels: labelsOf(job, scopeOf(contexts, variant)) })),
    );
    if (legs === LATER) return undefined;
    return legs.map(({ variant, labels }) => ({
      ...this.#entry(frame, job, this.#name(job, contexts, variant), variant.matrix),
      ...this.#prospect(labels),
    }));
  }

  #prospect(labels: string[]): Prospect {
    const { runners } = this.#request;
    if (!runners || runners.pools.some((pool) => hasLabels(pool, labels)))
      return { state: 'planned', labels };
    const { outcome, reason } = whenUnmatched(labels, runners.pools.flat(), runners.policy);
    return { state: UNMATCHED_STATES[outcome], reason, unmatched: true };
  }

  #callLeg(frame: Frame, job: CallJob, callee: Workflow, contexts: Contexts, variant: Variant): PreviewJob[] {
    const values = passedValues(job, checkCall(job, callee)).map(({ input, value }): [string, unknown] => [
      input.name,
      this.#ifKnown(() => inputValue(input, value, scopeOf(contexts, variant))),
    ]);
    const unknown = values.filter(([, value]) => value === LATER).map(([name]) => name);
    const inner = {
      workflow: callee,
      inputs: this.#unknown(Object.fromEntries(values), unknown),
      keyPrefix: `${frame.keyPrefix}${job.key}/`,
      namePrefix: `${frame.namePrefix}${this.#name(job, contexts, variant)} / `,
    };
    const callNeeds = job.needs.map((key) => frame.keyPrefix + key);
    return this.list(inner, callee.jobs).map((entry) =>
      entry.needs.length > 0 ? entry : { ...entry, needs: callNeeds },
    );
  }

  #name(job: Job, contexts: Contexts, variant: Variant): string {
    const name = this.#ifKnown(() => jobName(job, variant, scopeOf(contexts, variant)));
    return name === LATER ? jobName({ ...job, name: undefined }, variant, { contexts }) : name;
  }

  #entry(
    { keyPrefix, namePrefix }: Frame,
    job: Job,
    name: string,
    matrix: JsonObject | null,
  ): Pick<PreviewJob, 'key' | 'name' | 'matrix' | 'needs'> {
    if (++this.#count > LIMITS.previewJobs)
      refuse(job.at, `the run has more than ${LIMITS.previewJobs} jobs to list`);
    return {
      key: keyPrefix + job.key,
      name: namePrefix + name,
      matrix,
      needs: job.needs.map((key) => keyPrefix + key),
    };
  }

  #outputNames({ workflow }: Frame, job: Job): string[] | undefined {
    if (job.kind === 'steps') return fields(job.outputs).map(({ name }) => name);
    return this.#request.calls.get(calledFile(workflow.file, job))?.callable?.outputs.map(({ name }) => name);
  }

  /** Makes the named properties of `object` unknown. Without names, any property is. */
  #unknown(object: object, names: string[] | undefined): object {
    const read = (): undefined => void this.#unknownReads++;
    // Looking for a property that an object lacks lists its keys, to try them in another case.
    if (!names) return new Proxy(object, { ownKeys: () => read() ?? [] });
    for (const name of names) Object.defineProperty(object, name, { enumerable: true, get: read });
    return object;
  }

  #ifKnown<T>(decide: () => T): T | typeof LATER {
    const before = this.#unknownReads;
    try {
      const result = decide();
      return this.#unknownReads === before ? result : LATER;
    } catch (error) {
      if (error instanceof WorkflowError && this.#unknownReads > before) return LATER;
      throw error;
    }
  }
}

function scopeOf(contexts: Contexts, { matrix, strategy }: Variant): { contexts: object } {
  return { contexts: { ...contexts, matrix, strategy } };
}
