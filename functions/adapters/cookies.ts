/**
 * A session has two halves. One is an HttpOnly cookie, which no script can read. The other is the page's key,
 * which no other origin can read or make a browser send. That stops cross-site requests, and also a server on
 * another port of this machine, to which browsers do hand the cookie.
 */
import { idOf, isPass } from '../../protocol/core/tokens.ts';

/** An HTTP API lists the cookies, and a REST API leaves them in their header. */
interface Request {
  cookies?: string[];
  headers: Record<string, string | undefined>;
}

/** An answer that also sets a cookie. */
export class WithCookie {
  readonly body: object;
  readonly cookie: string;

  constructor(body: object, cookie: string) {
    this.body = body;
    this.cookie = cookie;
  }
}

/** Named for its session, since cells on one host would otherwise overwrite each other's. */
function nameFor(key: string): string {
  return `waggle-${idOf(key)}`;
}

export function withItsCookie(token: string, { cookies, headers }: Request): string {
  if (!isPass('session', token)) return token;
  const prefix = `${nameFor(token)}=`;
  const cookie = (cookies ?? headers.cookie?.split(/; */))?.find((each) => each.startsWith(prefix));
  return token + (cookie?.slice(prefix.length) ?? '');
}

export function sessionCookie(key: string, value: string, lastsMs: number, origin: string): string {
  return [
    `${nameFor(key)}=${value}`,
    `Max-Age=${Math.ceil(lastsMs / 1000)}`,
    'Path=/',
    'HttpOnly',
    'SameSite=Strict',
    ...(origin.startsWith('https:') ? ['Secure'] : []),
  ].join('; ');
}
