/** What was decided about one job of a workflow when its needs had ended. A blob, named for its content. */
import * as z from 'zod';
import { Permissions } from '../../../protocol/ci/runner.ts';
import { JsonObject } from '../../../protocol/core/names.ts';
import { immutable } from '../../platform/cached.ts';
import type { Cell } from '../../platform/cell.ts';
import { Corrupt } from '../../platform/store/errors.ts';
import { runPrefix } from './definition.ts';

export const PlannedLeg = z.object({
  name: z.string(),
  matrix: JsonObject.nullable(),
  strategy: JsonObject,
  labels: z.array(z.string()),
  timeoutMinutes: z.number(),
  environment: z.string().optional(),
  /** Of a call: the callee's `inputs`. */
  passes: JsonObject.optional(),
});
export type PlannedLeg = z.infer<typeof PlannedLeg>;

const site = { file: z.string(), key: z.string(), needs: JsonObject, inputs: JsonObject };
const SecretNames = z.union([z.array(z.string()), z.literal('all')]);

export const Caller = z.object({ ...site, matrix: JsonObject.nullable(), strategy: JsonObject });
export type Caller = z.infer<typeof Caller>;

export const Plan = z.object({
  ...site,
  /** Outermost first. */
  callers: z.array(Caller),
  /** Of a call: the file that it calls. */
  callee: z.string().optional(),
  /** It, or something around it, holds a concurrency group. */
  exclusive: z.boolean(),
  permissions: Permissions,
  secrets: z.object({ outer: SecretNames, own: SecretNames }),
  legs: z.array(PlannedLeg),
});
export type Plan = z.infer<typeof Plan>;

const planKey = (tenant: string, run: string, id: string) => `${runPrefix(tenant, run)}/plans/${id}`;

export function putPlan(cell: Cell, tenant: string, run: string, id: string, plan: Plan): Promise<void> {
  return cell.buckets.runs.put(planKey(tenant, run, id), plan);
}

const storedPlan = immutable((cell, key: string) => cell.buckets.runs.get(key, Plan));

export function getPlan(cell: Cell, tenant: string, run: string, id: string): Promise<Plan> {
  return storedPlan(cell, planKey(tenant, run, id));
}

export function legOf(plan: Plan, index: number): PlannedLeg {
  const leg = plan.legs[index];
  if (!leg) throw new Corrupt(`job ${index} in the plan of "${plan.key}"`);
  return leg;
}
