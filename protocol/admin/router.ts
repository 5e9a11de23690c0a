/**
 * The router's own routes. It also passes a platform admin's requests on to the cell that they are about,
 * and answers any other token with `moved` and the address of that token's cell.
 */
import * as z from 'zod';
import { Capacity, CellName } from '../core/cells.ts';
import { Instant, TenantName } from '../core/names.ts';
import { Nothing, route } from '../core/route.ts';
import { Replace, TenantSettings } from './admin.ts';
import { Stage } from './moves.ts';

/** A cordoned cell takes no new tenant. A draining one also has its tenants moved away. */
export const CellMode = z.enum(['open', 'cordoned', 'draining']);
export type CellMode = z.infer<typeof CellMode>;

export const CellView = z.object({
  name: CellName,
  url: z.string(),
  mode: CellMode,
  capacity: Capacity,
  dedicatedTo: z.array(TenantName).optional(),
  /** With those on their way to it. */
  tenants: z.int(),
  /** Jobs on runners now. Absent, with a `problem`, when the cell does not answer. */
  running: z.int().optional(),
  problem: z.string().optional(),
});
export type CellView = z.infer<typeof CellView>;

export const MoveView = z.object({
  from: CellName,
  to: CellName,
  startedAt: Instant,
  stage: Stage,
  /** What it waits for, why its last step failed, or why it is being undone. */
  note: z.string().optional(),
});
export type MoveView = z.infer<typeof MoveView>;

export const Placement = z.object({
  tenant: TenantName,
  /** Where its new runs start. */
  cell: CellName,
  move: MoveView.optional(),
  /** Why its last move was rolled back, if it was. */
  rolledBack: z.string().optional(),
});
export type Placement = z.infer<typeof Placement>;

export const listCells = route({
  summary: 'The cells, with their load',
  method: 'GET',
  path: '/v1/cells',
  access: 'admin',
  input: Nothing,
  reply: z.object({ cells: z.array(CellView) }),
});

export const setCellMode = route({
  summary: 'Cordon a cell, drain it, or open it again',
  method: 'PUT',
  path: '/v1/cells/:name/mode',
  access: 'admin',
  input: z.strictObject({ name: CellName, mode: CellMode }),
  reply: Nothing,
});

export const listPlacements = route({
  summary: "Each tenant's cell, by name",
  method: 'GET',
  path: '/v1/placements',
  access: 'admin',
  input: Nothing,
  reply: z.object({ placements: z.array(Placement) }),
});

export const getPlacement = route({
  summary: "A tenant's cell, and its move if it is moving",
  method: 'GET',
  path: '/v1/placements/:tenant',
  access: 'admin',
  input: z.strictObject({ tenant: TenantName }),
  reply: Placement,
});

export const placeTenant = route({
  summary: 'Create a tenant, or replace its settings. A new one goes to `cell`, or else to the emptiest',
  method: 'PUT',
  path: '/v1/placements/:tenant',
  access: 'admin',
  input: z.strictObject({
    tenant: TenantName,
    cell: CellName.optional(),
    ...TenantSettings.shape,
    replace: Replace,
  }),
  reply: Placement,
});

export const moveTenant = route({
  summary: 'Begin a live move, to `to` or else to the emptiest other cell',
  method: 'PUT',
  path: '/v1/placements/:tenant/move',
  access: 'admin',
  input: z.strictObject({ tenant: TenantName, to: CellName.optional() }),
  reply: Placement,
});

export const cancelMove = route({
  summary: 'Roll back a move that has not switched yet',
  method: 'DELETE',
  path: '/v1/placements/:tenant/move',
  access: 'admin',
  input: z.strictObject({ tenant: TenantName }),
  reply: Placement,
});

/** What travels on the router's queue. A `step` whose number is not the move's own is an old one. */
export const MoverMessage = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('minute') }),
  z.object({ kind: z.literal('drain') }),
  /** A move has ended, or has been undone. */
  z.object({ kind: z.literal('moved') }),
  z.object({ kind: z.literal('step'), tenant: TenantName, move: z.int(), step: z.int() }),
]);
export type MoverMessage = z.infer<typeof MoverMessage>;
