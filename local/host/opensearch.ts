import * as z from 'zod';
import { messageOf } from '../../protocol/core/errors.ts';
import { SECOND_MS } from '../../protocol/core/time.ts';
import { CannotStart } from '../core/cannot-start.ts';

const Health = z.object({ cluster_name: z.string() });

/** A mistake in the address would otherwise show only as an index that never comes. */
export async function requireOpenSearch(url: string): Promise<void> {
  const refuse = (why: string): never => {
    throw new CannotStart(`there is no OpenSearch to use at ${url}: ${why}`);
  };
  const signal = AbortSignal.timeout(10 * SECOND_MS);
  const response = await fetch(`${url}/_cluster/health`, { signal, redirect: 'manual' }).catch(
    (error: Error) => refuse(messageOf(error.cause ?? error)),
  );
  const answer: unknown = await response.json().catch(() => undefined);
  if (response.status === 401) refuse('it asks for a password, and Waggle has none to give');
  if (!Health.safeParse(answer).success)
    refuse(`its answer, with status ${response.status}, is not a cluster's`);
}
