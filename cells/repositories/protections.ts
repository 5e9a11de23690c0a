/** A repository's rules are part of its record, which every push has read already. */
import { isDeepStrictEqual } from 'node:util';
import { uniq } from 'es-toolkit';
import { ApiError } from '../../protocol/core/errors.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { isTag } from '../../protocol/git/events.ts';
import type { Protection } from '../../protocol/git/protection.ts';
import { fullNameOf } from '../../protocol/git/repositories.ts';
import type { Cell } from '../platform/cell.ts';
import { HOSTED, type RepositoryRecord, recordKey } from './hosted/catalog.ts';
import { noRepository } from './hosted/change.ts';

const ruleOf = ({ protections }: RepositoryRecord, pattern: string): Protection | undefined =>
  protections?.find((rule) => rule.pattern === pattern);

export async function setProtection(
  cell: Cell,
  repository: RepositoryRecord,
  given: Protection,
  replace = true,
): Promise<{ protection: Protection; replaced?: Protection }> {
  const protection = { ...given, checks: uniq(given.checks) };
  const { pattern, approvals, checks, queue, codeOwners } = protection;
  if (isTag(pattern) && (approvals > 0 || checks.length > 0 || queue || codeOwners))
    throw new ApiError(
      'invalid',
      'a tag has no pull requests, so its rule takes no approvals, checks or queue',
    );
  await replaceRule(cell, repository, pattern, [protection], replace);
  return { protection, replaced: ruleOf(repository, pattern) };
}

export async function removeProtection(
  cell: Cell,
  repository: RepositoryRecord,
  pattern: string,
): Promise<Protection> {
  const removed = ruleOf(repository, pattern);
  if (!removed) throw new ApiError('not-found', `${fullNameOf(repository)} has no rule for ${pattern}`);
  await replaceRule(cell, repository, pattern, [], true);
  return removed;
}

async function replaceRule(
  cell: Cell,
  repository: RepositoryRecord,
  pattern: string,
  rules: Protection[],
  replace: boolean,
): Promise<void> {
  const { tenant, id } = repository;
  await cell.table.change(HOSTED, recordKey(tenant, id), (stored) => {
    if (!stored || stored.removedAt !== undefined) throw noRepository(fullNameOf(repository));
    const present = ruleOf(stored, pattern);
    // The same rule may be this very request's, whose first answer was lost.
    if (present && !replace && !isDeepStrictEqual([present], rules))
      throw new ApiError('conflict', 'that pattern has a rule already');
    const others = stored.protections?.filter((rule) => rule.pattern !== pattern) ?? [];
    const protections = [...others, ...rules].sort((a, b) => (a.pattern < b.pattern ? -1 : 1));
    if (protections.length > LIMITS.protections)
      throw new ApiError('too-large', `a repository may have ${LIMITS.protections} rules: use patterns`);
    if (protections.flatMap(({ checks }) => checks).length > LIMITS.requiredChecks)
      throw new ApiError('too-large', `a repository's rules may name ${LIMITS.requiredChecks} checks in all`);
    return { ...stored, protections, updatedAt: cell.clock.now() };
  });
  await cell.queues.send('pulls', [
    { message: { kind: 'rules-changed', tenant, repositoryId: id }, group: tenant },
  ]);
}
