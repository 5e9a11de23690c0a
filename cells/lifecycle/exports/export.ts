/**
 * A cell's side of an export. It changes nothing of the tenant and holds nothing up. What makes the copy whole is its
 * order: whatever points to something is read before that, so a run that has ended has its jobs, logs and artifacts.
 */
import pMap from 'p-map';
import * as z from 'zod';
import type { beginExport, Exporting, ExportPage } from '../../../protocol/admin/exports.ts';
import { type MovePage, Pass } from '../../../protocol/admin/moves.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import { DAY_MS } from '../../../protocol/core/time.ts';
import { keyPairOf } from '../../ci/oidc/keys.ts';
import type { Cell } from '../../platform/cell.ts';
import { open, Sealed, seal } from '../../platform/crypto/keyring.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { FORMAT } from '../../platform/store/format.ts';
import { type Attributes, keyOf } from '../../platform/store/item.ts';
import { isMoving } from '../../tenancy/move-state.ts';
import { refuseRemoved } from '../../tenancy/standing.ts';
import { existing, readTenant, type Tenant } from '../../tenancy/tenants.ts';
import { KINDS, kindOf, type ListedKind, PREFIXES, prefixOf } from '../kinds.ts';
import { offerTenant } from '../moves/departure.ts';
import { packItem } from '../moves/items.ts';
import { itemsOf, type PageRequest, packObjects, partFor } from '../moves/pages.ts';
import { nameOfPrefix } from './declarations.ts';
import { logsAfter } from './repositories.ts';

const Ticket = z.object({ publicKey: z.string(), startedAt: z.int(), lastMove: z.int().optional() });
type Ticket = z.infer<typeof Ticket>;

const TICKET_DAYS = 3;

const contextOf = (tenant: string) => `export#${tenant}`;
const isIn = (pass: Pass, { move }: ListedKind) => move !== 'never' && move.pass === pass;
const hasObjects = (pass: Pass) =>
  Object.values(PREFIXES).some((prefixes) => prefixes.some(({ move }) => move === pass));

/** A move's passes in reverse, but for the ref logs, which name their packs and so must come before them. */
function passesOfExport(): Pass[] {
  const declared = Pass.options.filter((pass) => hasObjects(pass) || KINDS.some((kind) => isIn(pass, kind)));
  return [...declared.filter((pass) => pass !== 'git-objects').reverse(), 'git-objects'];
}

export async function startExport(
  cell: Cell,
  name: string,
  publicKey: string,
): Promise<z.infer<typeof beginExport.reply>> {
  const tenant = await settledTenant(cell, name);
  // Made now if need be, so that every copy of the tenant signs with one key.
  await keyPairOf(cell, name);
  const ticket: Ticket = { publicKey, startedAt: Math.floor(cell.clock.now()), lastMove: tenant.lastMove };
  const { shared: _, ...offer } = await offerTenant(cell, tenant);
  return {
    tenant: { ...offer, format: FORMAT },
    ticket: JSON.stringify(await seal(cell.keyring, JSON.stringify(ticket), contextOf(name))),
    startedAt: ticket.startedAt,
    passes: passesOfExport(),
    waitMs: cell.settings.cacheMs,
  };
}

/** During a move, each cell has a part of it. */
async function settledTenant(cell: Cell, name: string): Promise<Tenant> {
  const tenant = existing(name, await readTenant(cell, name));
  refuseRemoved(tenant);
  if (!isMoving(tenant)) return tenant;
  throw new ApiError(
    'conflict',
    `tenant "${name}" is being moved or imported. Export it when that has ended`,
  );
}

export async function checkTicket(cell: Cell, { tenant, ticket }: Exporting): Promise<Ticket> {
  const { lastMove } = await settledTenant(cell, tenant);
  const opened = await open(cell.keyring, sealedIn(ticket), contextOf(tenant));
  const issued = Ticket.parse(JSON.parse(opened));
  if (issued.lastMove === lastMove && cell.clock.now() < issued.startedAt + TICKET_DAYS * DAY_MS)
    return issued;
  throw new ApiError(
    'conflict',
    `the export began before a move of tenant "${tenant}", or over ${TICKET_DAYS} days ago. Begin it again`,
  );
}

function sealedIn(ticket: string): Sealed {
  try {
    return Sealed.parse(JSON.parse(ticket));
  } catch {
    throw new ApiError('invalid', 'that is not the ticket of an export');
  }
}

export async function exportPage(
  cell: Cell,
  { pass, after, ...exporting }: Exporting & Pick<PageRequest, 'pass' | 'after'>,
): Promise<ExportPage> {
  const { publicKey, startedAt } = await checkTicket(cell, exporting);
  const { tenant } = exporting;
  const request = { tenant, move: startedAt, pass, after, publicKey };
  const { objects = [], items = [], leftOut = [], next } = await contentsOf(cell, request);
  const declarations = new Set([
    ...items.map((item) => kindOf(keyOf(item)).name),
    ...objects.map(({ label }) => nameOfPrefix(prefixOf(tenant, label.bucket, label.key))),
  ]);
  return {
    objects,
    items: await pMap(items, (item) => packItem(cell, item, publicKey), FAN_OUT),
    declarations: [...declarations],
    leftOut,
    next,
  };
}

interface Contents extends Pick<MovePage, 'objects' | 'next'> {
  items?: Attributes[];
  leftOut?: string[];
}

async function contentsOf(cell: Cell, request: PageRequest): Promise<Contents> {
  if (request.pass === 'git-logs') return logsAfter(cell, request.tenant, request.after);
  if (hasObjects(request.pass)) {
    const { objects, next } = await packObjects(cell, request);
    return { objects, next };
  }
  const { items, next } = await itemsOf(cell, request, (kind) => isIn(request.pass, kind));
  const parts = await pMap(
    items,
    async (item): ReturnType<typeof partFor> =>
      kindOf(keyOf(item)).transfer?.isExportable?.(item) ? { item, items: [item] } : partFor(cell, item),
    FAN_OUT,
  );
  return {
    objects: parts.flatMap((part) => ('object' in part && part.object) || []),
    items: parts.flatMap((part) => ('items' in part ? part.items : [])),
    leftOut: parts.flatMap((part) => ('waiting' in part ? part.waiting : [])),
    next,
  };
}
