/** The router's API: the directory for the platform admin, and the way to its cell for everybody else. */
import type { APIGatewayProxyEventV2 } from 'aws-lambda';
import * as z from 'zod';
import * as admin from '../protocol/admin/admin.ts';
import { beginImport } from '../protocol/admin/exports.ts';
import * as routes from '../protocol/admin/router.ts';
import * as tenancy from '../protocol/admin/tenancy.ts';
import * as github from '../protocol/ci/github.ts';
import * as oidc from '../protocol/ci/oidc.ts';
import { listAudit } from '../protocol/ci/records.ts';
import { Client } from '../protocol/client/client.ts';
import { CELL_HEADER } from '../protocol/core/cells.ts';
import { ApiError } from '../protocol/core/errors.ts';
import type { Route } from '../protocol/core/route.ts';
import { ownerOf } from '../protocol/core/tokens.ts';
import { audited, readWholeAudit } from '../router/audit.ts';
import { addressOf, setMode, viewCells } from '../router/cells.ts';
import { existing, homeOf, placementOf, readEntries, readEntry } from '../router/directory.ts';
import { passOn, sendHome } from '../router/forward.ts';
import { listIgnored } from '../router/github/ignored.ts';
import { link, unlink, viewInstallations } from '../router/github/links.ts';
import { createApp, putApp, viewApp } from '../router/github/setup.ts';
import { beginMove, cancelMove } from '../router/mover.ts';
import type { Router } from '../router/router.ts';
import { dropTenant, inEachCell, placeImport, placeTenant } from '../router/tenants.ts';
import { onRouterLambda } from './adapters/connect-router.ts';
import { type Answer, type Endpoint, type HttpHandler, httpHandler } from './adapters/http.ts';
import { sendingPagesTo } from './adapters/pages.ts';
import { givenTo, inputOf, originOf, tokenOf } from './adapters/request.ts';
import { forAdmin } from './adapters/router-admin.ts';
import { routerSessionEndpoints } from './endpoints/router-sessions.ts';

type Handle<Input, Reply> = (
  input: z.output<Input>,
  router: Router,
  origin: string,
) => Promise<Answer<z.input<Reply>>>;

function endpoint<Input extends z.ZodObject, Reply extends z.ZodType>(
  route: Route<'admin' | 'anyone', Input, Reply>,
  handle: Handle<Input, Reply>,
): Endpoint<Router> {
  return {
    route,
    async answer(router, event, params) {
      if (route.access === 'anyone') return handle(inputOf(route, event, params), router, originOf(event));
      const admins = await forAdmin(router, event);
      const input = inputOf(route, event, params);
      const act = () => handle(input, admins, originOf(event));
      return (await audited(router, admins.actor, { route, input }, act)) ?? {};
    },
  };
}

/** A cell's route that has a meaning of its own here, unless the caller names a cell. */
function overlay<Input extends z.ZodObject, Reply extends z.ZodType>(
  route: Route<'admin', Input, Reply>,
  handle: Handle<Input, Reply>,
): Endpoint<Router> {
  // The cell records it.
  const own = endpoint({ ...route, audit: false }, handle);
  return {
    route,
    async answer(router, event, params, context) {
      if (event.headers[CELL_HEADER] === undefined) return own.answer(router, event, params, context);
      await forAdmin(router, event);
      return forCell(router, event);
    },
  };
}

const Method = z.enum(['GET', 'POST', 'PUT', 'DELETE']);

async function forCell(router: Router, event: APIGatewayProxyEventV2): Promise<unknown> {
  const token = tokenOf(event);
  const owner = ownerOf(token);
  if (owner) return sendHome(router, owner, token);
  const admins = await forAdmin(router, event);
  // A cell would overlook a last slash, so the router has to as well.
  const path = `/${event.rawPath.split('/').filter(Boolean).join('/')}` as const;
  if (path === tenancy.whoAmI.path) return admins.operator;
  const { data: method } = Method.safeParse(event.requestContext.http.method);
  if (!method) throw new ApiError('not-found', 'no route has that method');
  const input = { ...givenTo({ method }, event) };
  const namesNone = !('tenant' in input) && event.headers[CELL_HEADER] === undefined;
  if (method === listAudit.method && path === listAudit.path && namesNone)
    return readWholeAudit(router, inputOf(listAudit, event, {}));
  return passOn(admins, { method, path, input, cell: event.headers[CELL_HEADER] });
}

/** A cloud that checks a token follows no `moved`, so the router fetches these for it. */
async function issuerOf(router: Router, tenant: string): Promise<Client> {
  const cell = await homeOf(router, { tenant });
  if (!cell) throw new ApiError('not-found', `there is no tenant "${tenant}"`);
  return new Client({ url: (await addressOf(router, cell)).url, fetch: router.fetch });
}

export const endpoints: Endpoint<Router>[] = [
  endpoint(admin.health, async () => ({ cell: 'router' })),
  ...routerSessionEndpoints,
  endpoint(routes.listCells, async (_, router) => ({ cells: await viewCells(router) })),
  endpoint(routes.setCellMode, ({ name, mode }, router) => setMode(router, name, mode)),
  endpoint(routes.listPlacements, async (_, router) => ({
    placements: (await readEntries(router)).map(placementOf),
  })),
  endpoint(routes.getPlacement, async ({ tenant }, router) =>
    placementOf(existing(tenant, await readEntry(router, tenant))),
  ),
  endpoint(routes.placeTenant, async ({ tenant, cell, ...settings }, router, issuerUrl) =>
    placementOf(await placeTenant(router, tenant, cell, { ...settings, issuerUrl })),
  ),
  endpoint(routes.moveTenant, async ({ tenant, to }, router) =>
    placementOf(await beginMove(router, tenant, to)),
  ),
  endpoint(routes.cancelMove, async ({ tenant }, router) => placementOf(await cancelMove(router, tenant))),

  overlay(admin.putTenant, async ({ name, ...settings }, router, issuerUrl) => {
    await placeTenant(router, name, undefined, { issuerUrl, ...settings });
  }),
  overlay(beginImport, (request, router, issuerUrl) => placeImport(router, { ...request, issuerUrl })),
  overlay(tenancy.removeTenant, ({ name }, router) => dropTenant(router, name)),
  overlay(tenancy.changeTenant, (input, router) =>
    inEachCell(router, input.name, (cell) => cell.call(tenancy.changeTenant, input)),
  ),
  overlay(tenancy.suspendTenant, (input, router) =>
    inEachCell(router, input.name, (cell) => cell.call(tenancy.suspendTenant, input)),
  ),

  endpoint(github.createGitHubApp, (input, router) => createApp(router, input)),
  endpoint(github.putGitHubApp, (input, router) => putApp(router, input)),
  endpoint(github.getGitHubApp, async (_, router) => ({ app: await viewApp(router) })),
  endpoint(github.listInstallations, async (_, router) => ({
    installations: await viewInstallations(router),
  })),
  endpoint(github.linkInstallation, ({ installation, tenant }, router) => link(router, installation, tenant)),
  endpoint(github.unlinkInstallation, ({ installation }, router) => unlink(router, installation)),
  endpoint(github.listIgnoredDeliveries, (page, router) => listIgnored(router, page)),

  endpoint(oidc.getDiscovery, async (input, router) =>
    (await issuerOf(router, input.tenant)).call(oidc.getDiscovery, input),
  ),
  endpoint(oidc.getPublicKeys, async (input, router) =>
    (await issuerOf(router, input.tenant)).call(oidc.getPublicKeys, input),
  ),
];

export const create = (router: Router): HttpHandler =>
  sendingPagesTo(router.config.dashboardUrl, httpHandler(router, endpoints, forCell));
export const handler = onRouterLambda(create);
