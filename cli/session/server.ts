import { Client } from '../../protocol/client/client.ts';
import { CellName, keepsTokensPrivate } from '../../protocol/core/cells.ts';
import { BadInput, validated } from '../core/bad-input.ts';
import { savedLogin } from './saved-login.ts';

export interface ServerOptions {
  url?: string;
  token?: string;
  cell?: string;
}

/** So that one shell can hold a tenant's token, and the admin's or a runner's beside it. */
const TOKEN_VARIABLES = {
  tenant: ['WAGGLE_TOKEN'],
  admin: ['WAGGLE_ADMIN_TOKEN', 'WAGGLE_TOKEN'],
  either: ['WAGGLE_TOKEN', 'WAGGLE_ADMIN_TOKEN'],
  runner: ['WAGGLE_RUNNER_TOKEN', 'WAGGLE_TOKEN'],
};

export type Caller = keyof typeof TOKEN_VARIABLES;

export function configuredUrl({ url }: ServerOptions): string | undefined {
  return url || savedLogin()?.url;
}

export function checkedUrl(url: string): string {
  const parsed = URL.parse(url);
  if (!parsed || !/^https?:$/.test(parsed.protocol))
    throw new BadInput(`the server "${url}" is not an http:// or https:// URL`);
  if (!keepsTokensPrivate(parsed)) {
    throw new BadInput(
      `${url} would carry the token unencrypted. Use https://; http:// is for this machine alone`,
    );
  }
  return url.replace(/\/+$/, '');
}

/** An option wins over the environment, and that over the login. */
export function serverOf(options: ServerOptions, caller: Caller): { url: string; token: string } {
  const address = configuredUrl(options);
  if (!address) {
    throw new BadInput(
      'no server is configured. Run "waggle login URL", set WAGGLE_URL or pass --url; "waggle up" starts a local one',
    );
  }
  const url = checkedUrl(address);
  const variables = TOKEN_VARIABLES[caller];
  const given = options.token ?? variables.map((name) => process.env[name]).find(Boolean);
  const found = (given ?? savedToken(url, caller))?.trim();
  if (!found) {
    const logIn = caller === 'runner' ? '' : `, log in with ${caller === 'tenant' ? "a tenant's" : 'one'}`;
    throw new BadInput(`${url} needs a token. Set ${variables.join(' or ')}${logIn}, or pass --token`);
  }
  if (!/^[!-~]+$/.test(found))
    throw new BadInput('the token has a space or another character that no token has');
  return { url, token: found };
}

/** A saved token goes to the server that it was saved for, and to no other. */
function savedToken(url: string, caller: Caller): string | undefined {
  const login = caller === 'runner' ? undefined : savedLogin();
  if (login?.url !== url) return undefined;
  const { tenant, admin } = login.tokens;
  if (caller === 'tenant') return tenant;
  return caller === 'admin' ? (admin ?? tenant) : (tenant ?? admin);
}

export function connect(options: ServerOptions, caller: Caller): Client {
  const cell = options.cell === undefined ? undefined : validated(CellName, options.cell);
  return new Client({ ...serverOf(options, caller), cell });
}
