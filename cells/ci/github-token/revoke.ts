/** Revokes the tokens of a job's attempts that have ended, and tries again until they have expired. */
import { ForgeRefused, ForgeUnavailable, RateLimited, SecondaryLimit } from '../../../forge/errors.ts';
import type { Cell } from '../../platform/cell.ts';
import { open } from '../../platform/crypto/keyring.ts';
import { revokeToken } from '../../repositories/forges.ts';
import { isGone } from '../../tenancy/standing.ts';
import { findTenant } from '../../tenancy/tenants.ts';
import { isLeased } from '../jobs/job.ts';
import { type JobName, readJob } from '../jobs/store.ts';
import { changeTokens, contextOf, type Issued, readTokens } from './store.ts';

export async function revokeTokens(cell: Cell, name: JobName): Promise<void> {
  // In this order, or a new attempt's token could pass for one whose job is still queued.
  const tokens = await readTokens(cell, name);
  if (!tokens?.issued.length) return;
  // A removal may not get as far as the jobs before their tokens are revoked.
  const job = isGone(await findTenant(cell, name.tenant)) ? undefined : (await readJob(cell, name))?.value;
  const spent = tokens.issued.filter(({ epoch }) => !isLeased(job) || epoch !== job.epoch);

  const { tries = 0 } = tokens;
  const retries = await Promise.all(spent.map((issued) => revoke(cell, name, issued, tries)));
  const gone = new Set(
    spent.filter((_, index) => retries[index] === undefined).map(({ token }) => token.text),
  );
  const times = retries.filter((at) => at !== undefined);
  await changeTokens(cell, name, (current) => {
    if (!current) return current;
    const issued = current.issued.filter(({ token }) => !gone.has(token.text));
    // A rival may have failed on the tokens of an attempt that has ended since.
    const rivals = issued.length > 0 && current.retryAt !== tokens.retryAt ? current.retryAt : undefined;
    return times.length > 0
      ? { ...current, issued, retryAt: Math.min(...times), tries: tries + 1 }
      : { ...current, issued, retryAt: rivals };
  });
}

/** Returns when to try again, if the token may still be valid. */
async function revoke(
  cell: Cell,
  job: JobName,
  { token, expiresAt }: Issued,
  tries: number,
): Promise<number | undefined> {
  if (expiresAt <= cell.clock.now()) return undefined;
  try {
    await revokeToken(cell, await open(cell.keyring, token, contextOf(job)));
    return undefined;
  } catch (error) {
    if (!(error instanceof ForgeUnavailable || error instanceof ForgeRefused)) throw error;
    cell.log.warn('token not revoked', { job: job.id, error });
    cell.metrics?.addMetric('GitHubFailures', 'Count', 1);
    if (error instanceof SecondaryLimit) return error.retryAtAfter(tries);
    return error instanceof RateLimited ? error.retryAt : cell.clock.now() + cell.settings.followUpMs;
  }
}
