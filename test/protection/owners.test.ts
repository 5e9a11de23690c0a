import { expect, test } from 'vitest';
import { ownerNamed, parseOwners } from '../../cells/pulls/requirements/owners-file.ts';

const ownersOf = (text, path) => parseOwners(text).find(({ covers }) => covers(path))?.owners;

test.each([
  ['*', ['a', 'a/b/c'], []],
  ['*.js', ['a.js', 'a/b.js', 'a.js/b'], ['a.jsx']],
  ['/build/logs/', ['build/logs/a', 'build/logs/a/b'], ['build/logs', 'a/build/logs/b']],
  ['docs/*', ['docs/a'], ['docs/a/b', 'a/docs/b']],
  ['apps/', ['apps/a', 'a/apps/b/c'], ['apps', 'myapps/a']],
  ['/apps/github', ['apps/github', 'apps/github/a'], ['apps/github2']],
  ['**/logs', ['logs/a', 'a/b/logs/c'], ['a/blogs/c']],
  ['a/**/b', ['a/b', 'a/x/y/b'], ['a/xb']],
  ['my\\ file?.txt', ['my file1.txt'], ['my file.txt']],
  ['app/[id]/', ['app/[id]/page'], ['app/i/page']],
  ['/', ['a', 'a/b'], []],
])('the pattern %s covers %j and not %j', (pattern, covered, others) => {
  expect([...covered, ...others].filter((path) => ownersOf(`${pattern} @a`, path))).toEqual(covered);
});

test('the last line that matches counts, also if it names nobody, however the file is typed', () => {
  const text = '# All\r\n*\t@a,  @Acme/Web # why\r\n\r\n  /free/\r\n*.md e@example.com';
  expect(['x', 'free/x', 'free/x.md'].map((path) => ownersOf(text, path).map(ownerNamed))).toEqual([
    [
      { kind: 'login', name: 'a' },
      { kind: 'team', name: 'web' },
    ],
    [],
    [{ kind: 'email', name: 'e@example.com' }],
  ]);
});
