/** A tenant's hooks, all in one item. What they subscribe to is copied to the tenant's own, which every run reads anyway. */

import * as z from 'zod';
import { HookEvent } from '../../protocol/ci/announcements.ts';
import { HookView, MAX_HOOKS, MAX_HOOKS_IN_ALL, type NewHook } from '../../protocol/ci/hooks.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { Instant } from '../../protocol/core/names.ts';
import type { Cell } from '../platform/cell.ts';
import { open, Sealed, seal } from '../platform/crypto/keyring.ts';
import { refuseBarred } from '../platform/network/addresses.ts';
import { derivedId, randomId } from '../platform/runtime/ids.ts';
import { soleKey } from '../platform/store/item.ts';
import type { Kind } from '../platform/store/kind.ts';
import type { RepositoryRecord } from '../repositories/hosted/catalog.ts';
import type { RepositoryKey } from '../repositories/hosted/keys.ts';
import { HOSTED_FIELDS, refOf, scopeIn } from '../repositories/scope.ts';
import { editTenant } from '../tenancy/tenants.ts';

const Hook = HookView.extend({ ...HOSTED_FIELDS, secret: Sealed });
export type Hook = z.infer<typeof Hook>;

const Hooks = z.object({
  hooks: z.array(Hook),
  version: z.int(),
  /** The tenant's item may not show this version yet. */
  publishBy: Instant.optional(),
});

export const HOOKS = {
  name: 'hooks',
  owner: 'tenant',
  move: { pass: 'settings', as: 'copy' },
  sealed: ({ hooks }) => hooks.map(({ secret }) => secret),
  schema: Hooks,
  dueAt: ({ publishBy }) => publishBy,
} satisfies Kind<z.infer<typeof Hooks>>;

const hooksKey = (tenant: string) => soleKey(HOOKS.name, tenant);
const contextOf = (tenant: string, hook: string) => `hook ${tenant} ${hook}`;

export async function readHooks(cell: Cell, tenant: string): Promise<Hook[]> {
  return (await cell.table.get(HOOKS, hooksKey(tenant)))?.hooks ?? [];
}

export function noHook(id: string): ApiError {
  return new ApiError('not-found', `there is no hook ${id}`);
}

export async function getHook(cell: Cell, tenant: string, id: string): Promise<Hook> {
  const hook = (await readHooks(cell, tenant)).find((hook) => hook.id === id);
  if (!hook) throw noHook(id);
  return hook;
}

export function secretOf(cell: Cell, tenant: string, { id, secret }: Hook): Promise<string> {
  return open(cell.keyring, secret, contextOf(tenant, id));
}

type Subscription = Pick<Hook, 'events' | 'repository' | 'scope'>;

/** A hook of the whole tenant has none. */
function scopeOfHook({ repository, scope }: Subscription): string | undefined {
  return repository && scopeIn({ repository, scope });
}

export function wants(hook: Subscription, event: HookEvent, scope: string): boolean {
  return hook.events.includes(event) && (scopeOfHook(hook) ?? scope) === scope;
}

export async function addHook(
  cell: Cell,
  tenant: string,
  order: NewHook,
  hosted?: RepositoryRecord,
): Promise<{ hook: HookView; secret: string }> {
  const { url, requestId = randomId(cell.random, 20), secret = randomId(cell.random, 40) } = order;
  refuseBarred(url, cell.settings.hooks.allow);
  const { repository, ...where } = hosted ? refOf(hosted) : { repository: order.repository };
  const scope = repository && scopeIn({ repository, ...where });
  // With the scope, so that one repository's admin cannot replace another's hook.
  const id = derivedId(12, tenant, url, requestId, scope ?? '');
  const view = { id, url, events: eventsOf([order]), repository, createdAt: cell.clock.now() };
  const hook = { ...view, ...where, secret: await seal(cell.keyring, secret, contextOf(tenant, id)) };
  await editHooks(cell, tenant, (hooks) => {
    const others = hooks.filter((other) => other.id !== id);
    refuseBeside(others, hook);
    return [...others, hook];
  });
  // Until then, a function that remembers the tenant could start a run that this hook never hears of.
  await cell.clock.sleep(cell.settings.cacheMs);
  return { hook: view, secret };
}

function refuseBeside(others: Hook[], hook: Hook): void {
  const scope = scopeOfHook(hook);
  const refuse = (why: string) => new ApiError('conflict', why);
  if (others.filter((other) => scopeOfHook(other) === scope).length >= MAX_HOOKS)
    throw refuse(`${scope ? 'a repository' : 'a tenant'} may have ${MAX_HOOKS} hooks of its own`);
  if (others.length >= MAX_HOOKS_IN_ALL)
    throw refuse(`a tenant and its repositories may have ${MAX_HOOKS_IN_ALL} hooks in all`);
  for (const other of others.filter(({ url }) => url === hook.url)) {
    const twice = hook.events.find((event) =>
      scope ? wants(other, event, scope) : other.events.includes(event),
    );
    // A repository's admin may not see the tenant's hooks.
    const name = scope && !other.repository ? 'a hook of the whole tenant' : `hook ${other.id}`;
    if (twice) throw refuse(`${name} already sends ${twice} to that URL`);
  }
}

/** For a hosted repository that has been removed. */
export async function removeHooksOf(cell: Cell, { tenant, id }: RepositoryKey): Promise<void> {
  const isKept = ({ hostedId }: Hook) => hostedId !== id;
  if (!(await readHooks(cell, tenant)).every(isKept))
    await editHooks(cell, tenant, (hooks) => hooks.filter(isKept));
}

/** Its pending deliveries are dropped as they come up, and its log expires unread. */
export async function removeHook(cell: Cell, tenant: string, id: string): Promise<void> {
  await getHook(cell, tenant, id);
  await editHooks(cell, tenant, (hooks) => hooks.filter((hook) => hook.id !== id));
}

async function editHooks(cell: Cell, tenant: string, edit: (hooks: Hook[]) => Hook[]): Promise<void> {
  await cell.table.change(HOOKS, hooksKey(tenant), (stored) => ({
    hooks: edit(stored?.hooks ?? []),
    version: (stored?.version ?? 0) + 1,
    publishBy: cell.clock.now() + cell.settings.followUpMs,
  }));
  await publishHooks(cell, tenant);
}

export async function publishHooks(cell: Cell, name: string): Promise<void> {
  const stored = await cell.table.read(HOOKS, hooksKey(name));
  if (stored?.value.publishBy === undefined) return;
  const { hooks, version } = stored.value;
  await editTenant(cell, name, (tenant) =>
    (tenant.subscriptions?.version ?? 0) < version
      ? { ...tenant, subscriptions: { events: eventsOf(hooks), version } }
      : tenant,
  );
  await cell.table.replace(HOOKS, hooksKey(name), { hooks, version }, stored.revision);
}

function eventsOf(hooks: Pick<Hook, 'events'>[]): HookEvent[] {
  return HookEvent.options.filter((event) => hooks.some(({ events }) => events.includes(event)));
}
