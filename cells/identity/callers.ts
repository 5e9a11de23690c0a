/** Who a request comes from, as the code behind a route knows it. */
import { ApiError } from '../../protocol/core/errors.ts';

export type MemberRole = 'read' | 'write' | 'tenant-admin';

export interface Actor {
  /** Who the audit log says it was: `admin`, a token's id, or `job:` and a job's id. */
  actor: string;
}

export interface AnyAdmin extends Actor {
  /** Absent for the platform admin. */
  tenant?: string;
  expiresAt?: number;
}

export interface Member extends Actor {
  tenant: string;
  role: MemberRole;
  /** A job acts on its own repository alone. */
  repository?: string;
}

/** The tenant that an admin's request is about. To a tenant's admin, no other exists. */
export function tenantFor({ tenant: own }: AnyAdmin, named: string | undefined): string | undefined {
  if (own !== undefined && named !== undefined && named !== own) {
    throw new ApiError('not-found', `there is no tenant "${named}"`);
  }
  return own ?? named;
}
