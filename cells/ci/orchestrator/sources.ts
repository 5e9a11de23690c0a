/** What one invocation of the orchestrator reads about one run, each thing once. */

import pMap from 'p-map';
import type { JsonObject, Strings } from '../../../protocol/core/names.ts';
import type { Batch } from '../../../workflow/expressions/batch.ts';
import type { Workflow } from '../../../workflow/parse/model.ts';
import { callOutputs } from '../../../workflow/plan/call.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { derivedId } from '../../platform/runtime/ids.ts';
import { Corrupt } from '../../platform/store/errors.ts';
import { scopeIn } from '../../repositories/scope.ts';
import { getReport } from '../jobs/reports.ts';
import { readJobs } from '../jobs/store.ts';
import { type Definition, getDefinition, githubOf } from '../runs/definition.ts';
import { type Caller, getPlan, legOf, type Plan, putPlan } from '../runs/plan.ts';
import type { LegAddress, Node } from '../runs/run.ts';
import { addressesOf, resultOf, type Tree } from '../runs/tree.ts';
import { workflowIn } from '../runs/workflows.ts';
import { type FindRoutes, listPools, routeFinder } from '../scheduler/pools.ts';
import { admits, type Needs, type PoolRoute } from '../scheduler/routing.ts';
import { type Environment, getEnvironment } from '../secrets/environments.ts';

/** The workflow that a call leg runs, and what it sees from outside. */
export interface Scope {
  workflow: Workflow;
  contexts: { github: JsonObject; vars: Strings; inputs: JsonObject };
  callers: Caller[];
  /** Goes before the names of its jobs. */
  namePrefix: string;
}

export class Sources {
  readonly #findRoutes: FindRoutes;
  readonly #cell: Cell;
  readonly #tenant: string;
  readonly #run: string;
  readonly #newPlans = new Map<string, Plan>();
  readonly #storedPlans = new Set<string>();
  readonly #environments = new Map<string, Environment>();
  readonly #outputs = new Map<string, Strings>();

  constructor(cell: Cell, tenant: string, run: string) {
    this.#findRoutes = routeFinder(cell);
    this.#cell = cell;
    this.#tenant = tenant;
    this.#run = run;
  }

  definition(): Promise<Definition> {
    return getDefinition(this.#cell, this.#tenant, this.#run);
  }

  /** How far the run's jobs are trusted, which decides the pools that may run them. */
  async trust({ root }: Tree): Promise<Pick<Needs, 'fork' | 'approved'>> {
    const { fork } = await this.definition();
    return { fork: fork !== undefined || undefined, approved: root.review === 'approved' || undefined };
  }

  async route(tree: Tree, labels: string[]): Promise<PoolRoute[]> {
    return this.#findRoutes({ tenant: this.#tenant, labels, ...(await this.trust(tree)) });
  }

  /** The labels of all the pools that the tenant may use. */
  async labelsOffered(): Promise<string[]> {
    const pools = await listPools(this.#cell);
    return pools.filter((pool) => admits(pool, this.#tenant)).flatMap(({ labels }) => labels);
  }

  async workflow(file: string): Promise<Workflow> {
    return workflowIn(this.#cell, (await this.definition()).files, file);
  }

  async environment(name: string): Promise<Environment> {
    const repository = scopeIn(await this.definition());
    const environment =
      this.#environments.get(name) ?? (await getEnvironment(this.#cell, this.#tenant, repository, name));
    this.#environments.set(name, environment);
    return environment;
  }

  async plan({ plan: id, key }: Node): Promise<Plan> {
    if (!id) throw new Corrupt(`the plan of "${key}"`);
    return this.#newPlans.get(id) ?? getPlan(this.#cell, this.#tenant, this.#run, id);
  }

  /** Returns its id. It is not stored before `storePlans`. */
  addPlan(plan: Plan): string {
    const id = derivedId(16, JSON.stringify(plan));
    this.#newPlans.set(id, plan);
    return id;
  }

  async storePlans(): Promise<void> {
    const unstored = [...this.#newPlans].filter(([id]) => !this.#storedPlans.has(id));
    await pMap(unstored, ([id, plan]) => putPlan(this.#cell, this.#tenant, this.#run, id, plan), FAN_OUT);
    for (const [id] of unstored) this.#storedPlans.add(id);
  }

  async scope(tree: Tree, address: LegAddress): Promise<Scope> {
    const definition = await this.definition();
    const shared = { github: githubOf(definition, this.#run, tree.run.rerunBy), vars: definition.vars };
    const node = tree.node(address.node);
    if (!node.parent) {
      const contexts = { ...shared, inputs: definition.inputs };
      return { workflow: await this.workflow(definition.file), contexts, callers: [], namePrefix: '' };
    }
    const plan = await this.plan(node);
    const { file, key, needs, inputs, callers, callee = '' } = plan;
    const { name, matrix, strategy, passes = {} } = legOf(plan, address.leg);
    return {
      workflow: await this.workflow(callee),
      contexts: { ...shared, inputs: passes },
      callers: [...callers, { file, key, needs, inputs, matrix, strategy }],
      namePrefix: `${name} / `,
    };
  }

  /** Nodes that have ended, as the `needs` and `jobs` contexts show them. */
  async results(
    tree: Tree,
    nodes: Node[],
    batch: Batch,
  ): Promise<Record<string, { result: string; outputs: Strings }>> {
    const entries = await pMap(
      nodes,
      async (node) => [
        ownKey(node),
        { result: resultOf(node.legs), outputs: await this.#outputsOf(tree, node, batch) },
      ],
      FAN_OUT,
    );
    return Object.fromEntries(entries);
  }

  async #outputsOf(tree: Tree, node: Node, batch: Batch): Promise<Strings> {
    if (!node.hasOutputs) return {};
    const key = `${node.number}-${node.plan}`;
    const outputs =
      this.#outputs.get(key) ??
      merged(await (node.call ? this.#ofCalls(tree, node, batch) : this.#ofJobs(tree, node, batch)));
    this.#outputs.set(key, outputs);
    return outputs;
  }

  async #ofJobs(tree: Tree, node: Node, batch: Batch): Promise<Strings[]> {
    const jobs = await readJobs(
      this.#cell,
      this.#tenant,
      addressesOf(node).map((address) => tree.jobId(address)),
    );
    const ended = [...jobs.values()]
      .filter((job) => job.state === 'completed')
      .sort((a, b) => a.endedAt - b.endedAt || a.id.localeCompare(b.id));
    return pMap(
      ended,
      async (job) => {
        const { outputs } = await getReport(this.#cell, job);
        batch.keep(JSON.stringify(outputs).length);
        return outputs;
      },
      FAN_OUT,
    );
  }

  #ofCalls(tree: Tree, node: Node, batch: Batch): Promise<Strings[]> {
    const opened = addressesOf(node).filter((address) => tree.children(address).length > 0);
    return pMap(
      opened,
      async (address) => {
        const { workflow, contexts } = await this.scope(tree, address);
        const jobs = await this.results(tree, tree.children(address), batch);
        return callOutputs(workflow, { ...contexts, jobs }, batch);
      },
      { concurrency: 4 },
    );
  }
}

export function ownKey(node: Node): string {
  return node.key.slice(node.key.lastIndexOf('/') + 1);
}

/** As on GitHub, the last of a matrix to set an output wins, and an empty value sets nothing. */
function merged(all: Strings[]): Strings {
  return Object.fromEntries(
    all.flatMap((outputs) => Object.entries(outputs)).filter(([, value]) => value !== ''),
  );
}
