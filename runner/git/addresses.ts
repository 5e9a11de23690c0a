import type { Environment } from '../core/execution.ts';

export function actionsUrlOf(env: Environment): string {
  return env.WAGGLE_ACTIONS_URL || 'https://github.com';
}

export function repositoryUrl(actionsUrl: string, repository: string): string {
  if (!/^(?!\.+\/)[\w.-]+\/(?!\.+$)[\w.-]+$/.test(repository)) {
    throw new Error(`"${repository}" is not a repository: write owner/name`);
  }
  // `git@host:` takes no slash.
  return `${actionsUrl.replace(/\/+$/, '')}${actionsUrl.endsWith(':') ? '' : '/'}${repository}`;
}

export function withoutCredentials(url: string): string {
  return url.replace(/^(https?:\/\/)[^/]*@/, '$1');
}
