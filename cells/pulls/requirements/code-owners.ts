/** Who owns the files that a pull request changes. The base's CODEOWNERS says, so a change cannot choose its own reviewers. */
import { setImmediate } from 'node:timers/promises';
import { once, uniq, uniqWith } from 'es-toolkit';
import pMap from 'p-map';
import { LIMITS } from '../../../protocol/core/limits.ts';
import { size } from '../../../protocol/core/numbers.ts';
import { includesRole } from '../../../protocol/git/repositories.ts';
import { parentsOf } from '../../git/merge/ancestry.ts';
import type { LocalCopy } from '../../git/store.ts';
import { roleOf } from '../../identity/grants.ts';
import { findPerson, type Person } from '../../identity/people/person.ts';
import { readTeams } from '../../identity/people/teams.ts';
import { usersOf, userWithLogin } from '../../identity/people/users.ts';
import type { Cell } from '../../platform/cell.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import type { Clock } from '../../platform/runtime/host.ts';
import type { RepositoryRecord } from '../../repositories/hosted/catalog.ts';
import { scopeOf } from '../../repositories/scope.ts';
import { changePull } from '../core/change.ts';
import { diffBaseOf } from '../core/diff-base.ts';
import { isSame, type Pull, type Reviewer } from '../core/pull.ts';
import { testMergeRef, withTips } from '../core/refs.ts';
import { listReviews } from '../reviews/list.ts';
import { type Owner, type OwnersRule, ownerNamed, parseOwners } from './owners-file.ts';

/** The first that exists counts. */
const PLACES = ['.github/CODEOWNERS', 'CODEOWNERS', 'docs/CODEOWNERS'];
const TURN_MS = 10;
const MOST_TURNS = 1000;

/** The files that have the same owners, and one of their paths. */
export interface OwnedFiles {
  owners: string[];
  path: string;
}

/** With a `problem`, the file could not be read, and so anything may have an owner. */
export async function ownedFilesOf(
  { clock }: Cell,
  copy: LocalCopy,
  pull: Pull,
): Promise<OwnedFiles[] | { problem: string }> {
  const base = withTips(copy.refs, pull).base.sha;
  const listing = (await copy.git(['ls-tree', '--long', base, '--', ...PLACES])).toString();
  const files = [...listing.matchAll(/^100\d+ blob (\w+) +(\d+)\t(.*)$/gm)];
  const [, blob, bytes, place] = PLACES.flatMap((path) => files.filter((file) => file[3] === path))[0] ?? [];
  if (!blob) return [];
  if (Number(bytes) > LIMITS.codeOwnersBytes)
    return { problem: `${place} is larger than ${size(LIMITS.codeOwnersBytes)}` };
  const content = await copy.git(['cat-file', 'blob', blob]);
  if (content.includes(0)) return { problem: `${place} is not saved as UTF-8` };
  const rules = parseOwners(new TextDecoder().decode(content));

  const paths = await changedPathsOf(copy, pull);
  const owned = await groupByOwners(clock, rules, paths);
  return owned ?? { problem: `the rules of ${place} take too long to try on ${paths.length} files` };
}

/**
 * Those of its diff, and those of its test merge. A merge can change files that the diff does not name: one that the
 * base has renamed, or any on which two merge bases differ.
 */
async function changedPathsOf(copy: LocalCopy, pull: Pull): Promise<string[]> {
  // A rename changes both of its paths.
  const between = async (from: string, to: string) =>
    (await copy.git(['diff-tree', '-r', '-z', '--name-only', '--no-renames', from, to]))
      .toString()
      .split('\0')
      .slice(0, -1);
  const own = await between(await diffBaseOf(copy, pull), pull.head.sha);
  const merge = copy.refs.get(testMergeRef(pull.number));
  if (!merge) return own;
  const [onto, head] = (await parentsOf(copy, [merge])).get(merge) ?? [];
  return onto && head === pull.head.sha ? uniq(own.concat(await between(onto, merge))) : own;
}

/** Nothing if that takes too long. It shares its thread with pushes, so it works in short turns. */
async function groupByOwners(
  clock: Clock,
  rules: OwnersRule[],
  paths: string[],
): Promise<OwnedFiles[] | undefined> {
  const byOwners = new Map<string, OwnedFiles>();
  let [turns, turnEnds] = [1, clock.now() + TURN_MS];
  for (const path of paths) {
    for (const { covers, owners } of rules) {
      if (clock.now() > turnEnds) {
        if (++turns > MOST_TURNS) return undefined;
        await setImmediate();
        turnEnds = clock.now() + TURN_MS;
      }
      if (!covers(path)) continue;
      if (owners.length > 0 && !byOwners.has(owners.join())) byOwners.set(owners.join(), { owners, path });
      break;
    }
  }
  return [...byOwners.values()];
}

export function isOwner({ user, teams }: Person, { kind, name }: Owner): boolean {
  const names = { login: [user.login], email: [user.email], team: teams.map((team) => team.name) };
  return names[kind].some((own) => own?.toLowerCase() === name);
}

/**
 * Asks the owners for a review, once for each head. Whoever was asked for an earlier head, or has reviewed, is not asked
 * again, so a request that somebody has withdrawn stays withdrawn.
 */
export async function requestCodeOwners(
  cell: Cell,
  copy: LocalCopy,
  repository: RepositoryRecord,
  pull: Pull,
): Promise<void> {
  const judged = `${pull.base.branch} ${pull.head.sha}`;
  if (pull.state !== 'open' || pull.draft || pull.codeOwners?.judged === judged) return;
  const owned = await ownedFilesOf(cell, copy, pull);
  const written = 'problem' in owned ? [] : uniq(owned.flatMap(({ owners }) => owners));
  const owners = await reviewersNamed(
    cell,
    repository,
    written.slice(0, LIMITS.pullReviewers).map(ownerNamed),
  );
  const reviews = owners.length > 0 ? await listReviews(cell, repository, pull.number) : [];
  await changePull(cell, repository, pull.number, (now) => {
    const asked = now.codeOwners?.asked ?? [];
    const others = [now.author, ...now.reviewers, ...reviews.map(({ author }) => author)];
    const added = owners
      .filter((owner) => !asked.includes(owner.id) && !others.some((other) => isSame(other, owner)))
      .slice(0, LIMITS.pullReviewers - now.reviewers.length);
    const codeOwners = { judged, asked: [...asked, ...added.map(({ id }) => id)] };
    return { pull: { ...now, reviewers: [...now.reviewers, ...added], codeOwners } };
  });
}

/** Without those who do not exist, and the people who may not write. */
async function reviewersNamed(
  cell: Cell,
  repository: RepositoryRecord,
  owners: Owner[],
): Promise<Reviewer[]> {
  const { tenant } = repository;
  const [allTeams, allUsers] = [once(() => readTeams(cell, tenant)), once(() => usersOf(cell, tenant))];
  async function find({ kind, name }: Owner): Promise<Reviewer[]> {
    if (kind === 'team') {
      const team = (await allTeams()).teams.find((team) => team.name.toLowerCase() === name);
      return team ? [{ kind, id: team.id, name: team.name }] : [];
    }
    const user =
      kind === 'login'
        ? await userWithLogin(cell, tenant, name)
        : (await allUsers()).find(({ email }) => email?.toLowerCase() === name);
    const writer = user && (await findWriter(cell, repository, user.id));
    return writer ? [{ kind: 'user', id: writer.user.id, name: writer.user.login }] : [];
  }
  const found = (await pMap(owners, find, FAN_OUT)).flat();
  return uniqWith(found, isSame);
}

export async function findWriter(
  cell: Cell,
  repository: RepositoryRecord,
  id: string,
): Promise<Person | undefined> {
  const person = await findPerson(cell, repository.tenant, id);
  return person && includesRole(roleOf(person, scopeOf(repository)), 'write') ? person : undefined;
}
