/** What `boot.sh` is told. The files come by signed URLs, so a machine needs no AWS credentials. */
import { readFileSync } from 'node:fs';
import { quote } from 'shlex';
import type { Architecture } from '../../../../protocol/ci/provisions.ts';
import type { Strings } from '../../../../protocol/core/names.ts';
import { Bucket } from '../../../platform/store/bucket.ts';
import type { Account } from './account.ts';

/** It is the same in each URL, and may have 4,096 characters. Fargate takes 8,192 in all, so it is passed once. */
const SESSION_TOKEN = /&X-Amz-Security-Token=([^&]*)/;

export async function bootEnvironment(
  { s3, boot: { cellUrl, bucket, runner, npm, node } }: Account,
  architecture: Architecture,
  token: string,
): Promise<Strings> {
  const files = new Bucket(s3, bucket);
  const environment: Strings = { WAGGLE_URL: cellUrl, WAGGLE_MACHINE_TOKEN: token };
  for (const [name, { key, sha256 }] of Object.entries({
    RUNNER: runner,
    NPM: npm,
    NODE: node[architecture],
  })) {
    const url = await files.downloadUrl(key);
    environment[`WAGGLE_${name}_URL`] = url.replace(SESSION_TOKEN, '');
    const [, session] = SESSION_TOKEN.exec(url) ?? [];
    if (session) environment.WAGGLE_URL_SESSION = decodeURIComponent(session);
    environment[`WAGGLE_${name}_SHA256`] = sha256;
  }
  return environment;
}

/** The script, with its environment set at the top. The build puts a copy of it beside the autoscaler's bundle. */
export function userData(environment: Strings): string {
  const [shebang, ...script] = readFileSync(new URL('boot.sh', import.meta.url), 'utf8').split('\n');
  const exports = Object.entries(environment).map(([name, value]) => `export ${name}=${quote(value)}`);
  return [shebang, ...exports, ...script].join('\n');
}
