// For each format of settings: what of it is about reaching a registry. Pure.
import { parse as parseToml, stringify as toToml } from 'smol-toml';
import { parse as parseYaml, stringify as toYaml } from 'yaml';
import * as z from 'zod';
import type { Environment } from '../core/execution.ts';
import { pick } from '../core/inherited-env.ts';

interface Context {
  env: Environment;
  /** Whether the job may have this secret. */
  keep(secret: string): boolean;
}

export type Filter = (text: string, context: Context) => string;

const SECRET = /password|token|_auth$|authident|proxy.user$|client.cert|keyfile/i;
/** Registries whose login also publishes, and which a workflow that runs on GitHub logs in to by itself. */
const PUBLIC_REGISTRY = /\/\/registry\.(npmjs\.org|yarnpkg\.com)/;

function settingOf(line: string): { name: string; value: string } {
  const [, name = '', value = ''] = /^\s*([^=\s]*)\s*[=:]?\s*(.*?)\s*$/.exec(line) ?? [];
  return { name, value: value.replace(/^(["'])(.*)\1$/, '$2') };
}

/** npm and Yarn read `${NAME}` from the environment, of which the job has only a part. */
function expandVariables(text: string, env: Environment): string {
  return text.replace(/\$\{(\w+)(?:\?|:?-([^}]*))?\}/g, (_, name, fallback = '') => env[name] ?? fallback);
}

/** For lines of `name = value`, under optional `[sections]`. An indented line continues the one before. */
function lines(wanted: RegExp): Filter {
  return (text, { keep }) =>
    text
      .split(/\n(?![ \t]+(?![\w.-]+\s*=)\S)/)
      .filter((entry) => {
        const { name, value } = settingOf(entry.replaceAll('\n', ' '));
        return name.startsWith('[') || (wanted.test(name) && (!SECRET.test(name) || keep(value)));
      })
      .map((entry) => `${entry}\n`)
      .join('');
}

export const pipConf = lines(
  /^((extra.)?index(.url)?|no.index|find.links|trusted.host|proxy|(client.)?cert|(default.)?timeout|retries):?$/,
);
export const goEnv = lines(/^GO((NO)?PROXY|(NO)?SUMDB|PRIVATE|INSECURE)$/);
export const gradleProperties = lines(
  /^systemProp\.(https?\.(proxy\w+|nonProxyHosts)|javax\.net\.ssl\.trustStore\w*)$/,
);
export const bundlerConfig = lines(
  /^BUNDLE_(MIRROR__(ALL|HTTPS?:.*)|SSL_CA_CERT|SSL_VERIFY_MODE|TIMEOUT|RETRY):$/,
);
export const curlrc = lines(/^(--)?((no)?proxy|proxy-user|cacert|capath):?$/);
export const wgetrc = lines(/^((use|https?|no).?proxy|proxy.?(user|password)|ca.?(certificate|directory))$/i);

const NPM_NETWORK =
  /^"?((@.*:)?registry|(https-|no)?proxy|ca(file|\[\])?|strict-ssl|always-auth|fetch-[\w-]+|network-timeout|[\w-]+mirror|disturl)"?$/;
export const yarnrc = lines(NPM_NETWORK);

/** Whoever sets a prefix cannot write to Node's own. It is not for everyone, since nvm refuses to work with one. */
const JOBS_NPM_PREFIX = 'prefix=${HOME}/.local';

/** A login's line is named for its registry, as in `//host/path/:_authToken=…`. */
export const npmrc: Filter = (text, { env, keep }) => {
  const settings = expandVariables(text, env)
    .split(/\r?\n/)
    .map((line) => ({ line, ...settingOf(line) }));
  const registries = [
    ...settings.filter(({ name }) => /^(@.*:)?registry$/.test(name)).map(({ value }) => value),
    ...Object.values(pick(env, (name) => /^npm_config_registry$/i.test(name))),
  ]
    .filter((address) => !PUBLIC_REGISTRY.test(address))
    .map((address) => `${address.replace(/^https?:/, '')}/`);
  return settings
    .filter(({ name, value }) => {
      const [, registry, field = ''] = /^(\/\/.*):([^:]*)$/.exec(name) ?? [];
      if (registry === undefined) return NPM_NETWORK.test(name) || name === 'prefix';
      return registries.some((each) => each.startsWith(registry)) && (!SECRET.test(field) || keep(value));
    })
    .map(({ line, name }) => `${name === 'prefix' ? JOBS_NPM_PREFIX : line}\n`)
    .join('');
};

const Table = z.record(z.string(), z.unknown());

/** The top-level entries that are `wanted`, less the secrets that the job may not have. */
function prune(document: unknown, wanted: RegExp, { keep }: Context): Record<string, unknown> {
  const withoutSecrets = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(withoutSecrets);
    const table = Table.safeParse(value).data;
    return table ? entriesOf(table, () => true) : value;
  };
  const entriesOf = (table: Record<string, unknown>, want: (name: string) => boolean) =>
    Object.fromEntries(
      Object.entries(table)
        .filter(([name]) => want(name) && !PUBLIC_REGISTRY.test(name))
        .filter(([name, value]) => !SECRET.test(name) || keep(String(value)))
        .map(([name, value]) => [name, withoutSecrets(value)]),
    );
  return entriesOf(Table.safeParse(document).data ?? {}, (name) => wanted.test(name));
}

function yaml(wanted: RegExp): Filter {
  return (text, context) => toYaml(prune(parseYaml(text, { logLevel: 'error' }), wanted, context));
}

export const gemrc = yaml(/^:?(sources|http_proxy|ssl_ca_cert|ssl_verify_mode)$/);
export const condarc = yaml(/^((default_|custom_)?channels|channel_alias|proxy_servers|ssl_verify)$/);

const YARN_NETWORK =
  /^(npm(RegistryServer|Scopes|Registries|AlwaysAuth|Auth\w+)|https?(Proxy|CaFilePath|Timeout)|caFilePath|enableStrictSsl|unsafeHttpWhitelist)$/;

/** A login stands beside its registry's address, at the top or in a scope. With no address, it is npmjs.org's. */
export const yarnrcYml: Filter = (text, context) => {
  const settings = Table.parse(parseYaml(expandVariables(text, context.env), { logLevel: 'error' }) ?? {});
  const scopes = z.record(z.string(), Table).parse(settings.npmScopes ?? {});
  for (const table of [settings, ...Object.values(scopes)]) {
    const server = table.npmRegistryServer ?? settings.npmRegistryServer;
    if (server && !PUBLIC_REGISTRY.test(String(server))) continue;
    for (const login of ['npmAuthToken', 'npmAuthIdent', 'npmAlwaysAuth']) delete table[login];
  }
  return toYaml(prune({ ...settings, npmScopes: scopes }, YARN_NETWORK, context));
};

export const uvConfig: Filter = (text, context) =>
  toToml(
    prune(
      parseToml(text),
      /^((extra-)?index(-url|-strategy)?|find-links|native-tls|allow-insecure-host|[\w-]+-mirror)$/,
      context,
    ),
  );

/** Not `[registry]`, which holds the token of crates.io. */
export const cargoConfig: Filter = (text, context) =>
  toToml(prune(parseToml(text), /^(source|registries|http|net)$/, context));

/** A `<server>` is a login, for the mirror or repository that has its id. */
export const mavenSettings: Filter = (text, { keep }) => {
  const elements = (names: string) => new RegExp(`<(${names})>(.*?)</\\1>`, 'gs');
  const idOf = (element: string) => /<id>\s*(.*?)\s*<\/id>/s.exec(element)?.[1];
  const settings = text.replace(/<!--.*?-->/gs, '').replace(elements('localRepository|properties'), '');
  const sources = settings.match(elements('mirror|repository|pluginRepository'))?.map(idOf) ?? [];
  const login = (server: string): string => {
    if (!sources.includes(idOf(server))) return '';
    // A `<value>` is that of an HTTP header.
    const secrets = [...server.matchAll(elements('password|passphrase|value'))];
    return secrets.every(([, , secret = '']) => keep(secret)) ? server : '';
  };
  return settings
    .replace(elements('server'), login)
    .replace(elements('password'), (element, _, secret) => (keep(secret) ? element : ''));
};

/** The master password, with which those of `mavenSettings` may be encrypted. */
export const mavenSecurity: Filter = (text, { keep }) =>
  keep(/<master>(.*?)</s.exec(text)?.[1] ?? '') ? text : '';
