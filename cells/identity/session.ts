/** A sign-in code, and the session that it turns into. Pure. */
import * as z from 'zod';
import { Viewer } from '../../protocol/admin/sessions.ts';
import { Instant } from '../../protocol/core/names.ts';
import { DAY_MS, HOUR_MS } from '../../protocol/core/time.ts';

export const CODE_MS = 10 * 60_000;
const MEMBER_MS = 7 * DAY_MS;
const OPERATOR_MS = 12 * HOUR_MS;

export const Session = z.object({
  state: z.enum(['code', 'session', 'ended']),
  /** Of the code, and then of the session's two halves. */
  sha256: z.string(),
  viewer: Viewer,
  /** What it lasts no longer than: a token's id, or a fingerprint of the platform admin's token. */
  parent: z.string(),
  parentExpiresAt: Instant.optional(),
  expiresAt: Instant,
});
export type Session = z.infer<typeof Session>;

export function opens(
  session: Session | undefined,
  state: Session['state'],
  sha256: string,
  now: number,
): session is Session {
  return session?.state === state && session.sha256 === sha256 && now < session.expiresAt;
}

export function begun(code: Session, sha256: string, now: number): Session {
  const lasts = code.viewer.role === 'admin' ? OPERATOR_MS : MEMBER_MS;
  return {
    ...code,
    state: 'session',
    sha256,
    expiresAt: Math.min(now + lasts, code.parentExpiresAt ?? Infinity),
  };
}
