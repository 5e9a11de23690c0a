import { mkdir, mkdtemp, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import type { Host } from '../execution.ts';

export interface Folders {
  /** Holds all the others but the tool cache, and goes when the job ends. */
  root: string;
  workspace: string;
  temp: string;
  /** HOME inside containers. */
  home: string;
  /** The event's payload, and the gateway's socket for a container. */
  workflow: string;
  /** The files behind GITHUB_OUTPUT and its like. */
  commands: string;
  actions: string;
  /** The runner's own: pipes, the snapshot, registry logins. */
  scratch: string;
  toolCache: string;
}

export async function createFolders({ workDir, stateDir }: Host, repository: string): Promise<Folders> {
  for (const folder of [workDir, stateDir]) await mkdir(folder, { recursive: true });
  // Real paths, so that what a step's `pwd` prints is recognised as the workspace.
  const root = await mkdtemp(join(await realpath(workDir), 'job-'));
  const name = /\/((?!\.+$)[\w.-]+)$/.exec(repository)?.[1] ?? 'repository';
  const folders: Folders = {
    root,
    workspace: join(root, 'work', name, name),
    temp: join(root, 'temp'),
    home: join(root, 'home'),
    workflow: join(root, 'workflow'),
    commands: join(root, 'commands'),
    actions: join(root, 'actions'),
    scratch: join(root, 'scratch'),
    toolCache: join(await realpath(stateDir), 'tools'),
  };
  await Promise.all(Object.values(folders).map((folder) => mkdir(folder, { recursive: true })));
  return folders;
}
