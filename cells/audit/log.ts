/**
 * The audit log. It is in S3, so that an operator's actions on a sick table are recorded too. A record is
 * written before its action, which does not happen without it, and again with the outcome. The cell's log
 * has every record and outlives tenants. A tenant's own log is moved and removed with it.
 */
import pMap from 'p-map';
import { ApiError } from '../../protocol/errors.ts';
import { AuditRecord } from '../../protocol/records.ts';
import type { Access, Route } from '../../protocol/route.ts';
import { removeTenant } from '../../protocol/tenancy.ts';
import type { Cell } from '../cell.ts';
import { randomId } from '../ids.ts';
import { FAN_OUT } from '../store/batches.ts';
import type { Callers } from '../tenants/authorize.ts';
import { detailsOf, isAudited, madeBy, tenantNamed } from './entries.ts';

/** S3 lists in ascending order only, so names count down to this. */
const END_OF_TIME = 10 ** 14 - 1;
const NAME = /^\d{14}-[0-9a-z]{8}$/;

function prefixOf(tenant: string | undefined): string {
  return tenant === undefined ? 'audit/' : `tenants/${tenant}/audit/`;
}

export interface Request {
  route: Route;
  caller: Callers[Access];
  input: object;
}

export async function audited<T>(
  cell: Cell,
  { route, caller, input }: Request,
  act: () => Promise<T>,
): Promise<T> {
  if (!isAudited(route)) return act();
  if (!caller || !('actor' in caller))
    throw new Error(`${route.path} is audited, but its caller has no name`);

  const own = 'tenant' in caller ? caller.tenant : undefined;
  const details = detailsOf(input);
  const record: AuditRecord = {
    at: cell.clock.now(),
    actor: caller.actor,
    tenant: own ?? tenantNamed(route, details),
    action: `${route.method} ${route.path}`,
    details,
    outcome: 'unknown',
  };
  const name = `${END_OF_TIME - Math.round(record.at)}-${randomId(cell.random, 8)}`;
  const keysWith = (tenant?: string) =>
    [...new Set([prefixOf(undefined), prefixOf(tenant)])].map((prefix) => prefix + name);
  const close = (closed: AuditRecord, tenant?: string) =>
    Promise.all(keysWith(tenant).map((key) => cell.buckets.runs.put(key, closed))).catch((error: unknown) =>
      cell.log.warn('outcome not recorded', { record: name, error }),
    );

  await Promise.all(keysWith(own).map((key) => cell.buckets.runs.create(key, record)));
  try {
    const reply = await act();
    // The platform admin's action joins a tenant's log only now that the tenant is known to be there.
    const tenant = route === removeTenant ? undefined : record.tenant;
    await close({ ...record, details: { ...madeBy(reply), ...details }, outcome: 'done' }, tenant);
    return reply;
  } catch (error) {
    if (error instanceof ApiError && !error.retryable) await close({ ...record, outcome: 'refused' }, own);
    throw error;
  }
}

/** Without a tenant, the cell's log. */
export async function readAudit(
  cell: Cell,
  tenant: string | undefined,
  { limit, after }: { limit: number; after?: string },
): Promise<{ records: AuditRecord[]; next?: string }> {
  if (after !== undefined && !NAME.test(after)) {
    throw new ApiError('invalid', '"after" must be the "next" of an earlier page');
  }
  const [prefix, { runs }] = [prefixOf(tenant), cell.buckets];
  const { keys, more } = await runs.firstKeys(prefix, limit, after && prefix + after);
  const records = await pMap(keys, (key) => runs.find(key, AuditRecord), FAN_OUT);
  return {
    records: records.filter((record) => record !== undefined),
    next: more ? keys.at(-1)?.slice(prefix.length) : undefined,
  };
}
