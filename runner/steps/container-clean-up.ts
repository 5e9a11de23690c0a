import { userInfo } from 'node:os';
import { messageOf } from '../../protocol/core/errors.ts';
import type { Docker } from '../containers/docker.ts';
import { mountFlags } from '../containers/mounts.ts';
import { NODE_FITS_CONTAINERS, scriptContainer } from '../containers/node.ts';
import type { Job } from '../job/job.ts';

const TIMEOUT_MS = 120_000;

/** Gives everything to the owner of the first folder. A file with several links may also be the machine's own. */
const RECLAIM = `
  const { lchownSync, lstatSync, readdirSync } = require('node:fs');
  const { uid, gid } = lstatSync(process.argv[1]);
  const reclaim = (path) => {
    const stats = lstatSync(path);
    if (stats.uid !== uid && (stats.isDirectory() || stats.nlink === 1)) lchownSync(path, uid, gid);
    if (stats.isDirectory())
      for (const name of readdirSync(path, 'buffer')) reclaim(Buffer.concat([path, Buffer.from('/'), name]));
  };
  for (const folder of process.argv.slice(1)) reclaim(Buffer.from(folder));`;

/** Removes what the job made in the engine, and takes back the files that its containers wrote as other users. */
export async function cleanUpContainers({ docker, folders, log, execution }: Job): Promise<void> {
  if (!docker.used) return;
  await docker.removeAll('container');
  if (NODE_FITS_CONTAINERS && !execution.host.dedicated) {
    await reclaim(docker, [folders.root, folders.toolCache]).catch((error: unknown) =>
      log.write(`Could not take back the files that containers wrote: ${messageOf(error)}`),
    );
  }
  for (const kind of ['container', 'network', 'image'] as const) await docker.removeAll(kind);
}

/** The runner's user could not remove another's folder, nor add a tool to it. */
async function reclaim(docker: Docker, folders: string[]): Promise<void> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const search = [...folders, '-type', 'd', '!', '-user', String(userInfo().uid), '-print', '-quit'];
  if ((await docker.callTool('find', search, signal).catch(() => 'unreadable')) === '') return;
  const flags = ['--network=none', ...mountFlags(folders.map((host) => ({ host, container: host })))];
  const run = await scriptContainer(
    docker,
    { name: docker.reserve('container'), flags, script: RECLAIM },
    signal,
  );
  await docker.call([...run, ...folders], signal);
}
