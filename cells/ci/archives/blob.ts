/** A blob is one content of one tenant, named by its SHA-256: the manifests that need it, and its one copy. */
import * as z from 'zod';
import { Instant } from '../../../protocol/core/names.ts';

/** Keeps the item small. A further manifest simply keeps the copy that it came with. */
const MAX_HOLDERS = 1000;

export const Blob = z.object({
  holders: z.array(z.string()),
  /** The manifest whose upload all holders share. It may be gone itself. */
  copy: z.string().optional(),
  /** Copies that nothing needs, and when no download can still want them. */
  spares: z.array(z.object({ copy: z.string(), deleteAt: Instant })),
  changedAt: Instant,
});
export type Blob = z.infer<typeof Blob>;

export const NO_BLOB: Blob = { holders: [], spares: [], changedAt: 0 };

/**
 * The newcomer's copy replaces the old one. So whoever saves is served their own upload, with their own
 * date on it, and cannot tell whether the content was there before.
 */
export function joined(blob: Blob, manifest: string, now: number, graceMs: number): Blob {
  if (blob.holders.includes(manifest) || blob.holders.length >= MAX_HOLDERS) return blob;
  return {
    ...sparing(blob, [blob.copy], now + graceMs),
    holders: [...blob.holders, manifest],
    copy: manifest,
    changedAt: now,
  };
}

/**
 * For a manifest whose own downloads are over. Always a new value: the write is what stops a slow `joined`
 * of the same manifest.
 */
export function left(blob: Blob, manifest: string, now: number): Blob {
  const holders = blob.holders.filter((holder) => holder !== manifest);
  const copy = holders.length > 0 ? blob.copy : undefined;
  const unneeded = [blob.copy, manifest].filter((each) => each !== copy);
  return { ...sparing(blob, unneeded, now), holders, copy, changedAt: now };
}

function sparing(blob: Blob, copies: (string | undefined)[], deleteAt: number): Blob {
  const fresh = new Set(copies.filter((copy) => copy !== undefined));
  for (const { copy } of blob.spares) fresh.delete(copy);
  const spares = [...blob.spares, ...[...fresh].map((copy) => ({ copy, deleteAt }))];
  return { ...blob, spares };
}
