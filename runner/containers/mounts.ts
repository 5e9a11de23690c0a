export interface Mount {
  host: string;
  container: string;
  readOnly?: boolean;
}

/** As on GitHub, a container may drive the engine that runs it. */
export const DOCKER_SOCKET: Mount = { host: '/var/run/docker.sock', container: '/var/run/docker.sock' };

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
