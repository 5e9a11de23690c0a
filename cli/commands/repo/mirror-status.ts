/** How a mirror is doing, in words. */
import type { MirrorStatus } from '../../../protocol/git/mirror-status.ts';
import type { RepositoryObject } from '../../../protocol/git/repository-routes.ts';
import { moment } from '../../display/text.ts';

const ACCESS = { anonymous: '', credential: ', with a credential', 'github-app': ', through the GitHub App' };

/** For a list. */
export function lastSyncOf({ state, syncedAt, failure }: MirrorStatus): string {
  if (failure) return `${state === 'given-up' ? 'gave up' : 'failed'} ${moment(failure.at)}`;
  return syncedAt === undefined ? 'not synced yet' : `synced ${moment(syncedAt)}`;
}

/** None for an ordinary repository. */
export function mirrorLines({ full_name, mirror_url, mirror, archived }: RepositoryObject): string[] {
  if (!mirror) return [];
  const { access, syncedAt, failure } = mirror;
  return [
    `${full_name} is a mirror of ${mirror_url}${ACCESS[access]}`,
    `  Synced  ${syncedAt === undefined ? 'never' : moment(syncedAt)}`,
    ...(failure ? [`  Failed  ${moment(failure.at)}: ${failure.message}`] : []),
    `  Next    ${archived ? 'none while it is archived' : nextOf(full_name, mirror)}`,
  ];
}

function nextOf(name: string, { state, nextAt }: MirrorStatus): string {
  if (state === 'queued' || state === 'syncing') return 'now';
  return nextAt === undefined ? `none, until "waggle repo mirror sync ${name}"` : moment(nextAt);
}
