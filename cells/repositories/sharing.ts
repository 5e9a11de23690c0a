/**
 * Which of a tenant's other repositories a job may take actions, reusable workflows and submodules from. Whoever can push
 * to the job's repository can make the job print what it takes, so a private one is used only where that reveals nothing,
 * or where its admin has agreed.
 */
import { includesRole } from '../../protocol/git/repositories.ts';
import { roleOf } from '../identity/grants.ts';
import { readTeams, teamsOf } from '../identity/people/teams.ts';
import { usersOf } from '../identity/people/users.ts';
import { narrowedWriters } from '../identity/tokens.ts';
import { cached } from '../platform/cached.ts';
import type { Cell } from '../platform/cell.ts';
import { deployKeysOf } from './deploy-keys.ts';
import type { RepositoryRecord } from './hosted/catalog.ts';
import { scopeOf } from './scope.ts';

/**
 * `isNamed` says that a workflow names `used` itself. Without that, any program that a job runs could go through all
 * that the job's authors may read. A `restricted` run's workflows may be written by anybody who can read `user`.
 */
export async function mayUse(
  cell: Cell,
  user: RepositoryRecord,
  used: RepositoryRecord,
  { isNamed, restricted = false }: { isNamed: boolean; restricted?: boolean },
): Promise<boolean> {
  if (used.public || used.id === user.id) return true;
  if (user.public || restricted) return false;
  if (used.shared || !isNamed) return used.shared ?? false;
  // A deploy key reads no other repository.
  if ((await deployKeysOf(cell, user)).some(({ write }) => write)) return false;
  return allWritersRead(cell, user.tenant, scopeOf(user), scopeOf(used));
}

/** Whether every person and token that can push to one repository can read another. */
const allWritersRead = cached(async (cell, tenant: string, written: string, read: string) => {
  const [users, teams, narrowed] = await Promise.all([
    usersOf(cell, tenant),
    readTeams(cell, tenant),
    narrowedWriters(cell, tenant),
  ]);
  const people = users.map((user) => ({ user, teams: teamsOf(user, teams), baseRole: teams.baseRole }));
  return (
    people.every(
      (person) => !includesRole(roleOf(person, written), 'write') || roleOf(person, read) !== 'none',
    ) && narrowed.every((scopes) => !scopes.includes(written) || scopes.includes(read))
  );
});
