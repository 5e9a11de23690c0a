/**
 * An attempt's two tokens: the runner's, for the lease, and the steps' own. The second is the hash of
 * the first, and the job stores the hash of the second. So a repeated claim gets the same tokens, the
 * table holds neither, and steps cannot act as their runner.
 */
import { ApiError } from '../../protocol/errors.ts';
import { JobId, TenantName } from '../../protocol/names.ts';
import { derivedId } from '../ids.ts';
import { isLeased, type Job, type LeasedJob } from './job.ts';

type TokenKind = 'lease' | 'job';

export interface JobCredential {
  tenant: string;
  id: string;
  epoch: number;
  /** To be compared with the attempt's. */
  claim: string;
}

const hash = (...secrets: string[]) => derivedId(32, ...secrets);

export function mintTokens(
  attempt: Omit<JobCredential, 'claim'>,
  runnerToken: string,
  claimId: string,
): { claim: string } & Record<TokenKind, string> {
  const { tenant, id, epoch } = attempt;
  const leaseSecret = hash(runnerToken, claimId, tenant, id, String(epoch));
  const jobSecret = hash(leaseSecret);
  const spell = (kind: TokenKind, secret: string) => ['wgl', kind, tenant, id, epoch, secret].join('_');
  return { claim: hash(jobSecret), lease: spell('lease', leaseSecret), job: spell('job', jobSecret) };
}

export function readCredential(kind: TokenKind, token: string): JobCredential | undefined {
  const [, tenant = '', id = '', epoch, secret = ''] =
    new RegExp(`^wgl_${kind}_([^_]+)_([^_]+)_(\\d{1,6})_([0-9a-z]{32})$`).exec(token) ?? [];
  if (!TenantName.safeParse(tenant).success || !JobId.safeParse(id).success) return undefined;
  return { tenant, id, epoch: Number(epoch), claim: hash(kind === 'lease' ? hash(secret) : secret) };
}

/** The job, if the credential was ever one of its attempts'. */
export function authentic(job: Job | undefined, { epoch, claim }: JobCredential): Job {
  if (job?.attempts.some((attempt) => attempt.epoch === epoch && attempt.claim === claim)) return job;
  throw new ApiError('unauthenticated', 'this cell does not know that token');
}

/** The fence: the job, if the credential's attempt still has it. */
export function fenced(stored: Job | undefined, credential: JobCredential): LeasedJob {
  const job = authentic(stored, credential);
  if (isLeased(job) && job.epoch === credential.epoch) return job;
  throw new ApiError('revoked', `this attempt's lease on job ${job.id} has ended`);
}
