/** Following a tenant to its cell, which is another origin. */
import { CellUrl } from '../../protocol/core/cells.ts';

/** This same page at that cell, if the address is one that a browser may be sent to. */
export function samePageAt(cellUrl: string | undefined, hash = location.hash): string | undefined {
  const cell = CellUrl.safeParse(cellUrl).data;
  if (!cell || new URL(cell).origin === location.origin) return undefined;
  return new URL(cell).origin + location.pathname + location.search + hash;
}

export function goTo(cellUrl: string | undefined, hash?: string): boolean {
  const page = samePageAt(cellUrl, hash);
  if (page) location.replace(page);
  return page !== undefined;
}
