import { join } from 'node:path';

/** The commit of each release, by the version of the format that it stored. Today's code opens the data of all. */
export const RELEASES = { 1: '726ea0b' };

/** Where `npm run build-releases` puts a release's checkout. */
export function releaseFolder(commit: string): string {
  return join(import.meta.dirname, '../.releases', commit);
}
