import { expect, test } from 'vitest';
import { languageOf } from '../../../cells/search/query/files/languages.ts';
import { rankOf } from '../../../cells/search/query/files/rank.ts';
import { parseQuery } from '../../../cells/search/query/parse.ts';
import { mayMatch } from '../../../cells/search/query/places.ts';
import { QueryError } from '../../../cells/search/query/query.ts';
import { seeded } from '../../support/seeded.ts';
import { find, marked } from './fixtures.ts';

test.each([
  ...[
    'parse_pin(',
    'foo()',
    'a::b',
    'http://x',
    '->',
    '()',
    '(int)x',
    '()=>{',
    'f(g(x))',
    'x)',
    ');',
    '"name":',
  ],
  ...[
    '/usr/bin',
    '/api/v3/',
    '//',
    '/*',
    '*/',
    '/>',
    '/',
    'path::new',
    'a|b',
    '-x',
    'and',
    'ORDER',
    'C:\\dir',
    "'a'",
  ],
  ...[
    'printf("hello world\\n");',
    'class="',
    '5"',
    'é',
    '検索',
    '🐝',
    'key:value',
    'NOT_FOUND',
    '[a-z]+',
    '$&',
  ],
])('%s is found as it stands, with no quotes', (term) => {
  expect(marked(term, `1 ${term} 2`)).toEqual([term]);
});

test.each([
  ['"a  b"', 'b a  b', ['a  b']],
  ['"n = \\"x\\""', 'n = "x"', ['n = "x"']],
  ['"a\\\\" \\"b', 'a\\ "b', ['a\\', '"b']],
  ['"AND" content:path:x', 'AND path:x', ['AND', 'path:x']],
  ['/a\\/b [/c]+/', 'a/b c/', ['a/b c/']],
  ['(foo() OR bar())', 'foo bar()', ['bar()']],
  ['(parse_pin( OR zip)', 'parse_pin zip', ['zip']],
  ['(max(a, b) OR zip) q', 'q max(a, b)', ['q', 'max(a,', 'b)']],
  ['f(a, b)', 'f(a, b)', ['f(a,', 'b)']],
  ['((a) (/b\\)/ OR "c)"))', 'a b) c)', ['a', 'b)', 'c)']],
  ['/health path:src/', 'GET /health', ['/health']],
  ['a b OR c', 'a c', ['c']],
  ['a AND (b OR c)', 'c', undefined],
  ['NOT a b', 'b', ['b']],
  ['b NOT(a OR c)', 'b c', undefined],
  ['NOT NOT a', 'a', ['a']],
  ['a -path:src', 'a', undefined],
  ['src', 'a', undefined],
])('%s in %j marks %j', (q, text, expected) => {
  expect(marked(q, text)).toEqual(expected);
});

test.each([
  ['path:unit_tests', ['src/unit_tests/a.py', 'docs/Unit_Tests.md'], ['unit/tests']],
  ['path:*.js', ['a.js', 'x/y/.b.js'], ['a.json', 'chart.js/README']],
  ['path:src/*.js', ['src/a.js', 'app/src/a.js'], ['src/x/a.js']],
  ['path:/src/*.js', ['src/a.js'], ['app/src/a.js']],
  ['path:/src/**/*.js', ['src/a.js', 'src/x/y/a.js'], ['app/src/a.js']],
  ['path:/src NOT path:test/', ['src/a'], ['app/src/a', 'src/test/a']],
  ['path:packages/*/src', ['packages/a/src/b.ts'], ['packages/a/b/src/c']],
  ['path:*.a?c', ['f.aac', 'f.abc'], ['f.ac']],
  ['path:[id]/*.tsx', ['app/[id]/page.tsx'], ['app/i/page.tsx']],
  ['path:"file?"', ['file?'], ['files']],
  ['path:"/tests/"', ['tests/a', 'x/tests/a'], ['mytests/a']],
  ['path:/(^|\\/)README\\.md$/', ['README.md', 'a/readme.md'], ['NOT_README.md']],
  ['language:TypeScript', ['a.ts', 'a.d.ts', 'a.tsx', 'a.mts'], ['a.js', 'ts']],
  ['language:cpp', ['a.cc', 'a.h'], ['a.c']],
  ['lang:c# OR language:golang', ['A.cs', 'a.go'], ['a.c']],
  ['language:"protocol buffers"', ['a.proto'], ['a.pb']],
  ['language:xml', ['a.xml'], ['a.ts', 'a.rs']],
  [
    'is:test',
    ['test/a.c', 'a_test.go', 'a.spec.ts', 'FooTest.java', 'test_a.py'],
    ['latest.ts', 'contest/a'],
  ],
  ['is:vendored', ['node_modules/a/b.js', 'x/third_party/a.c'], ['src/vendor.ts']],
])('%s chooses files by their path', (q, chosen, others) => {
  const query = parseQuery({ q });
  const all = [...chosen, ...others];
  expect(all.filter((path) => mayMatch(query, { repository: 'acme/app', path }))).toEqual(chosen);
  expect(all.filter((path) => find(q, '', { path }))).toEqual(chosen);
});

test('a repository is ruled out before any of its files is looked at, and only if none could match', () => {
  const fit = (request) =>
    ['acme/app', 'acme/my-app', 'acme/old'].filter((repository) =>
      mayMatch(parseQuery(request), { repository, archived: repository === 'acme/old' }),
    );
  expect(fit({ q: 'x repo:ACME/app' })).toEqual(['acme/app']);
  expect(fit({ q: 'x repo:app' })).toEqual(['acme/app']);
  expect(fit({ q: 'x repo:/app$/ org:acme' })).toEqual(['acme/app', 'acme/my-app']);
  expect(fit({ q: 'x NOT is:archived NOT repo:app' })).toEqual(['acme/my-app']);
  expect(fit({ q: 'NOT (repo:app x) path:y' })).toHaveLength(3);
  expect(fit({ q: 'x( OR y', repository: 'acme/old' })).toEqual(['acme/old']);
});

test('branch: chooses one branch for the whole query', () => {
  for (const q of ['branch:v/2 a', 'a AND branch:"v/2"', 'branch:v/2 AND a', 'b OR a branch:v/2']) {
    expect(parseQuery({ q }).branch).toBe('v/2');
    expect(marked(q, 'a')).toEqual(['a']);
  }
});

test.each([
  ['a "bc', 2, '"', /never closed/],
  ['a (b OR c', 2, '(', /never closed/],
  ['a ) b', 2, ')', /closes nothing/],
  ['a (b ) )', 7, ')', /closes nothing/],
  ['a ( )', 2, '( )', /empty/],
  ['a OR', 2, 'OR', /term after/],
  ['AND a', 0, 'AND', /term before/],
  ['(a NOT)', 3, 'NOT', /term after/],
  ['a ""', 2, '""', /empty/],
  ['a path: b', 2, 'path:', /needs a value/],
  ['a language:typscript', 11, 'typscript', /Did you mean typescript/],
  ['is:fork', 3, 'fork', /archived, generated/],
  ['repo:acme/*', 5, 'acme/*', /OWNER\/NAME/],
  ['a OR branch:x', 12, 'x', /whole query/],
  ['a branch:x branch:y', 18, 'y', /once/],
  ['x /a(?=b)/', 4, '(?=', /Look-around/],
  ['/(a)\\1/', 4, '\\1', /Backreferences/],
  ['/ab[c-/', 3, '[c-', /missing closing \]/],
  ['/a{1001}/', 2, '{1001}', /repeat count/],
  ['/class \\w+', 0, '/', /never closed/],
  ['/\\w+/b/', 4, '/', /Write \\\//],
  ['/ab/i', 4, 'i', /no flags/],
  ['/a{999}b{999}/ /c{999}d{999}e{999}/', 15, '/c{999}d{999}e{999}/', /too large/],
  [`${'( '.repeat(17)}a`, 32, '(', /16 deep/],
  [`${'NOT '.repeat(17)}a`, 64, 'NOT', /16 deep/],
  [`${'a'.repeat(1000)}bc`, 1000, 'bc', /1000 characters/],
  [' ', 1, '', /what to search for/],
])('the mistake in %.40s is pointed at', (q, start, culprit, advice) => {
  const range = [start, start + culprit.length];
  expect(() => parseQuery({ q })).toThrow(
    expect.objectContaining({ range, message: expect.stringMatching(advice) }),
  );
});

test('any text is a query or a mistake within it', () => {
  const draw = seeded(1);
  const pieces = [...'  ()()""//\\[]*-:a🐝', '\ud800', 'OR ', 'NOT ', 'AND', 'path:', 'branch:', 'symbol:'];
  for (let n = 0; n < 1500; n++) {
    const q = Array.from({ length: 1 + draw(9) }, () => pieces[draw(pieces.length)]).join('');
    try {
      find(q, 'a (a) "a"');
    } catch (error) {
      expect(error, q).toBeInstanceOf(QueryError);
      expect(error.range[0] >= 0 && error.range[1] <= q.length, q).toBe(true);
    }
  }
});

test('a name that several languages claim goes to the common one', () => {
  const paths = [
    'a.ts',
    'a.tsx',
    'a.h',
    'a.rs',
    'README.md',
    'a.cs',
    'x/Makefile',
    'a.yml',
    'a.JSON',
    'a.sh',
    'a.zzz',
  ];
  expect(paths.map(languageOf).join()).toBe('TypeScript,TSX,C,Rust,Markdown,C#,Makefile,YAML,JSON,Shell,');
});

test('definitions rank first, then uses, tests, and what is vendored or generated', () => {
  const ranks = [
    { path: 'src/a.ts', defines: true },
    { path: 'src/a.ts' },
    { path: 'src/a.test.ts', defines: true },
    { path: 'tests/a.ts' },
    { path: 'vendor/a.go', defines: true },
    { path: 'a.min.js' },
  ].map(rankOf);
  expect(ranks).toEqual([0, 1, 2, 3, 4, 5]);
  const { generated } = find('x is:generated', '// Code generated by protoc. DO NOT EDIT.\nx');
  expect(rankOf({ path: 'a.go', generated })).toBe(5);
});
