/** The App's two identities: itself, by a JWT, and one of its installations, by a token that is kept. */
import { createPrivateKey } from 'node:crypto';
import { SignJWT } from 'jose/jwt/sign';
import { ForgeRefused, RateLimited, SecondaryLimit } from '../errors.ts';
import type { Token } from '../forge.ts';
import type { Host, Signer } from './api.ts';

export interface App {
  appId: number;
  /** PEM, as GitHub issues it. */
  privateKey: string;
}

type Expiring = Pick<Token, 'token' | 'expiresAt'>;

/** A token is replaced this long before it expires. */
const MARGIN_MS = 120_000;

export function appSigner(host: Host, { appId, privateKey }: App): Signer {
  return signerOf(host, async () => {
    // GitHub allows ten minutes by its own clock, which may differ from ours either way.
    const issued = Math.floor(host.now() / 1000) - 60;
    const expires = issued + 600;
    const token = await new SignJWT({ iss: String(appId), iat: issued, exp: expires })
      .setProtectedHeader({ alg: 'RS256', typ: 'JWT' })
      .sign(createPrivateKey(privateKey));
    return { token, expiresAt: expires * 1000 };
  });
}

/** Keeps one token, which concurrent calls share, and keeps quiet while the identity is rate limited. */
export function signerOf(host: Host, mint: () => Promise<Expiring>): Signer {
  let kept: Expiring | undefined;
  let minting: Promise<Expiring> | undefined;
  let quietUntil = 0;
  let limitsInARow = 0;

  async function renew(): Promise<Expiring> {
    minting ??= mint().finally(() => {
      minting = undefined;
    });
    kept = await minting;
    return kept;
  }

  const withToken: Signer = async (send) => {
    const old = kept;
    if (old && old.expiresAt - host.now() > MARGIN_MS) {
      try {
        return await send(old.token);
      } catch (error) {
        if (!(error instanceof ForgeRefused) || error.status !== 401) throw error;
        if (kept === old) kept = undefined;
      }
    }
    return send((await renew()).token);
  };

  return async (send) => {
    if (host.now() < quietUntil) throw new RateLimited(quietUntil);
    try {
      const reply = await withToken(send);
      limitsInARow = 0;
      return reply;
    } catch (error) {
      // Calls that were under way together have met the same limit.
      if (error instanceof SecondaryLimit && host.now() >= quietUntil)
        quietUntil = error.retryAtAfter(limitsInARow++);
      if (error instanceof RateLimited) quietUntil = Math.max(quietUntil, error.retryAt);
      throw error;
    }
  };
}
