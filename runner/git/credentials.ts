import { rm, writeFile } from 'node:fs/promises';
import type { Strings } from '../../protocol/core/names.ts';

function header(token: string): string {
  return `AUTHORIZATION: basic ${Buffer.from(`x-access-token:${token}`).toString('base64')}`;
}

/** Settings that make git send the token to addresses under `url`, and to no others. */
export function sending(token: string, url: string): Strings {
  return /^https?:/.test(url) ? { [`http.${url}.extraHeader`]: header(token) } : {};
}

/** The same, as a file for a repository's settings to include. */
export async function writeCredentials(file: string, token: string, url: string): Promise<void> {
  // A step may have put a link in its place.
  await rm(file, { force: true });
  await writeFile(file, `[http ${JSON.stringify(`${url}/`)}]\n\textraHeader = ${header(token)}\n`, {
    flag: 'wx',
  });
}
