// Where `actions/checkout` fetches from, and with which token.
import { sameName } from '../../workflow/core/template.ts';
import { actionsUrlOf, repositoryUrl, withoutCredentials } from '../git/addresses.ts';
import type { Snapshot } from '../git/snapshot.ts';
import type { CheckoutContext } from './context.ts';
import type { CheckoutInputs } from './inputs.ts';

export interface Source {
  repository: string;
  isOwn: boolean;
  /** The git host, without credentials. */
  server: string;
  /** What is recorded as the remote. */
  origin: string;
  /** What is fetched from in its place: the snapshot, or `origin` with the operator's credentials in it. */
  url: string;
  token?: string;
  snapshot?: Snapshot;
}

export async function sourceOf(inputs: CheckoutInputs, context: CheckoutContext): Promise<Source> {
  const { own } = context;
  const repository = inputs.repository || own.repository;
  const isOwn = sameName(repository, own.repository);
  const usual = isOwn || !context.snapshot ? own.serverUrl : actionsUrlOf(context.env);
  const host = serverNamed(inputs['github-server-url']) ?? usual.replace(/\/+$/, '');
  const server = withoutCredentials(host);
  const address = repositoryUrl(host, repository);
  const url = inputs['ssh-key']
    ? `${inputs['ssh-user']}@${URL.parse(server)?.hostname || new URL(own.serverUrl).hostname}:${repository}.git`
    : address;
  const token = tokenFor(server, inputs, context);
  const snapshot = isOwn ? await context.snapshot?.() : undefined;
  return {
    repository,
    isOwn,
    server,
    origin: withoutCredentials(url),
    url: snapshot?.url ?? url,
    token,
    snapshot,
  };
}

function serverNamed(input: string): string | undefined {
  if (input === '') return undefined;
  const url = URL.parse(input);
  if (url && /^https?:$/.test(url.protocol)) return url.origin;
  throw new Error('the input "github-server-url" must be an address such as https://github.example.com');
}

function tokenFor(server: string, { token }: CheckoutInputs, context: CheckoutContext): string | undefined {
  if (token === '') {
    const advice = context.snapshot
      ? 'If it names a secret, add --secret NAME=VALUE. Any value will do for what the snapshot holds'
      : 'Does it name a secret that this run lacks?';
    throw new Error(`the input "token" is empty, which fails on GitHub too. ${advice}`);
  }
  // An uploaded run's own token means nothing to a git host, and is not for it to see.
  if (context.snapshot) return token === context.own.token ? undefined : token;
  return token ?? (server === context.own.serverUrl ? context.token.value : undefined);
}
