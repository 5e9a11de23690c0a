/** Turns a bearer token into a caller. Tenant, pool and repository come from here, never from a request. */
import { ApiError } from '../../protocol/errors.ts';
import type { Access, Route } from '../../protocol/route.ts';
import type { Cell } from '../cell.ts';
import { type JobCredential, readCredential } from '../jobs/credentials.ts';
import { identifyJob, type JobIdentity } from '../jobs/identity.ts';
import { grantOf } from './tokens.ts';

const RANK = { read: 1, write: 2, 'tenant-admin': 3 } as const;
type MemberRole = keyof typeof RANK;

export interface Member {
  tenant: string;
  role: MemberRole;
  /** A job acts on its own repository alone. */
  repository?: string;
}

export interface Runner {
  pool: string;
  token: string;
}

export interface JobCaller extends JobIdentity {
  /** For a write that checks the lease once more. */
  credential: JobCredential;
}

export interface Callers extends Record<MemberRole, Member> {
  anyone: undefined;
  admin: undefined;
  runner: Runner;
  /** Not yet checked: it is compared with the job in the same read that acts on it. */
  lease: JobCredential;
  job: JobCaller;
}

type Authorizer<Caller> = (cell: Cell, token: string, route: Route) => Promise<Caller>;

const AUTHORIZERS: { [A in Access]: Authorizer<Callers[A]> } = {
  anyone: async () => undefined,
  admin: async (cell, token) => {
    const { role } = await knownGrant(cell, token);
    if (role !== 'admin') throw wrongRole('admin', role);
    return undefined;
  },
  runner: async (cell, token) => {
    const grant = await knownGrant(cell, token);
    if (grant.role !== 'runner') throw wrongRole('runner', grant.role);
    return { pool: grant.pool, token };
  },
  lease: async (_cell, token) => readCredential('lease', token) ?? refuseUnknown(token),
  job: async (cell, token) => {
    const credential = readCredential('job', token) ?? refuseUnknown(token);
    return { ...(await identifyJob(cell, credential)), credential };
  },
  read: member('read'),
  write: member('write'),
  'tenant-admin': member('tenant-admin'),
};

export function authorize<A extends Access>(cell: Cell, token: string, route: Route<A>): Promise<Callers[A]> {
  return AUTHORIZERS[route.access](cell, token, route);
}

function member(needed: MemberRole): Authorizer<Member> {
  return async (cell, token, route) => {
    const credential = readCredential('actions', token) ?? readCredential('job', token);
    if (credential) return jobAsMember(await identifyJob(cell, credential), needed, route);
    const grant = await knownGrant(cell, token);
    if (!('tenant' in grant) || RANK[grant.role] < RANK[needed]) throw wrongRole(needed, grant.role);
    return grant;
  };
}

function jobAsMember(job: JobIdentity, needed: MemberRole, { jobPermission }: Route): Member {
  if (!jobPermission) throw wrongRole(needed, 'job');
  const held = job.plan.permissions[jobPermission] ?? 'none';
  if (held === 'none' || RANK[held] < RANK[needed]) {
    throw new ApiError(
      'forbidden',
      `the job needs "${jobPermission}: ${needed}" under "permissions" for this`,
    );
  }
  return { tenant: job.tenant, role: held, repository: job.definition.repository };
}

async function knownGrant(cell: Cell, token: string) {
  return (await grantOf(cell, token)) ?? refuseUnknown(token);
}

function refuseUnknown(token: string): never {
  throw new ApiError(
    'unauthenticated',
    token ? 'this cell does not know that token' : 'send a token, as "Authorization: Bearer TOKEN"',
  );
}

function wrongRole(needed: string, held: string): ApiError {
  return new ApiError('forbidden', `this needs a token with the role ${needed}, not ${held}`);
}
