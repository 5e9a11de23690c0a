import type { BrokenFile } from '../../../protocol/ci/checks.ts';
import type { Cell } from '../../platform/cell.ts';
import { derivedId } from '../../platform/runtime/ids.ts';
import { remind } from './store.ts';

/** Fails a check on the commit for a workflow file that cannot be run. It makes one for each event and file. */
export function reportBroken(
  cell: Cell,
  { tenant, event, ...found }: Omit<BrokenFile, 'foundAt'> & { tenant: string; event: string },
): Promise<void> {
  const id = `broken-${derivedId(16, event, found.file)}`;
  return remind(cell, { tenant, id, broken: { ...found, foundAt: cell.clock.now() } });
}
