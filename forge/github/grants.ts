/** From a job's `permissions` to an installation token's. Pure. */

import type { Permissions } from '../../protocol/ci/runner.ts';
import type { Strings } from '../../protocol/core/names.ts';

/** By the App's names for permissions, such as `pull_requests`. */
export type Grants = Record<string, 'read' | 'write'>;

/** Scopes that an App has no permission for. ID tokens come from Waggle itself. */
const NOT_AN_APPS = new Set(['copilot-requests', 'drives', 'id-token', 'models']);

/**
 * With `installed`, no more than the installation has. Never empty, since GitHub gives a token that asks for nothing
 * all that the installation has. A fork's job has been lowered to `read` when it was planned.
 */
export function grantsFor(permissions: Permissions, installed?: Strings): Grants {
  const grants: Grants = {};
  for (const [scope, level] of Object.entries(permissions)) {
    const name = scope.replaceAll('-', '_');
    const most = installed ? installed[name] : level;
    if (most && level !== 'none' && !NOT_AN_APPS.has(scope)) grants[name] = most === 'read' ? most : level;
  }
  return { ...grants, metadata: 'read' };
}
