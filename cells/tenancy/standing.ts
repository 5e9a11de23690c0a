/** What a tenant's standing lets it do, and how that changes. Pure. */

import type { Standing, TenantView } from '../../protocol/admin/tenancy.ts';
import { ApiError } from '../../protocol/core/errors.ts';

export function isActive(tenant: TenantView | undefined): boolean {
  return tenant?.standing.state === 'active';
}

export function isGone(tenant: TenantView | undefined): boolean {
  return !tenant || tenant.standing.state === 'removing';
}

/** Why none of the tenant's jobs may start, if none may. */
export function whyHeld({ name, standing }: TenantView): string | undefined {
  switch (standing.state) {
    case 'active':
      return undefined;
    case 'suspended':
      return `tenant "${name}" is suspended${standing.reason ? ` (${standing.reason})` : ''}`;
    case 'removing':
      return `tenant "${name}" is being removed`;
  }
}

export function refuseNewWork(tenant: TenantView): void {
  const why = whyHeld(tenant);
  if (why) throw new ApiError('forbidden', `${why}: it starts nothing until a platform admin resumes it`);
}

export function refuseRemoved({ name, standing }: TenantView): void {
  if (standing.state !== 'removing') return;
  throw new ApiError('conflict', `tenant "${name}" is being removed. Its name is free once its data is gone`);
}

/** A repeat keeps the first one's time, and its reason unless it gives another. */
export function suspended(standing: Standing, reason: string | undefined, now: number): Standing {
  if (standing.state !== 'suspended') return { state: 'suspended', since: now, reason };
  return { ...standing, reason: reason ?? standing.reason };
}
