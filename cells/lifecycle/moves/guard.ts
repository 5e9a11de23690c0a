/** Which of a moving tenant's requests this cell answers, and where it sends the others. */

import { changeTenant, removeTenant, suspendTenant } from '../../../protocol/admin/tenancy.ts';
import { createSnapshot, submitEvent } from '../../../protocol/ci/events.ts';
import { handOverDelivery, revokeInstallation } from '../../../protocol/ci/github.ts';
import { listRuns, rerun } from '../../../protocol/ci/runs.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import type { Route } from '../../../protocol/core/route.ts';
import { idOf, ownerOf } from '../../../protocol/core/tokens.ts';
import { readCredential } from '../../ci/jobs/credentials.ts';
import { readPool } from '../../ci/scheduler/pools.ts';
import { detailsOf, tenantNamed } from '../../platform/audit/entries.ts';
import type { Cell } from '../../platform/cell.ts';
import { movedTo, readForward } from '../../tenancy/forwards.ts';
import { moveOf } from '../../tenancy/move-state.ts';
import { readTenant, type Tenant } from '../../tenancy/tenants.ts';
import { currentTenant } from '../../tenancy/whereabouts.ts';

/** A run, a job or an event is in the cell where it began, until the move is over. */
function namesOne({ path }: Route): boolean {
  return /:(run|job|event)\b/.test(path);
}

/** What is not known to be something else changes a setting, so that a new route is safe by default. */
function changesSettings(route: Route): boolean {
  const isWork =
    namesOne(route) || route.access === 'runner' || route === submitEvent || route === createSnapshot;
  return route.method !== 'GET' && !isWork;
}

function switching(tenant: string): ApiError {
  return new ApiError(
    'unavailable',
    `tenant "${tenant}" is switching to another cell. Try again in a few seconds.`,
  );
}

function importing(tenant: string): ApiError {
  return new ApiError(
    'conflict',
    `the import of tenant "${tenant}" has not ended. If it was interrupted, repeat "waggle tenant import"`,
  );
}

function isNotFound(error: unknown): error is ApiError {
  return error instanceof ApiError && error.code === 'not-found';
}

/** What is left to check about a request that this cell serves. */
export interface Admission {
  /** After a success. Throws if the write may not be acknowledged. */
  confirm?(): Promise<void>;
  /** After a failure. Throws the way to another cell, if that one may have the answer. */
  redirect?(error: unknown): Promise<void>;
}

/** For the tokens of a tenant's people and runners. Those of a job work where the job runs, whatever happens. */
export async function admitTenantRequest(cell: Cell, token: string, route: Route): Promise<Admission> {
  const owner =
    idOf(token) && route.access !== 'anyone' && route.access !== 'admin' ? ownerOf(token) : undefined;
  if (route === rerun) await refuseJobsRerun(cell, token);
  return owner && 'tenant' in owner ? admitForTenant(cell, owner.tenant, route) : {};
}

/** Also for a request that names its tenant and has no token yet, as a sign-in does. */
export async function admitForTenant(cell: Cell, name: string, route: Route): Promise<Admission> {
  const writes = changesSettings(route);
  const tenant = await (writes ? readTenant : currentTenant)(cell, name);
  const { departure, arrival } = tenant ?? {};

  const forward = tenant ? departure?.phase === 'gone' && departure.url : await readForward(cell, name);
  if (forward) throw movedTo(name, forward);
  if (arrival?.imported) throw importing(name);
  // It lives there until the switch, and for good if the move is undone.
  if (arrival?.phase === 'expected') throw movedTo(name, arrival.url);
  if (writes && departure?.phase === 'frozen') throw switching(name);
  if (departure?.phase === 'left') {
    // `listing.ts` sends on the listings that are not for the earlier runs.
    if (!namesOne(route) && route.access !== 'runner' && route !== listRuns)
      throw movedTo(name, departure.url);
    if (route === rerun) throw rerunRefusal(name, departure.url);
  }
  if (writes) return unlessFrozenMeanwhile(cell, name);

  return {
    async redirect(error) {
      if (!isNotFound(error) || !namesOne(route)) return;
      if (arrival) throw new ApiError('elsewhere', error.message, { url: arrival.url });
      const latest = (await readTenant(cell, name))?.departure;
      if (latest && latest.phase !== 'frozen') throw movedTo(name, latest.url);
    },
  };
}

/** The move may not see a run that begins here now, and would leave its logs behind. */
async function refuseJobsRerun(cell: Cell, token: string): Promise<void> {
  const tenant = (readCredential('actions', token) ?? readCredential('job', token))?.tenant;
  const departure = tenant && (await currentTenant(cell, tenant))?.departure;
  if (tenant && departure && departure.phase !== 'frozen') throw rerunRefusal(tenant, departure.url);
}

function rerunRefusal(tenant: string, url: string): ApiError {
  return new ApiError(
    'conflict',
    `tenant "${tenant}" is moving to ${url}. Its earlier runs can be re-run there once the move is over`,
  );
}

/** A write that is acknowledged was done before the freeze, and so before the copy. No clock is trusted with this. */
function unlessFrozenMeanwhile(cell: Cell, tenant: string): Admission {
  return {
    async confirm() {
      if ((await readTenant(cell, tenant))?.departure) throw switching(tenant);
    },
  };
}

/** For the platform admin's writes. That token is this cell's alone, so it is sent nowhere. */
export async function admitAdminRequest(cell: Cell, route: Route, input: object): Promise<Admission> {
  const name =
    route.method === 'GET' || route.path.startsWith('/v1/moves/') || route === handOverDelivery
      ? undefined
      : await subjectOf(cell, route, input);
  if (name === undefined) return {};
  const tenant = await readTenant(cell, name);
  if (!tenant || !moveOf(tenant)) return unlessFrozenMeanwhile(cell, name);
  const refusal = refusalDuringMove(tenant, route, input);
  if (refusal) throw refusal;
  return {};
}

async function subjectOf(cell: Cell, route: Route, input: object): Promise<string | undefined> {
  const details = detailsOf(input);
  const named = details.grant instanceof Object ? details.grant : details;
  const pool = 'pool' in named && typeof named.pool === 'string' ? named.pool : undefined;
  return tenantNamed(route, details) ?? (pool && (await readPool(cell, pool))?.tenant);
}

function refusalDuringMove(
  { name, departure, arrival }: Tenant,
  route: Route,
  input: object,
): ApiError | undefined {
  if (arrival?.imported) return route === removeTenant ? undefined : importing(name);
  if (departure?.phase === 'frozen' || arrival?.phase === 'expected') return switching(name);
  if (route === revokeInstallation) return undefined;
  // The router sends these to both cells. The cap is shared between them, and stays as it is.
  const inBoth = route === suspendTenant || (route === changeTenant && !('cap' in input));
  if (inBoth && departure?.phase !== 'gone') return undefined;
  if (departure) {
    return new ApiError(
      'conflict',
      `tenant "${name}" has moved to ${departure.url}, and its data here has yet to be deleted`,
    );
  }
  return route.path.startsWith('/v1/tenants/')
    ? new ApiError(
        'conflict',
        `tenant "${name}" is moving. Until that has ended, it keeps its cap and cannot be removed`,
      )
    : undefined;
}
