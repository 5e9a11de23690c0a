// For each format of settings: what of it is about reaching a registry. Pure.
import { parse as parseToml, stringify as toToml } from 'smol-toml';
import { parse as parseYaml, stringify as toYaml } from 'yaml';
import * as z from 'zod';
import type { Environment } from '../execution.ts';

interface Context {
  env: Environment;
  /** Whether the job may have this secret. */
  keep(secret: string): boolean;
}

export type Filter = (text: string, context: Context) => string;

const NETWORK =
  /registr|index|mirror|source|channel|proxy|cert|ssl|^ca(file|path|_directory)?(\[\])?$|cafile|trust|native-tls|insecure-host|find-links|timeout|retries|^go(private|sumdb|nosumdb|insecure)$|^npmScopes$/i;
const SECRET = /password|token|secret|_auth$|authident|proxy.user$/i;
/** Registries whose login also publishes, and which a workflow that runs on GitHub logs in to by itself. */
const PUBLIC_REGISTRY = /\/\/registry\.(npmjs\.org|yarnpkg\.com)/;

function settingOf(line: string): { name: string; value: string } {
  const [, name = '', value = ''] = /^\s*([^=\s]*)\s*[=:]?\s*(.*?)\s*$/.exec(line) ?? [];
  return { name, value: value.replace(/^(["'])(.*)\1$/, '$2') };
}

/** Lines of `name = value`, under optional `[sections]`. An indented line continues the one before. */
export const networkLines: Filter = (text, { keep }) =>
  text
    .split(/\n(?![ \t]+(?![\w.-]+\s*=)\S)/)
    .filter((entry) => {
      const { name, value } = settingOf(entry.replaceAll('\n', ' '));
      if (name.startsWith('[')) return true;
      return !/^[#;]/.test(name) && NETWORK.test(name) && (!SECRET.test(name) || keep(value));
    })
    .map((entry) => `${entry}\n`)
    .join('');

/** A login's line is named for its registry, as in `//host/path/:_authToken=…`. */
export const npmrc: Filter = (text, { env, keep }) => {
  const expand = (line: string) => line.replace(/\$\{(\w+)\??\}/g, (_, name) => env[name] ?? '');
  const lines = text.split(/\r?\n/).map(expand);
  const settings = lines.map((line) => ({ line, ...settingOf(line) }));
  const registries = settings
    .filter(({ name, value }) => /^(@.*:)?registry$/.test(name) && !PUBLIC_REGISTRY.test(value))
    .map(({ value }) => `${value.replace(/^https?:/, '')}/`);
  return settings
    .filter(({ name, value }) => {
      const [, registry, field = ''] = /^(\/\/.*):([^:]*)$/.exec(name) ?? [];
      if (registry === undefined) return !/^[#;]/.test(name) && NETWORK.test(name);
      return registries.some((each) => each.startsWith(registry)) && (!SECRET.test(field) || keep(value));
    })
    .map(({ line }) => `${line}\n`)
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

export const networkYaml: Filter = (text, context) =>
  toYaml(prune(parseYaml(text, { logLevel: 'error' }), NETWORK, context));

export const uvConfig: Filter = (text, context) => toToml(prune(parseToml(text), NETWORK, context));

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
