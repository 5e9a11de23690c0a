/** Images for the engine and the registries that `scripts/with-docker.sh` starts. They are made of this machine's files. */
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, expect } from 'vitest';

const BUSYBOX = process.env.WAGGLE_TEST_BUSYBOX;
if (!BUSYBOX)
  throw new Error('These tests need a Docker engine of their own. Run them with "npm run test:docker".');

const REGISTRY = '127.0.0.1:5000';
/** It has the same images, for the user "ada" with the password "hunter2". */
export const PRIVATE_REGISTRY = '127.0.0.1:5001';

const output = (file, args, input) =>
  execFileSync(file, args, { input, encoding: 'utf8', stdio: 'pipe' }).trim();
export const docker = (...args) => output('docker', args);

/** BusyBox, which needs no C library. `programs` are added with the libraries that they and Node need. */
export function pushImage(name, programs = []) {
  const root = mkdtempSync(join(tmpdir(), 'waggle-image-'));
  const copy = (from, to = from) => cpSync(realpathSync(from), join(root, to));
  copy(BUSYBOX, 'bin/busybox');
  for (const applet of output(BUSYBOX, ['--list']).split('\n'))
    if (applet !== 'busybox' && !programs.includes(applet)) symlinkSync('busybox', join(root, 'bin', applet));
  for (const program of programs) {
    const path = output('sh', ['-c', `command -v ${program}`]);
    copy(path, join('bin', program));
    for (const each of [path, process.execPath])
      for (const library of output('ldd', [each]).match(/\/\S+/g)) copy(library);
  }
  mkdirSync(join(root, 'tmp'));
  const image = `${REGISTRY}/${name}`;
  const archive = execFileSync('tar', ['-c', '--mode=a+rX', '-C', root, '.'], { maxBuffer: 2 ** 30 });
  output('docker', ['import', '--change=ENV PATH=/image/bin:/bin', '-', image], archive);
  rmSync(root, { recursive: true });
  docker('push', image);
  docker('image', 'rm', image);
  return image;
}

/** The files of these tests run one after another, so whatever is there is this test's. */
export function expectNothingLeftAfterEach() {
  afterEach(() => {
    const listings = [
      docker('ps', '--all', '--format={{.Names}}'),
      docker('network', 'ls', '--filter=type=custom', '--format={{.Name}}'),
      docker('images', '--filter=reference=waggle-*', '--format={{.Repository}}'),
    ];
    expect(listings).toEqual(['', '', '']);
  });
}
