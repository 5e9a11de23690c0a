import { mkdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { Host } from '../core/execution.ts';
import { createNumberedFolder } from '../core/numbered-folder.ts';
import { homeKind, userHome } from '../home/kind.ts';

export interface Folders {
  /** Goes when the job ends. It holds all the others, except the tool cache and what is in the user's home. */
  root: string;
  workspace: string;
  temp: string;
  /** HOME of the steps that run on the runner itself. */
  home: string;
  /** HOME inside containers. */
  containerHome: string;
  /** The event's payload, and the gateway's socket for a container. */
  workflow: string;
  /** The files behind GITHUB_OUTPUT and its like. */
  commands: string;
  actions: string;
  /** The runner's own: pipes, the snapshot, registry logins. */
  scratch: string;
  toolCache: string;
}

export function createFolders(host: Host, repository: string): Folders {
  const { workDir, stateDir } = host;
  for (const folder of [workDir, stateDir]) mkdirSync(folder, { recursive: true });
  // Real paths, so that what a step's `pwd` prints is recognised as the workspace.
  const root = createNumberedFolder(join(realpathSync.native(workDir), 'job-'));
  const kind = homeKind(host);
  const ownHome = kind === 'dedicated' ? realpathSync.native(userHome(host.env)) : join(root, 'home');
  // GitHub's layout. A cache's archive names `~/.npm` relative to the workspace, so it must be the same in every job.
  const work = join(ownHome, 'work');
  const name = /\/((?!\.+$)[\w.-]+)$/.exec(repository)?.[1] ?? 'repository';
  const folders = {
    root,
    workspace: join(work, name, name),
    temp: join(work, '_temp'),
    containerHome: join(root, 'container-home'),
    workflow: join(root, 'workflow'),
    commands: join(root, 'commands'),
    actions: join(root, 'actions'),
    scratch: join(root, 'scratch'),
    toolCache: (host.dedicated && host.env.RUNNER_TOOL_CACHE) || join(realpathSync.native(stateDir), 'tools'),
  };
  for (const folder of Object.values(folders)) mkdirSync(folder, { recursive: true });
  return { ...folders, home: kind === 'real' ? userHome(host.env) : ownHome };
}
