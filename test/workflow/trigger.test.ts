import { minimatch } from 'minimatch';
import { describe, expect, test } from 'vitest';
import { patternList } from '../../workflow/parse/pattern.ts';
import { githubContext } from '../../workflow/plan/github-context.ts';
import { dispatchInputs, matchTrigger } from '../../workflow/plan/trigger.ts';
import { chooser, refusal, workflowOf } from './fixtures.ts';

const selects = (patterns, name) => patternList(patterns, () => {})(name);

describe('a filter pattern', () => {
  test.for([
    ['feature/*', ['feature/a', 'feature/'], ['feature/a/b', 'feature']],
    ['feature/**', ['feature/a', 'feature/a/b'], ['features/a']],
    ['main', ['main'], ['Main', 'main2', 'a/main']],
    ['v[12].[0-9]+.[0-9]+', ['v1.10.1', 'v2.0.0'], ['v3.0.0', 'v1..1', 'v1x0x0']],
    ['*.jsx?', ['a.js', 'a.jsx', '.js'], ['a.jsxx', 'src/a.js']],
    ['**.js', ['a.js', 'src/lib/a.js'], ['a.json']],
    ['docs/**/*.md', ['docs/a.md', 'docs/x/y/a.md'], ['docsa.md', 'a/docs/a.md']],
    ['**/README.md', ['README.md', 'a/b/README.md', '.github/README.md'], ['OLD-README.md']],
    ['**/*src/**', ['a/src/b.js', 'my-src/c/d.js'], ['src']],
    ['c\\+\\+/\\*', ['c++/*'], ['cc/a']],
    ['{a,b}(c)', ['{a,b}(c)'], ['ac']],
  ])('%s matches as documented', ([pattern, matching, others]) => {
    expect([...matching, ...others].filter((name) => selects([pattern], name))).toEqual(matching);
  });

  test('that comes later overrules an earlier one', () => {
    const patterns = ['*.md', '!README.md', 'README*', '!*.txt'];
    expect(['a.md', 'README.md', 'README.txt', 'a.js'].map((name) => selects(patterns, name))).toEqual([
      true,
      true,
      false,
      false,
    ]);
  });

  test('takes steps in proportion to its length times that of the name, however many stars it has', () => {
    const [pattern, name] = [`${'**a'.repeat(100)}b`, 'a'.repeat(1000)];
    let steps = 0;
    expect(patternList([pattern], (more) => (steps += more))(name)).toBe(false);
    expect(steps).toBeLessThanOrEqual(pattern.length * name.length);
  });

  test('agrees with the equivalent regular expression on random cases', () => {
    const choose = chooser(7);
    const characters = [
      ['a', 'a'],
      ['b', 'b'],
      ['/', '/'],
      ['.', '\\.'],
      ['a?', 'a?'],
      ['[a-b]+', '[ab]+'],
      ['\\+', '\\+'],
    ];
    const stars = [
      ['', ''],
      ['', ''],
      ['*', '[^/]*'],
      ['**.', '.*\\.'],
      ['/**/', '/(.*/)?'],
    ];
    let matched = 0;
    for (let round = 0; round < 5000; round++) {
      const pieces = choose.several(1, 3, () => [choose.one(stars), choose.one(characters)]).flat();
      const [pattern, expression] = [0, 1].map((side) => pieces.map((piece) => piece[side]).join(''));
      const name = choose.several(0, 5, () => choose.one([...'aab/.+'])).join('');
      const wanted = new RegExp(`^${expression}$`).test(name);
      expect(selects([pattern], name), `${pattern} on ${name}`).toBe(wanted);
      if (wanted) matched++;
    }
    expect(matched).toBeGreaterThan(100);
  });

  test('in a list adds and removes names in order, as the same globs do in minimatch', () => {
    const choose = chooser(11);
    const path = (parts) => choose.several(1, 3, () => choose.one(parts)).join('/');
    let selected = 0;
    for (let round = 0; round < 2000; round++) {
      const globs = choose.several(1, 4, () => ({
        removes: choose.below(3) === 0,
        // A `**` at the end, or beside another, is where GitHub's patterns are not globs.
        glob: `${choose.one(['', '**/', 'a/**/'])}${path(['a', 'b', '*', '*.js', '[ab]', 'a*'])}`,
      }));
      const name = path(['a', 'b', 'ab', 'a.js', '.js']);
      const wanted = globs.reduce(
        (kept, { removes, glob }) => (minimatch(name, glob, { dot: true }) ? !removes : kept),
        false,
      );
      const patterns = globs.map(({ removes, glob }) => (removes ? `!${glob}` : glob));
      expect(selects(patterns, name), `${patterns} on ${name}`).toBe(wanted);
      if (wanted) selected++;
    }
    expect(selected).toBeGreaterThan(100);
  });
});

describe('an event', () => {
  const match = (on, given) =>
    matchTrigger(workflowOf({ on }), {
      event: 'push',
      payload: {},
      ref: 'refs/heads/main',
      ignoreFilters: false,
      ...given,
    });
  const TAG = { ref: 'refs/tags/v1' };
  const pull = (action, base = 'main') => ({
    event: 'pull_request',
    ref: 'refs/pull/1/merge',
    payload: { action, pull_request: { base: { ref: base }, head: { ref: 'topic' } } },
  });
  const run = (name, head_branch = 'main') => ({
    event: 'workflow_run',
    payload: { action: 'completed', workflow_run: { name, head_branch } },
  });
  const AFTER_CI = { workflow_run: { workflows: ['CI'], types: ['completed'], branches: ['main'] } };
  const MERGE = {
    event: 'merge_group',
    payload: { merge_group: { base_ref: 'refs/heads/main' } },
    ref: 'refs/heads/queue/1',
  };

  test.for([
    ['any push, without filters', ['issues', 'push'], TAG],
    ['a branch that is not ignored', { push: { 'branches-ignore': 'wip/**' } }, {}],
    [
      'a tag, whatever files changed',
      { push: { tags: 'v*', paths: 'src/**' } },
      { ...TAG, changedFiles: ['a'] },
    ],
    ['one changed file within paths', { push: { paths: ['src/**'] } }, { changedFiles: ['a', 'src/a'] }],
    [
      'one changed file that is not ignored',
      { push: { 'paths-ignore': ['*.md'] } },
      { changedFiles: ['a.md', 'a'] },
    ],
    ['unknown changes', { push: { paths: ['src/**'] } }, {}],
    [
      'anything, with filters off',
      { push: { tags: 'v*', paths: 'x' } },
      { ignoreFilters: true, changedFiles: [] },
    ],
    ['a pull request into the branch', { pull_request: { branches: 'main' } }, pull('synchronize')],
    ['a type that is asked for', { pull_request: { types: 'closed' } }, pull('closed')],
    ['any type of another event', 'issues', { event: 'issues', payload: { action: 'pinned' } }],
    [
      'a custom type',
      { repository_dispatch: { types: 'go' } },
      { event: 'repository_dispatch', payload: { action: 'go' } },
    ],
    ['a merge group for the branch', { merge_group: { branches: ['main'] } }, MERGE],
    ['the end of a named workflow', AFTER_CI, run('CI')],
  ])('starts a workflow: %s', ([, on, given]) => {
    expect(match(on, given)).toEqual({ matched: true });
  });

  test.for([
    ['it runs on issues, not on push', 'issues', {}],
    ['branch main is outside "branches" (release/*)', { push: { branches: ['release/*'] } }, {}],
    ['it runs on pushes to branches, and v1 is a tag', { push: { branches: ['**'] } }, TAG],
    ['it runs on pushes of tags, and main is not one', { push: { 'tags-ignore': ['x'] } }, {}],
    ['tag v1 matches "tags-ignore" (v*)', { push: { 'tags-ignore': ['v*'] } }, TAG],
    [
      'every changed file is outside "paths" (**, !*.md)',
      { push: { paths: ['**', '!*.md'] } },
      { changedFiles: ['a.md'] },
    ],
    [
      'every changed file matches "paths-ignore" (*.md)',
      { push: { 'paths-ignore': '*.md' } },
      { changedFiles: ['a.md'] },
    ],
    [
      'the commit message says [skip ci]',
      'push',
      { payload: { head_commit: { message: 'Fix a typo [skip ci]' } } },
    ],
    [
      'it runs on pull_request of type opened, synchronize, reopened, not closed',
      'pull_request',
      { ...pull('closed'), ignoreFilters: true },
    ],
    [
      'branch next is outside "branches" (main, topic)',
      { pull_request: { branches: ['main', 'topic'] } },
      pull('opened', 'next'),
    ],
    ['it follows the workflows CI, not Docs', AFTER_CI, run('Docs')],
    ['branch topic is outside "branches" (main)', AFTER_CI, run('CI', 'topic')],
  ])('is passed over because %s', ([reason, on, given]) => {
    expect(match(on, given)).toEqual({ matched: false, reason });
  });

  test('fills in the github context', () => {
    const facts = {
      repository: 'o/r',
      sha: 'abc',
      actor: 'me',
      workflow: { file: 'ci.yml' },
      runId: 'x',
      runNumber: 3,
      runAttempt: 1,
    };
    expect(githubContext({ ...facts, ...pull('opened') })).toMatchObject({
      ref_name: '1/merge',
      head_ref: 'topic',
      base_ref: 'main',
      repository_owner: 'o',
      workflow: 'ci.yml',
      run_number: '3',
    });
    expect(githubContext({ ...facts, event: 'push', payload: {}, ref: 'refs/tags/a/v1' })).toMatchObject({
      ref_name: 'a/v1',
      ref_type: 'tag',
      head_ref: '',
      workflow_ref: 'o/r/ci.yml@refs/tags/a/v1',
    });
  });
});

describe('the inputs of workflow_dispatch', () => {
  const inputs = {
    target: { required: true },
    dry: { type: 'boolean', default: true },
    loud: { type: 'boolean' },
    count: { type: 'number', default: 2 },
    level: { type: 'choice', options: ['low', 'high'], default: 'low' },
    note: null,
  };
  const dispatch = (given) => dispatchInputs(workflowOf({ on: { workflow_dispatch: { inputs } } }), given);

  test('are typed in the inputs context, and strings in the event', () => {
    expect(dispatch({ TARGET: '7', count: '1.5' })).toEqual({
      inputs: { target: '7', dry: true, loud: false, count: 1.5, level: 'low', note: '' },
      eventInputs: { target: '7', dry: 'true', loud: 'false', count: '1.5', level: 'low', note: '' },
    });
  });

  test.for([
    [{ target: '' }, 'input "target" is required'],
    [{ lvel: 'x' }, 'no input "lvel". Did you mean "level"?'],
    [{ dry: 'yes' }, 'input "dry" must be true or false, not "yes"'],
    [{ count: '1,5' }, 'input "count" must be a number, not "1,5"'],
    [{ level: 'mid' }, 'input "level" must be one of low, high, not "mid"'],
  ])('refuse %j', ([given, message]) => {
    expect(refusal(() => dispatch({ target: 'x', ...given }))).toContain(message);
  });
});
