import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pick } from '../core/inherited-env.ts';
import { passwordsInUrls, withoutUrlCredentials } from '../core/url-credentials.ts';
import { capture } from '../processes/capture.ts';
import { createFile, type Seeding, userConfigFolder } from './seeding.ts';

/** Proxies, certificates and mirrors. A rewrite that adds a login, or leads to SSH, is the user's own. */
const NETWORK =
  /^(http\.(.*\.)?(proxy|sslcainfo|sslcapath|sslverify|sslbackend)|url\.https?:[^@]*\.insteadof)$/;

/** An empty helper turns off those of the system's settings, such as the keychain of macOS. */
const NO_HELPERS = '[credential]\n\thelper =\n';

/** As on GitHub's machines, the job has no name or email address to commit with. */
export async function copyGitSettings(seeding: Seeding): Promise<void> {
  const { from, home, trusted, log } = seeding;
  const sections = (await userSettings(seeding)).flatMap((entry) => {
    const [key = '', given = 'true'] = entry.split('\n');
    if (!NETWORK.test(key)) return [];
    for (const password of passwordsInUrls(given)) log.masker.add(password);
    const value = (trusted ? given : withoutUrlCredentials(given)).replace(/^~\//, () => `${from}/`);
    const [, section, subsection, name] = /^(\w+)\.(?:(.*)\.)?(\w+)$/.exec(key) ?? [];
    const header = subsection === undefined ? section : `${section} ${JSON.stringify(subsection)}`;
    return `[${header}]\n\t${name} = ${JSON.stringify(value)}\n`;
  });
  createFile(join(home, '.gitconfig'), [NO_HELPERS, ...sections].join(''));
}

/** Each is a key, a line break and a value. */
async function userSettings(seeding: Seeding): Promise<string[]> {
  const { from, home } = seeding;
  const env = { ...pick(seeding.env, (name) => name === 'PATH'), HOME: from };
  const files = [join(userConfigFolder(seeding), 'git/config'), join(from, '.gitconfig')].filter(existsSync);
  const listings = files.map((file) =>
    capture('git', ['config', '--file', file, '--includes', '--null', '--list'], { cwd: home, env }).catch(
      () => '',
    ),
  );
  return (await Promise.all(listings)).flatMap((listing) => listing.split('\0'));
}
