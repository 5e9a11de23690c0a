import { existsSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { passwordsInUrls, withoutUrlCredentials } from '../core/url-credentials.ts';
import { createFile, readSettings, type Seeding } from './seeding.ts';

const DockerConfig = z.object({
  currentContext: z.string().optional(),
  proxies: z.unknown().optional(),
  cliPluginsExtraDirs: z.array(z.string()).default([]),
});

/** A client that knows no login saves its first in the system's keychain. With this one, it uses the file. */
const PLACEHOLDER_LOGIN = { 'registry.invalid': {} };

/** Makes a DOCKER_CONFIG folder that reaches the user's engine and plugins, and has none of their logins. */
export async function copyDockerSettings(
  { env, from, trusted, log }: Omit<Seeding, 'home' | 'support'>,
  jobs: string,
): Promise<void> {
  const users = env.DOCKER_CONFIG || join(from, '.docker');
  const config = await readSettings(join(users, 'config.json'))
    .then((text) => DockerConfig.parse(JSON.parse(text ?? '{}')))
    .catch(() => DockerConfig.parse({}));
  config.cliPluginsExtraDirs.push(join(users, 'cli-plugins'));
  const text = JSON.stringify({ ...config, auths: PLACEHOLDER_LOGIN });
  for (const password of passwordsInUrls(text)) log.masker.add(password);
  createFile(join(jobs, 'config.json'), trusted ? text : withoutUrlCredentials(text));

  // A context's TLS keys, which lie beside these, are a login too.
  const contexts = 'contexts/meta';
  if (existsSync(join(users, contexts)))
    await cp(join(users, contexts), join(jobs, contexts), { recursive: true, dereference: true });
}

/** Whether `docker login` has added to such a folder. */
export async function hasDockerLogin(folder: string): Promise<boolean> {
  return /"(auth|identitytoken|credHelpers|credsStore)"/.test(
    (await readSettings(join(folder, 'config.json'))) ?? '',
  );
}
