/** Reads a tenant's ref logs for an export. Unlike a move, it appends no fence. */
import type { ExportedRepository } from '../../../protocol/admin/exports.ts';
import { uploadsFolder } from '../../git/core/bucket.ts';
import { readState } from '../../git/log/stored.ts';
import type { Cell } from '../../platform/cell.ts';
import { type Attributes, soleKey } from '../../platform/store/item.ts';
import { OPEN_PULLS } from '../../pulls/core/open-pulls.ts';
import { hostedWithId, storedIds } from '../../repositories/hosted/catalog.ts';
import { entriesAfter, sequenceOf } from '../git-moves/logs.ts';
import { stamped } from '../git-transfer.ts';
import { PAGE, shareOfPage } from '../moves/pages.ts';

/** With the longest names, they stay under a reply's limit. */
const REFS_PER_PAGE = 2000;

/** A page is of one log. Its cursor is a repository and an entry. */
export async function logsAfter(
  cell: Cell,
  tenant: string,
  after = '0 0',
): Promise<{ items: Attributes[]; next?: string }> {
  const [first = 0, read = 0] = after.split(' ').map(Number);
  const [id, following] = await storedIds(cell, tenant, 2, first);
  if (id === undefined) return { items: [] };
  const from = id === first ? read : 0;
  // Read once more, after the pull requests, so that no number that one of them has is given out again.
  const numbers = from === 0 && (await cell.table.raw.get(soleKey(OPEN_PULLS.name, tenant, id)));
  const items: Attributes[] = numbers ? [stamped(cell, numbers)] : [];
  let filled = 0;
  for (const item of await entriesAfter(cell, { tenant, id }, from, PAGE)) {
    items.push(item);
    filled += shareOfPage(item);
    if (filled >= 1 || items.length >= PAGE) return { items, next: `${id} ${sequenceOf(item)}` };
  }
  return { items, next: following === undefined ? undefined : `${following} 0` };
}

/** The cursor is a repository and, within one, the entry that its first page was read at and a count of refs. */
export async function refsAfter(
  cell: Cell,
  tenant: string,
  after = '0',
): Promise<{ repository?: ExportedRepository; next?: string }> {
  const [first = 0, ...place] = after.split(' ').map(Number);
  const [id, following] = await storedIds(cell, tenant, 2, first);
  const record = id === undefined ? undefined : await hostedWithId(cell, tenant, id);
  if (!record) return { next: following?.toString() };

  const [sequence, start = 0] = id === first ? place : [];
  const state = await readState(cell, record, sequence);
  const end = start + REFS_PER_PAGE;
  const packs = state.packs.map(({ id, files }) => ({ key: uploadsFolder(record) + id, files }));
  return {
    repository: {
      id: record.id,
      name: record.name,
      defaultBranch: record.defaultBranch,
      packs: start === 0 ? packs : [],
      refs: [...state.refs].slice(start, end),
    },
    next: end < state.refs.size ? `${id} ${state.sequence} ${end}` : following?.toString(),
  };
}
