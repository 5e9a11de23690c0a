/** Submodules and Git LFS, from the user's clone through `waggle run` into a job. It needs git-lfs. */
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CI, sandbox, workflow } from './sandbox.ts';

const ALLOW_FILES = '-c protocol.file.allow=always';
const IN_LFS = { '.gitattributes': '*.bin filter=lfs -text\n' };

test('submodules and LFS files reach a job from the clone, with their uncommitted changes and no secret file', async () => {
  const box = sandbox();
  box.git('lfs install --skip-repo');
  const [lib, deep] = [join(box.base, 'lib'), join(box.base, 'deep')];
  for (const folder of [lib, deep]) {
    mkdirSync(folder);
    box.git('init', folder);
  }
  box.commit({ ...IN_LFS, 'deep.bin': 'deep-object', file: 'deep' }, deep);
  box.git('tag -a v1 -m v1', deep);
  box.git(`${ALLOW_FILES} submodule add ../deep`, lib);
  box.commit({ file: 'committed' }, lib);
  box.git(`${ALLOW_FILES} submodule add --name library ${lib} vendor/l[i]b`);
  box.git(`${ALLOW_FILES} submodule update --init --recursive`);
  // No job can reach this address.
  box.git('config --file .gitmodules submodule.library.url https://127.0.0.1:1/acme/lib');
  box.commit({ ...IN_LFS, 'old.bin': 'old-object' });

  const checkout = (inputs: string) => `- { uses: actions/checkout@v6, with: { ${inputs} } }`;
  // Nor does one ask a host for an LFS object.
  const steps = `
      - run: git config --global lfs.url file:///nowhere
      ${checkout('path: all, submodules: recursive, lfs: true, fetch-depth: 0')}
      ${checkout('path: all, submodules: recursive, lfs: true, fetch-depth: 0')}
      ${checkout('path: top, submodules: true')}
      - run: |
          cd all; test -z "$(git status --porcelain)"; echo = $(cat old.bin; echo; cat new.bin)
          cd vendor/*; echo = $(cat file) $(ls -A) $(git remote get-url origin)
          cd deep; echo = $(cat deep.bin) $(git describe) $(git remote get-url origin)
      - run: cd top; echo = $(head -c 7 old.bin) $(ls vendor/*/deep); git lfs pull; echo = $(cat old.bin)`;
  box.write({
    [CI]: workflow(`  a:\n    runs-on: ubuntu-latest\n    steps:${steps}`),
    'new.bin': 'new-object',
    'vendor/l[i]b/file': 'edited',
    'vendor/l[i]b/.secrets': 'A=hunter2',
  });
  const status = box.git('status --porcelain=2');
  const { code, stdout } = await box.waggle(['run', '--secret-file', 'vendor/l[i]b/.secrets']);

  expect(stdout.match(/(?<=\] +)= .*/g), stdout).toEqual([
    '= old-object new-object',
    '= edited .git .gitmodules deep file https://127.0.0.1:1/acme/lib',
    '= deep-object v1 https://127.0.0.1:1/acme/deep',
    '= version',
    '= old-object',
  ]);
  expect(stdout).toContain('Left out of the snapshot: vendor/l[i]b/.secrets');
  expect(code).toBe(0);
  expect(box.git('status --porcelain=2')).toBe(status);
});
