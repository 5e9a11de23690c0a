/** Finds things in a run's tree, and reads results off it. Pure. */
import { type Conclusion, jobId, runId, splitRunId } from '../../../protocol/core/names.ts';
import { Corrupt } from '../../platform/store/errors.ts';
import { type Leg, type LegAddress, type Node, ROOT, type Run } from './run.ts';

export class Tree {
  readonly run: Run;
  readonly #nodes = new Map<number, Node>();
  readonly #children = new Map<string, Node[]>();

  constructor(run: Run) {
    this.run = run;
    for (const node of run.nodes) this.#index(node);
  }

  get root(): Leg {
    return this.leg(ROOT);
  }

  findNode(number: number): Node | undefined {
    return this.#nodes.get(number);
  }

  node(number: number): Node {
    const node = this.findNode(number);
    if (!node) throw new Corrupt(`node ${number} of run ${this.run.id}`);
    return node;
  }

  findLeg({ node, leg }: LegAddress): Leg | undefined {
    return this.findNode(node)?.legs[leg];
  }

  leg(address: LegAddress): Leg {
    const leg = this.findLeg(address);
    if (!leg) throw new Corrupt(`leg ${address.leg} of node ${address.node} of run ${this.run.id}`);
    return leg;
  }

  children({ node, leg }: LegAddress): Node[] {
    return this.#children.get(`${node}-${leg}`) ?? [];
  }

  add(node: Node): void {
    this.run.nodes.push(node);
    this.#index(node);
  }

  /** The call legs around a node, innermost first. */
  enclosing(node: Node): Leg[] {
    return node.parent ? [this.leg(node.parent), ...this.enclosing(this.node(node.parent.node))] : [];
  }

  /** All that a node needs, directly or not, nearest first. */
  ancestors(node: Node): Node[] {
    const numbers = new Set(node.needs);
    for (const number of numbers) for (const need of this.node(number).needs) numbers.add(need);
    return [...numbers].map((number) => this.node(number));
  }

  /** A leg that a re-run kept is still the earlier attempt's job. */
  jobId(address: LegAddress): string {
    const attempt = this.findLeg(address)?.attempt;
    const run = attempt ? runId(splitRunId(this.run.id).firstAttempt, attempt) : this.run.id;
    return jobId({ run, node: address.node, leg: address.leg });
  }

  #index(node: Node): void {
    this.#nodes.set(node.number, node);
    if (!node.parent) return;
    const siblings = this.children(node.parent);
    siblings.push(node);
    this.#children.set(`${node.parent.node}-${node.parent.leg}`, siblings);
  }
}

export function legCount({ nodes }: Run): number {
  return nodes.reduce((count, { legs }) => count + legs.length, 0);
}

export function addressesOf(node: Node): LegAddress[] {
  return node.legs.map((_, leg) => ({ node: node.number, leg }));
}

export function isDone(node: Node): boolean {
  return node.legs.length > 0 && node.legs.every(({ state }) => state === 'done');
}

export function hasFailed({ conclusion, tolerant }: Leg): boolean {
  return conclusion === 'failure' && !tolerant;
}

/** As `needs.<job>.result` gives it: a failure with `continue-on-error` counts as a success. */
export function resultOf(legs: Leg[]): Conclusion {
  if (legs.some(hasFailed)) return 'failure';
  if (legs.some(({ conclusion }) => conclusion === 'cancelled')) return 'cancelled';
  return legs.every(({ conclusion }) => conclusion === 'skipped') ? 'skipped' : 'success';
}

export function labelOf(node: Node): string {
  return `"${node.key}"`;
}
