/** What a check is given, and what it says. */
import { sum } from '../protocol/core/numbers.ts';
import type { PlannedStack } from './assembly.ts';
import type { Aws } from './aws.ts';
import { resourcesOf, type Template } from './template.ts';

export interface TargetStack extends PlannedStack {
  /** Nothing if the stack does not exist. It is read once. */
  status(): Promise<string | undefined>;
  /** What of it the account holds already. It is read once. */
  deployed(): Promise<Template>;
}

/** The stacks of one account and Region. For a check of what is global, those of one account. */
export interface Target {
  account: string;
  region: string;
  aws: Aws;
  stacks: TargetStack[];
}

export type Verdict =
  | { result: 'ok'; message: string }
  /** After a `failure` the deployment would fail. `unknown` is for a check that could not be made. */
  | { result: 'warning' | 'failure' | 'unknown'; message: string; advice: string };

/** It has nothing to say of what the stacks do not use. */
export type Check = (target: Target) => Promise<Verdict[]>;

export const ok = (message: string): Verdict => ({ result: 'ok', message });
export const warning = (message: string, advice: string): Verdict => ({ result: 'warning', message, advice });
export const failure = (message: string, advice: string): Verdict => ({ result: 'failure', message, advice });

export function planned({ stacks }: Target, type: string): Record<string, unknown>[] {
  return stacks.flatMap(({ template }) => resourcesOf(template, type));
}

/** How much more the deployment takes. A stack frees nothing until it has deployed, so one that shrinks counts as 0. */
export async function growth({ stacks }: Target, measure: (template: Template) => number): Promise<number> {
  const each = stacks.map(async (stack) => measure(stack.template) - measure(await stack.deployed()));
  return sum(await Promise.all(each), (more) => Math.max(0, more));
}

export function added(target: Target, type: string): Promise<number> {
  return growth(target, (template) => resourcesOf(template, type).length);
}
