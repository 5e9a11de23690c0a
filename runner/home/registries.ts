// Package managers' settings, cut down to how this machine reaches registries. Others, such as the place of a cache,
// would lead a job back to the user's files.
//
// A workflow knows nothing of this machine's mirror, so it gets the login for that. It gets no other, such as the
// one that publishes to npm or crates.io. A fork's job gets no login at all.
import { join } from 'node:path';
import { passwordsInUrls, withoutUrlCredentials } from '../core/url-credentials.ts';
import { createFile, readSettings, type Seeding, userConfigFolder } from './seeding.ts';
import * as filters from './settings-filters.ts';

const MACOS_CONFIG = 'Library/Application Support';

interface SettingsFile {
  /** Its path in a home. */
  path: string;
  /** Where the user's is, if a variable has moved it. */
  movedTo?: string;
  filter: filters.Filter;
}

function settingsFiles({ env }: Seeding): SettingsFile[] {
  const inside = (folder: string | undefined, name: string) => folder && join(folder, name);
  return [
    {
      path: '.npmrc',
      filter: filters.npmrc,
      movedTo: env.NPM_CONFIG_USERCONFIG ?? env.npm_config_userconfig,
    },
    { path: '.config/pnpm/rc', filter: filters.npmrc },
    { path: '.yarnrc', filter: filters.yarnrc },
    { path: '.yarnrc.yml', filter: filters.yarnrcYml },
    { path: '.config/pip/pip.conf', filter: filters.pipConf, movedTo: env.PIP_CONFIG_FILE },
    { path: '.pip/pip.conf', filter: filters.pipConf },
    { path: `${MACOS_CONFIG}/pip/pip.conf`, filter: filters.pipConf },
    { path: '.config/uv/uv.toml', filter: filters.uvConfig },
    { path: '.condarc', filter: filters.condarc },
    ...['config', 'config.toml', 'credentials.toml'].map((name) => ({
      path: `.cargo/${name}`,
      filter: filters.cargoConfig,
      movedTo: inside(env.CARGO_HOME, name),
    })),
    { path: '.config/go/env', filter: filters.goEnv, movedTo: env.GOENV },
    { path: `${MACOS_CONFIG}/go/env`, filter: filters.goEnv },
    { path: '.m2/settings.xml', filter: filters.mavenSettings },
    { path: '.m2/settings-security.xml', filter: filters.mavenSecurity },
    {
      path: '.gradle/gradle.properties',
      filter: filters.gradleProperties,
      movedTo: inside(env.GRADLE_USER_HOME, 'gradle.properties'),
    },
    { path: '.gemrc', filter: filters.gemrc },
    { path: '.bundle/config', filter: filters.bundlerConfig },
    { path: '.curlrc', filter: filters.curlrc },
    { path: '.wgetrc', filter: filters.wgetrc },
  ];
}

export async function copyRegistrySettings(seeding: Seeding): Promise<void> {
  const { env, from, home, trusted, log } = seeding;
  const copy = async ({ path, movedTo, filter }: SettingsFile): Promise<void> => {
    const usual = path.startsWith('.config/')
      ? join(userConfigFolder(seeding), path.slice('.config/'.length))
      : join(from, path);
    const text = await readSettings(movedTo || usual);
    if (text === undefined) return;
    const keep = (secret: string): boolean => {
      if (trusted) log.masker.add(secret);
      return trusted;
    };
    // A certificate's path, for one, may begin with `~`.
    const kept = filter(text, { env, keep }).replace(/(?<=[\s="'])~\//g, () => `${from}/`);
    for (const password of passwordsInUrls(kept)) keep(password);
    if (kept.trim()) createFile(join(home, path), trusted ? kept : withoutUrlCredentials(kept));
  };
  await Promise.all(
    settingsFiles(seeding).map((file) =>
      // Not the parser's message, which quotes the file.
      copy(file).catch(() =>
        log.warn(`The runner's ~/${file.path} is not valid, so the job goes without it.`),
      ),
    ),
  );
}
