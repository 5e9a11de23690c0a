import { Client } from '../protocol/client.ts';
import { BadInput } from './bad-input.ts';

export interface ServerOptions {
  url?: string;
  token?: string;
}

/** So that one shell can hold a tenant's token, and the admin's or a runner's beside it. */
const TOKEN_VARIABLES = {
  tenant: ['WAGGLE_TOKEN'],
  admin: ['WAGGLE_ADMIN_TOKEN', 'WAGGLE_TOKEN'],
  runner: ['WAGGLE_RUNNER_TOKEN', 'WAGGLE_TOKEN'],
};

type Caller = keyof typeof TOKEN_VARIABLES;

export function serverOf({ url, token }: ServerOptions, caller: Caller): { url: string; token: string } {
  if (!url)
    throw new BadInput(
      'no server is configured. Set WAGGLE_URL or pass --url; "waggle up" starts a local one',
    );
  const parsed = URL.parse(url);
  if (!parsed || !/^https?:$/.test(parsed.protocol))
    throw new BadInput(`the server "${url}" is not an http:// or https:// URL`);
  if (parsed.protocol === 'http:' && !/^(127(\.\d+){3}|\[::1\]|(.+\.)?localhost)$/.test(parsed.hostname)) {
    throw new BadInput(
      `${url} would carry the token unencrypted. Use https://; http:// is for this machine alone`,
    );
  }
  const variables = TOKEN_VARIABLES[caller];
  const found = (token ?? variables.map((name) => process.env[name]).find(Boolean))?.trim();
  if (!found) throw new BadInput(`${url} needs a token. Set ${variables.join(' or ')}, or pass --token`);
  if (!/^[!-~]+$/.test(found))
    throw new BadInput('the token has a space or another character that no token has');
  return { url, token: found };
}

export function connect(options: ServerOptions, caller: Caller): Client {
  return new Client(serverOf(options, caller));
}
