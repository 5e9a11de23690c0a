import { unescape as decode } from 'node:querystring';

/** `user:password@` or `token@` in a URL. A proxy's address may lack the scheme. */
const USER_INFO = /(?<=:\/\/|^(?=[^\s/]*@[\w.-]+:\d))[^\s/"'<>]+@/g;

export function withoutUrlCredentials(text: string): string {
  return text.replace(USER_INFO, '');
}

/** Both as they are written and decoded. A name alone counts only if it is long enough to be a token. */
export function passwordsInUrls(text: string): string[] {
  return [...text.matchAll(USER_INFO)].flatMap(([found]) => {
    const [, user = '', password] = /^([^:]*)(?::(.*))?@$/.exec(found) ?? [];
    const secret = password || (user.length >= 16 ? user : undefined);
    return secret ? [secret, decode(secret)] : [];
  });
}
