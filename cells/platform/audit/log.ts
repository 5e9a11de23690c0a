/**
 * The audit log. It is in S3, so that an operator's actions on a sick table are recorded too. A record is
 * written before its action, which does not happen without it, and again with the outcome. The cell's log
 * has every record and outlives tenants. A tenant's own log is moved and removed with it.
 */

import pMap from 'p-map';
import { removeTenant } from '../../../protocol/admin/tenancy.ts';
import { type AuditPage, AuditRecord } from '../../../protocol/ci/records.ts';
import { ApiError, strayCursor } from '../../../protocol/core/errors.ts';
import type { JsonObject } from '../../../protocol/core/names.ts';
import type { Route } from '../../../protocol/core/route.ts';
import type { Cell } from '../cell.ts';
import { FAN_OUT } from '../runtime/batches.ts';
import type { Random } from '../runtime/host.ts';
import { randomId } from '../runtime/ids.ts';
import type { Prefix } from '../store/kind.ts';
import { pathOf } from '../store/ownership.ts';
import { detailsOf, isAudited, madeBy, tenantNamed } from './entries.ts';

/** S3 lists in ascending order only, so names count down to this. */
const END_OF_TIME = 10 ** 14 - 1;
const NAME = /^\d{14}-[0-9a-z]{8}$/;

export const AUDIT: Prefix = {
  bucket: 'runs',
  name: 'audit/',
  owner: 'tenant',
  move: 'blobs',
  sealed: 'nothing',
  expires: true,
};
export const CELL_AUDIT: Prefix = { ...AUDIT, owner: 'cell', move: 'never' };

function prefixOf(tenant: string | undefined): string {
  return tenant === undefined ? CELL_AUDIT.name : pathOf(AUDIT, tenant);
}

type Caller = object & {
  actor?: string;
  tenant?: string;
  user?: { id: string };
  tokenId?: string;
  tokenName?: string;
};

export interface Request {
  route: Route;
  /** A runner has no name, and calls no audited route. */
  caller: Caller | undefined;
  input: object;
}

/** A record that has been written, and waits for its action's outcome. */
export interface OpenRecord {
  done(reply: unknown): Promise<void>;
  failed(error: unknown): Promise<void>;
}

/** Nothing if the route is not audited. */
export async function beginAudit(
  cell: Cell,
  { route, caller, input }: Request,
): Promise<OpenRecord | undefined> {
  if (!isAudited(route)) return undefined;
  if (!caller?.actor) throw new Error(`${route.path} is audited, but its caller has no name`);
  const record = recordOf({ route, input }, { actor: caller.actor, tenant: caller.tenant }, cell.clock.now());
  return begin(cell, caller, record, route === removeTenant);
}

/** For what a member does through the git service, where the API's routes do not say what is audited. */
export function beginAction(
  cell: Cell,
  caller: Caller & { actor: string; tenant: string },
  action: string,
  details: JsonObject,
): Promise<OpenRecord> {
  const { actor, tenant } = caller;
  return begin(cell, caller, { at: cell.clock.now(), actor, tenant, action, details, outcome: 'unknown' });
}

function begin(cell: Cell, caller: Caller, about: AuditRecord, endsTenant = false): Promise<OpenRecord> {
  const own = caller.tenant;
  const person = caller.user && { id: caller.user.id, token: caller.tokenId };
  const record = { ...about, person, tokenName: caller.tokenName };
  const name = nameFor(record, cell.random);
  const keysWith = (tenant?: string) =>
    [...new Set([prefixOf(undefined), prefixOf(tenant)])].map((prefix) => prefix + name);
  const open = () => Promise.all(keysWith(own).map((key) => cell.buckets.runs.create(key, record)));
  const close = (closed: AuditRecord) => {
    // The platform admin's action joins a tenant's log only once the tenant is known to be there.
    const tenant = closed.outcome === 'done' && !endsTenant ? record.tenant : own;
    return Promise.all(keysWith(tenant).map((key) => cell.buckets.runs.put(key, closed)));
  };
  return openRecord(record, { open, close, log: cell.log });
}

export function recordOf(
  { route, input }: Omit<Request, 'caller'>,
  { actor, tenant }: Pick<AuditRecord, 'actor' | 'tenant'>,
  at: number,
): AuditRecord {
  const details = detailsOf(input);
  const action = `${route.method} ${route.path}`;
  return { at, actor, tenant: tenant ?? tenantNamed(route, details), action, details, outcome: 'unknown' };
}

export function nameFor({ at }: AuditRecord, random: Random): string {
  return `${END_OF_TIME - Math.round(at)}-${randomId(random, 8)}`;
}

export function checkCursor(after: string | undefined): void {
  if (after === undefined || NAME.test(after)) return;
  throw strayCursor();
}

/** A cell's log, or the router's. */
interface AuditLog extends Pick<Cell, 'log'> {
  open(record: AuditRecord): Promise<unknown>;
  close(record: AuditRecord): Promise<unknown>;
}

export async function openRecord(record: AuditRecord, { open, close, log }: AuditLog): Promise<OpenRecord> {
  const conclude = async (closed: AuditRecord): Promise<void> => {
    await close(closed).catch((error: unknown) =>
      log.warn('outcome not recorded', { record: closed, error }),
    );
  };
  await open(record);
  return {
    done: (reply) =>
      conclude({ ...record, details: { ...madeBy(reply), ...record.details }, outcome: 'done' }),
    async failed(error) {
      if (error instanceof ApiError && !error.retryable) await conclude({ ...record, outcome: 'refused' });
    },
  };
}

/** For an action that is no request of the API, such as a button on GitHub. */
export async function audited<T>(cell: Cell, request: Request, act: () => Promise<T>): Promise<T> {
  return recorded(await beginAudit(cell, request), act);
}

export async function recorded<T>(record: OpenRecord | undefined, act: () => Promise<T>): Promise<T> {
  try {
    const reply = await act();
    await record?.done(reply);
    return reply;
  } catch (error) {
    await record?.failed(error);
    throw error;
  }
}

/** Without a tenant, the cell's log. */
export async function readAudit(
  cell: Cell,
  tenant: string | undefined,
  { limit, after }: { limit: number; after?: string },
): Promise<AuditPage> {
  checkCursor(after);
  const [prefix, { runs }] = [prefixOf(tenant), cell.buckets];
  const { keys, more } = await runs.firstKeys(prefix, limit, after && prefix + after);
  const read = async (key: string) => {
    const record = await runs.find(key, AuditRecord);
    return record ? [{ id: key.slice(prefix.length), ...record }] : [];
  };
  return {
    records: (await pMap(keys, read, FAN_OUT)).flat(),
    next: more ? keys.at(-1)?.slice(prefix.length) : undefined,
  };
}
