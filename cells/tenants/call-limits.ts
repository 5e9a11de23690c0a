/**
 * Whose allowance of calls a request uses. An allowance is named by a hash of its secret, so a request can be refused
 * before it is authorized, and nobody can use up another's.
 */
import { ApiError } from '../../protocol/errors.ts';
import { machineOf } from '../../protocol/machines.ts';
import type { Route } from '../../protocol/route.ts';
import { isPass } from '../../protocol/tokens.ts';
import type { Cell } from '../cell.ts';
import type { Settings } from '../config.ts';
import { sha256 } from '../ids.ts';
import { readCredential } from '../jobs/credentials.ts';
import { findSessionToken } from '../sessions/store.ts';
import { countCall } from '../store/call-rate.ts';

type CallerKind = keyof Settings['callsPerSecond'];

const NOUNS: Record<CallerKind, string> = {
  job: 'a job',
  lease: "a job's runner",
  token: 'a token and its sessions',
  pool: "the runners that share a pool's token",
  permit: "the viewers of a job's log",
};

const hashOf = (secret: string): string => sha256(secret).toString('hex');

export async function limitToken(cell: Cell, token: string, { access }: Route): Promise<void> {
  // The platform admin's token has no such prefix. The router uses it for every tenant's deliveries and moves.
  if (!token.startsWith('wgl_')) return;
  const job = readCredential('job', token) ?? readCredential('actions', token);
  if (job) return limit(cell, 'job', job.claim);
  // Steps cannot learn this token, so whatever they do, heartbeats, logs and the report get through.
  const lease = readCredential('lease', token);
  if (lease) return limit(cell, 'lease', lease.claim);
  // Or each new session would add to its token's allowance.
  const parent = isPass('session', token) ? await findSessionToken(cell, token) : undefined;
  const isShared = access === 'runner' && !machineOf(token);
  return limit(cell, isShared ? 'pool' : 'token', parent?.sha256 ?? hashOf(token));
}

export function limitPermit(cell: Cell, permit: string): Promise<void> {
  return limit(cell, 'permit', hashOf(permit));
}

async function limit(cell: Cell, kind: CallerKind, hash: string): Promise<void> {
  const perSecond = cell.settings.callsPerSecond[kind];
  const waitMs = await countCall(cell, `${kind} ${hash}`, perSecond);
  if (waitMs === undefined) return;
  const seconds = Math.ceil(waitMs / 1000);
  throw new ApiError(
    'rate-limited',
    `${NOUNS[kind]} may make ${perSecond} ${perSecond === 1 ? 'call' : 'calls'} a second. Try again in ${seconds} s.`,
    {
      retryAfterMs: seconds * 1000,
    },
  );
}
