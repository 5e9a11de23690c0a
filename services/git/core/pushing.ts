import type { GitAccess } from '../../../cells/access/git-access.ts';
import type { PushOutcome, PushRequest } from '../../../cells/git/store.ts';
import { bypassing } from '../../../cells/repositories/bypass.ts';
import { BYPASS, rulesFor } from '../../../protocol/git/protection.ts';
import type { GitContext } from './context.ts';

/** The ref log has them all. */
const AUDITED_UPDATES = 100;

/** A caller's own push, over Git or the REST API. Protection holds, unless an admin has asked in its options to bypass it. */
export function pushAs(
  { cell, store }: Pick<GitContext, 'cell' | 'store'>,
  access: GitAccess,
  request: PushRequest,
): Promise<PushOutcome> {
  const { repository } = access;
  const updates = request.options.includes(BYPASS)
    ? request.updates.filter(({ ref }) => rulesFor(repository, ref))
    : [];
  if (updates.length === 0) return store.push(repository, request);
  return bypassing(cell, access, { updates: updates.slice(0, AUDITED_UPDATES) }, () =>
    store.push(repository, { ...request, allowance: 'bypass' }),
  );
}
