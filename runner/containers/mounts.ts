export interface Mount {
  host: string;
  container: string;
  readOnly?: boolean;
}

const DOCKER_SOCKET = '/var/run/docker.sock';

/**
 * As on GitHub, a container may drive the engine that runs it. DOCKER_HOST may name another socket, as for a rootless
 * engine. Outside Linux the path is that in the engine's virtual machine.
 */
export function engineSocket(dockerHost: string | undefined): Mount {
  const named = process.platform === 'linux' && /^unix:\/\/(.+)/.exec(dockerHost ?? '')?.[1];
  return { host: named || DOCKER_SOCKET, container: DOCKER_SOCKET };
}

export function mountFlags(mounts: Mount[]): string[] {
  return mounts.flatMap(({ host, container, readOnly }) => [
    '--volume',
    `${host}:${container}${readOnly ? ':ro' : ''}`,
  ]);
}

/** The same file as seen from the other side. Anything that is not a mounted path stays as it is. */
export function translate(path: string, mounts: Mount[], to: 'host' | 'container'): string {
  const from = to === 'host' ? 'container' : 'host';
  const mount = mounts.find((each) => `${path}/`.startsWith(`${each[from]}/`));
  return mount ? mount[to] + path.slice(mount[from].length) : path;
}
