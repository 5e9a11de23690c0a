import { minimatch } from 'minimatch';
import { expect, test } from 'vitest';
import { wildcard } from '../../protocol/core/wildcards.ts';
import { isOwnCheckName } from '../../protocol/git/checks.ts';
import { rulesFor } from '../../protocol/git/protection.ts';

const rule = (pattern, rules = {}) => ({
  pattern,
  approvals: 0,
  checks: [],
  queue: false,
  codeOwners: false,
  ...rules,
});

test('a ref has the strictest of the rules that match it', () => {
  const protections = [
    rule('refs/heads/release/*', { approvals: 2, checks: ['a'] }),
    rule('refs/heads/**', { approvals: 1, checks: ['a', 'b'], queue: true }),
  ];
  expect(rulesFor({ protections }, 'refs/heads/release/1')).toEqual({
    approvals: 2,
    checks: ['a', 'b'],
    queue: true,
    codeOwners: false,
  });
  expect(rulesFor({ protections }, 'refs/heads/release/1/fix')?.approvals).toBe(1);
  expect(rulesFor({ protections }, 'refs/tags/release/1')).toBeUndefined();
});

test('every short pattern matches what minimatch does', () => {
  const paths = (names) =>
    names.flatMap((a) => [`/${a}`, ...names.flatMap((b) => [`/${a}/${b}`, `/${a}/${b}/ab`])]);
  const texts = paths(['a', 'b', 'ab', 'aba']);
  for (const pattern of paths(['a', '*', 'a*', '*b*', '?b', '**'])) {
    expect(texts.filter(wildcard(pattern)), pattern).toEqual(minimatch.match(texts, pattern));
  }
});

test('a pattern that would make a regular expression backtrack for ever is answered', () => {
  expect(wildcard(`${'**a'.repeat(60)}b/`)(`b/${'a'.repeat(250)}`)).toBe(false);
});

test.each([
  ['ci.yml / test', true],
  ['CI.YAML / test (a/b)', true],
  ['ci.yml', true],
  ['ci.yml (push)', true],
  [`${'long'.repeat(14)}… / test`, true],
  ['codecov/patch', false],
  ['lint', false],
  ['lint / ci.yml', false],
])("whether %s is named as Waggle's own checks are is %s", (name, isOwn) => {
  expect(isOwnCheckName(name)).toBe(isOwn);
});
