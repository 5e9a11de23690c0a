import {
  authorizeGit,
  type GitAccess,
  type GitCaller,
  type GitCredential,
  type GitNeed,
  identifyGitCaller,
} from '../../../cells/access/git-access.ts';
import { perCell } from '../../../cells/platform/cached.ts';
import { fullNameOf } from '../../../protocol/git/repositories.ts';
import type { Call } from './call.ts';
import { SharedReads } from './shared-reads.ts';

interface Decision {
  /** Also of a refusal, for the log. */
  caller?: GitCaller;
  outcome: PromiseSettledResult<GitAccess>;
}

const decisionsOf = perCell(() => new SharedReads<Decision>());

/** The `OWNER/NAME` of a path such as `/acme/app.git`. */
export function repositoryNamedBy(path: string): string | undefined {
  return /^\/*([\w-]{1,100}\/[\w.-]{1,100}?)(?:\.git)?\/*$/i.exec(path)?.[1];
}

/** A person who may only read may `push` too, since they can propose a change. What they push decides. */
export type ContentsAccess = 'read' | 'push' | 'write';

function needOf(access: ContentsAccess, caller: GitCaller | undefined): GitNeed {
  if (access !== 'push') return { role: access, scope: 'contents' };
  return { role: caller?.member.user ? 'read' : 'write', scope: 'contents', changes: true };
}

/** For fetches, pushes and LFS, over either transport. */
export async function authorizeContents(
  call: Call,
  credential: GitCredential,
  fullName: string,
  role: ContentsAccess,
): Promise<GitAccess> {
  const { cell } = call;
  const { caller, outcome } = await decisionsOf(cell).read([credential, fullName, role], async () => {
    const caller = await identifyGitCaller(cell, credential);
    const [outcome] = await Promise.allSettled([authorizeGit(cell, caller, fullName, needOf(role, caller))]);
    return { caller, outcome };
  });
  noteAccess(call, outcome.status === 'fulfilled' ? outcome.value : { caller });
  if (outcome.status === 'rejected') throw outcome.reason;
  return outcome.value;
}

/** For the call's line in the log. */
export function noteAccess(call: Call, { caller, repository }: Partial<GitAccess>): void {
  call.note({
    caller: caller && `${caller.pusher.kind} ${caller.pusher.id}`,
    repository: repository && fullNameOf(repository),
  });
}
