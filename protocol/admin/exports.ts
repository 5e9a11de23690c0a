/**
 * A tenant's export is a move whose other end is a folder. The command line reads the pages of a move's passes, and
 * later hands them to another cell through the routes of `moves.ts`. docs/backup.md has the whole story.
 */
import * as z from 'zod';
import { CellName } from '../core/cells.ts';
import { Instant, TenantName } from '../core/names.ts';
import { Nothing, route } from '../core/route.ts';
import { NewTenant } from './admin.ts';
import { MoveName, MovePage, Pass, TenantOnOffer } from './moves.ts';

/** What a cell must know of an export to say whether it can take it. */
export const ExportedTenant = z.object({
  ...TenantOnOffer.omit({ shared: true }).shape,
  /** Of its items and blobs. */
  format: z.int(),
});
export type ExportedTenant = z.infer<typeof ExportedTenant>;

/** The ticket names the key that secrets are encrypted for, so no page is given without a record in the audit log. */
const Exporting = z.strictObject({ tenant: TenantName, ticket: z.string() });
export type Exporting = z.infer<typeof Exporting>;

const step = { method: 'POST', access: 'admin' } as const;

export const beginExport = route({
  ...step,
  summary: 'Begin to export a tenant, which goes on working. Its secrets are encrypted for the given key',
  path: '/v1/moves/:tenant/export',
  input: z.strictObject({ tenant: TenantName, publicKey: z.base64().max(100) }),
  reply: z.object({
    tenant: ExportedTenant,
    ticket: z.string(),
    startedAt: Instant,
    /** In the order in which to read them. An import takes them in reverse. */
    passes: z.array(Pass),
    /** How long to wait before the first page, so that the index shows all that was written before. */
    waitMs: z.int(),
  }),
});

export const ExportPage = MovePage.pick({ objects: true, items: true, next: true }).extend({
  /** The kinds of item and the prefixes in it, which the importing cell must know. */
  declarations: z.array(z.string()),
  /** What was under way, and so is left out. */
  leftOut: z.array(z.string()),
});
export type ExportPage = z.infer<typeof ExportPage>;

export const readExportPage = route({
  ...step,
  audit: false,
  summary: 'One page of what an exported tenant has',
  path: '/v1/moves/:tenant/export-page',
  input: Exporting.extend({ pass: Pass, after: z.string().optional() }),
  reply: ExportPage,
});

export const ExportedRepository = z.object({
  id: z.int(),
  name: z.string(),
  defaultBranch: z.string(),
  /** Objects of the git bucket, each of which holds these files one after another. */
  packs: z.array(
    z.object({
      key: z.string(),
      files: z.array(z.object({ name: z.string().regex(/^pack\/\w[\w.-]*$/), bytes: z.int() })),
    }),
  ),
  /** Names and values. One with many refs takes several pages. */
  refs: z.array(z.tuple([z.string(), z.string()])),
});
export type ExportedRepository = z.infer<typeof ExportedRepository>;

export const readExportRefs = route({
  ...step,
  audit: false,
  summary: "One page of the refs of an exported tenant's repositories, and the packs that hold their objects",
  path: '/v1/moves/:tenant/export-refs',
  input: Exporting.extend({
    after: z
      .string()
      .regex(/^\d+( \d+ \d+)?$/)
      .optional(),
  }),
  reply: z.object({ repository: ExportedRepository.optional(), next: z.string().optional() }),
});

export const beginImport = route({
  ...step,
  // A record would keep an import that is given up from ever being gone.
  audit: false,
  summary: 'Make room for an exported tenant, or go on with its import. `move` is when the export began',
  path: '/v1/moves/:tenant/import',
  input: MoveName.extend({
    exported: ExportedTenant,
    declarations: z.array(z.string()),
    cell: CellName.optional(),
    issuerUrl: NewTenant.shape.issuerUrl,
  }),
  reply: z.object({
    cell: z.string(),
    /** Its secrets are to be encrypted for this. */
    publicKey: z.base64(),
    /** How it differs from the tenant that was exported. */
    notes: z.array(z.string()),
  }),
});

export const finishImport = route({
  ...step,
  summary: 'Open an imported tenant for use',
  path: '/v1/moves/:tenant/imported',
  input: MoveName,
  reply: Nothing,
});
