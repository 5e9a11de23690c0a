/** The part of the API that the command line exports and imports a tenant with. */
import * as routes from '../../protocol/admin/exports.ts';
import { endpoint } from '../adapters/endpoint.ts';
import type { Endpoint } from '../adapters/http.ts';

// These bring every kind and the workflow parser, which no other request should wait for.
const exporting = () => import('../../cells/lifecycle/exports/export.ts');
const reading = () => import('../../cells/lifecycle/exports/repositories.ts');
const importing = () => import('../../cells/lifecycle/exports/import.ts');

export const exportEndpoints: Endpoint[] = [
  endpoint(routes.beginExport, async ({ tenant, publicKey }, { cell }) =>
    (await exporting()).startExport(cell, tenant, publicKey),
  ),
  endpoint(routes.readExportPage, async (request, { cell }) => (await exporting()).exportPage(cell, request)),
  endpoint(routes.readExportRefs, async (request, { cell }) => {
    await (await exporting()).checkTicket(cell, request);
    return (await reading()).refsAfter(cell, request.tenant, request.after);
  }),
  endpoint(routes.beginImport, async (request, { cell }) => (await importing()).startImport(cell, request)),
  endpoint(routes.finishImport, async (name, { cell }) => (await importing()).endImport(cell, name)),
];
