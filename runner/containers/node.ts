// Runs the runner's own Node in containers, whatever their images hold.
import { spawn } from 'node:child_process';
import type { Docker } from './docker.ts';
import { type Mount, mountFlags } from './mounts.ts';

export const NODE_IN_CONTAINER = '/__e/node';
export const NODE_MOUNT: Mount = { host: process.execPath, container: NODE_IN_CONTAINER, readOnly: true };

/** Elsewhere, containers run in a virtual machine, for whose system the runner's Node is not built. */
export const NODE_FITS_CONTAINERS = process.platform === 'linux';

/** The C library and the others that Node needs, with their loader. */
async function libraries(docker: Docker, signal: AbortSignal): Promise<string[]> {
  return (await docker.callTool('ldd', [process.execPath], signal)).match(/\/\S+/g) ?? [];
}

/** The arguments of `docker` that run a script, as root, in a container with nothing but Node and `flags`. */
export async function scriptContainer(
  docker: Docker,
  { name, flags, script }: { name: string; flags: string[]; script: string },
  signal: AbortSignal,
): Promise<string[]> {
  const [image, paths] = await Promise.all([docker.emptyImage(signal), libraries(docker, signal)]);
  const mounts = [NODE_MOUNT, ...paths.map((path) => ({ host: path, container: path, readOnly: true }))];
  return [
    ...['run', '--name', name, '--label', docker.label, ...flags, ...mountFlags(mounts)],
    ...[image, NODE_IN_CONTAINER, '--eval', script],
  ];
}

/** Copies the runner's libraries into a container that has no glibc, such as Alpine's. Its own programs ignore them. */
export async function lendLibraries(docker: Docker, container: string, signal: AbortSignal): Promise<void> {
  const listMissing = 'for path; do [ -e "$path" ] || echo "$path"; done';
  const paths = await libraries(docker, signal);
  const missing = (
    await docker.call(['exec', container, 'sh', '-c', listMissing, 'sh', ...paths], signal)
  ).split('\n');
  // With a loader of its own it has a glibc, which the runner's libraries may not suit.
  if (!missing.some((path) => path.includes('/ld-linux'))) return;
  const tar = spawn('tar', ['--create', '--dereference', '--file=-', ...missing], {
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  tar.once('error', (error) => tar.stdout.destroy(error));
  await docker.call(['cp', '-', `${container}:/`], signal, { input: tar.stdout });
}
