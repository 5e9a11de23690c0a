import { ApiError } from '../../../protocol/core/errors.ts';
import { type JsonObject, splitJobId } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import { type Definition, getDefinition, githubOf } from '../runs/definition.ts';
import { getPlan, legOf, type Plan, type PlannedLeg } from '../runs/plan.ts';
import { fenced, type JobCredential } from './credentials.ts';
import type { Job } from './job.ts';
import { readJob } from './store.ts';

/** Everything that is fixed about a job. */
export interface JobIdentity {
  tenant: string;
  id: string;
  run: string;
  definition: Definition;
  github: JsonObject;
  plan: Plan;
  leg: PlannedLeg;
}

export async function identityOf(cell: Cell, job: Job): Promise<JobIdentity> {
  const { tenant, id } = job;
  const { run, leg } = splitJobId(id);
  const [definition, plan] = await Promise.all([
    getDefinition(cell, tenant, run),
    getPlan(cell, tenant, run, job.plan),
  ]);
  const github = githubOf(definition, run, job.rerunBy);
  return { tenant, id, run, definition, github, plan, leg: legOf(plan, leg) };
}

/** A job's token dies with its attempt. */
export async function identifyJob(cell: Cell, credential: JobCredential): Promise<JobIdentity> {
  const stored = await readJob(cell, credential);
  try {
    return await identityOf(cell, fenced(stored?.value, credential));
  } catch (error) {
    if (error instanceof ApiError && error.code === 'revoked') {
      throw new ApiError('unauthenticated', 'that token ended with the attempt that it was made for');
    }
    throw error;
  }
}

export interface JobCaller extends JobIdentity {
  /** For a write that checks the lease once more. */
  credential: JobCredential;
}
