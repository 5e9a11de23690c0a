/** The tokens that a job has been given and that are not yet revoked. GitHub revokes one only for whoever has it. */

import pMap from 'p-map';
import * as z from 'zod';
import { Instant } from '../../../protocol/core/names.ts';
import type { Cell } from '../../platform/cell.ts';
import { Sealed } from '../../platform/crypto/keyring.ts';
import { valueIfSound } from '../../platform/dead-letters.ts';
import { putOff } from '../../platform/due.ts';
import { FAN_OUT } from '../../platform/runtime/batches.ts';
import { type Key, keyOf, soleKey } from '../../platform/store/item.ts';
import type { Kind } from '../../platform/store/kind.ts';
import type { Job } from '../jobs/job.ts';
import type { JobName } from '../jobs/store.ts';

const Issued = z.object({
  epoch: z.int(),
  token: Sealed,
  permissions: z.record(z.string(), z.string()),
  renewAt: Instant,
  expiresAt: Instant,
});
export type Issued = z.infer<typeof Issued>;

const Tokens = z.object({
  issued: z.array(Issued),
  /** It still has to be revoked: GitHub has not taken it, or the tenant has been removed. */
  retryAt: Instant.optional(),
  /** How often it has been tried. */
  tries: z.int().optional(),
  expiresAt: Instant,
});
export type Tokens = z.infer<typeof Tokens>;

export const GITHUB_TOKENS = {
  name: 'github-token',
  owner: 'tenant',
  move: { pass: 'history', as: 'copy' },
  sealed: ({ issued }) => issued.map(({ token }) => token),
  schema: Tokens,
  dueAt: ({ retryAt }) => retryAt,
  expiresAt: ({ expiresAt }) => expiresAt,
} satisfies Kind<Tokens>;

const tokensKey = ({ tenant, id }: JobName) => soleKey(GITHUB_TOKENS.name, tenant, id);

export const contextOf = ({ tenant, id }: JobName): string => `github token ${tenant} ${id}`;

export function readTokens(cell: Cell, job: JobName): Promise<Tokens | undefined> {
  return cell.table.get(GITHUB_TOKENS, tokensKey(job));
}

export function changeTokens<Next extends Tokens | undefined>(
  cell: Cell,
  job: JobName,
  decide: (tokens: Tokens | undefined) => Next,
): Promise<Next> {
  return cell.table.change(GITHUB_TOKENS, tokensKey(job), decide);
}

function askToRevoke(cell: Cell, { tenant, id: job }: JobName): Promise<void> {
  return cell.queues.send('checks', [{ message: { kind: 'revoke', tenant, job }, group: tenant }]);
}

/** Part of a job's follow-up when an attempt ends. Only the jobs that have checks came from GitHub. */
export async function retireTokens(cell: Cell, job: Job): Promise<void> {
  if (job.attempts.length > 0 && job.audience?.includes('checks')) await askToRevoke(cell, job);
}

/** For a removal: of these items, those that hold a valid token. They are made due, so that it is revoked. */
export async function spareValidTokens(cell: Cell, keys: Key[]): Promise<Key[]> {
  const now = cell.clock.now();
  const items = await cell.table.raw.getMany(keys);
  const spared = items
    .filter((item) =>
      valueIfSound(cell, GITHUB_TOKENS, item)?.issued.some(({ expiresAt }) => expiresAt > now),
    )
    .map(keyOf);
  const makeDue = (tokens?: Tokens) => (tokens && !tokens.retryAt ? { ...tokens, retryAt: now } : tokens);
  await pMap(spared, (key) => cell.table.change(GITHUB_TOKENS, key, makeDue), FAN_OUT);
  return spared;
}

export async function sweepTokens(cell: Cell, job: JobName): Promise<void> {
  if (await putOff(cell, GITHUB_TOKENS, tokensKey(job))) await askToRevoke(cell, job);
}
