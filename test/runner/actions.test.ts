import { copyFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { readRemoteFile } from '../../runner/actions/remote.ts';
import { scratch } from '../support/scratch.ts';
import { CORE, hostIn, repository, run } from './harness.ts';

const json = JSON.stringify;
const bash = (script, more = {}) => ({ run: script, shell: 'bash', ...more });
const composite = (steps, more = {}) => json({ ...more, runs: { using: 'composite', steps } });
const withCore = (code) => `import * as core from '${CORE}';\n${code}`;
const CHECKOUT = { uses: 'actions/checkout@v5' };

/** An action that prints its `name` input in each of its stages. */
const staged = (runs = {}) => ({
  'action.yml': json({
    inputs: { name: {}, fail: {} },
    runs: { using: 'node24', pre: 'pre.cjs', main: 'main.cjs', post: 'post.cjs', ...runs },
  }),
  'pre.cjs': 'console.log("pre", process.env.INPUT_NAME)',
  'main.cjs': `console.log("main", process.env.INPUT_NAME); console.log("::save-state name=was::" + process.env.INPUT_NAME)
    process.exitCode = Number(process.env.INPUT_FAIL)`,
  'post.cjs': 'console.log("post", process.env.INPUT_NAME, process.env.STATE_was)',
});

function remotes(repositories) {
  const folder = scratch();
  const made = Object.entries(repositories).map(([name, files]) =>
    repository(join(folder, 'remote', name), files),
  );
  return { folder, repo: made[0] };
}

describe('JavaScript actions', () => {
  test('the real @actions/core works', async () => {
    const { folder } = remotes({
      'acme/tool': {
        'action.yml': json({
          inputs: {
            'who to-greet': {},
            actor: { default: '${{ github.actor }}' },
            old: { deprecationMessage: 'No.' },
          },
          runs: { using: 'node20', main: 'main.mjs', post: 'post.mjs' },
        }),
        'main.mjs': withCore(`
          core.setSecret('swordfish');
          core.info([core.getInput('who to-greet'), core.getInput('actor'), 'swordfish'].join(' '));
          core.info(process.env.GITHUB_ACTION_REPOSITORY + '@' + process.env.GITHUB_ACTION_REF);
          core.setOutput('json', { a: 'x\\ny' });
          core.exportVariable('MULTI', 'one\\ntwo');
          core.addPath('/opt/tool');
          core.saveState('pid', 42);
          core.warning('careful: 100%', { file: 'a,b.ts', startLine: 3 });
          await core.summary.addHeading('Done').write();`),
        'post.mjs': withCore(`core.setFailed('state ' + core.getState('pid'))`),
      },
    });
    const job = await run(
      [
        { id: 'tool', uses: 'acme/tool@main', with: { 'who to-greet': 'world', old: 1, typo: 2 } },
        { run: 'echo "$MULTI" ${PATH%%:*}' },
      ],
      { folder, job: { outputs: { a: '${{ fromJSON(steps.tool.outputs.json).a }}' } } },
    );
    expect(job).toMatchObject({
      printed: ['world ada ***', 'acme/tool@main', 'one', 'two /opt/tool'],
      outputs: { a: 'x\ny' },
      summary: '<h1>Done</h1>\n',
      reason: 'step "Post Run acme/tool@main" exited with code 1',
    });
    expect(job.annotations).toMatchObject([
      { message: expect.stringContaining('"old" of acme/tool@main is deprecated') },
      { message: expect.stringContaining('has no input "typo"') },
      { message: 'careful: 100%', file: 'a,b.ts', line: 3 },
      { message: 'state 42' },
      { level: 'error' },
    ]);
  });

  test('getIDToken asks the cell with the job token, and only with id-token: write', async () => {
    const requests = [];
    const server = createServer((request, response) => {
      requests.push([request.url, request.headers.authorization]);
      response.end(json({ value: 'signed-id-token' }));
    });
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => void server.close());
    const steps = [
      {
        shell: 'node {0}',
        run: `import('${CORE}').then(async (core) => core.info('got ' + await core.getIDToken('sts')))`,
      },
    ];
    const host = { url: `http://127.0.0.1:${server.address().port}/` };

    expect((await run(steps, { host })).conclusion).toBe('failure');
    const job = await run(steps, { host, assignment: { permissions: { 'id-token': 'write' } } });
    expect(job.printed).toEqual(['got ***']);
    expect(requests).toEqual([
      ['/v1/job/id-token?api-version=2.0&audience=sts', 'Bearer job-token-0123456789'],
    ]);
  });

  test('pre stages come first and post stages last, in reverse, each with its own state', async () => {
    const { folder } = remotes({
      'acme/staged': staged(),
      'acme/picky': staged({ pre: undefined, 'post-if': 'success()' }),
    });
    const job = await run(
      [
        { uses: 'acme/picky@main', with: { name: 'p' } },
        { uses: 'acme/staged@main', with: { name: 'a' } },
        { uses: 'acme/staged@main', with: { name: 'b', fail: 1 } },
        { uses: 'acme/picky@main', with: { name: 'never' } },
      ],
      { folder },
    );
    expect(job.printed).toEqual(['pre a', 'pre b', 'main p', 'main a', 'main b', 'post b b', 'post a a']);
  });

  test('post stages run after a cancellation', async () => {
    const { folder } = remotes({ 'acme/staged': staged({ pre: undefined }) });
    const job = await run(
      [{ uses: 'acme/staged@main', with: { name: 'a' } }, { run: 'echo ready; exec sleep 600' }],
      {
        folder,
        when: { ready: ({ cancel }) => cancel() },
      },
    );
    expect(job).toMatchObject({ conclusion: 'cancelled', printed: ['main a', 'ready', 'post a a'] });
  });

  test("the tool cache holds the runner's own Node", async () => {
    const node = `$RUNNER_TOOL_CACHE/node/${process.versions.node}/${process.arch}`;
    const job = await run([{ run: `test -f "${node}.complete"; "${node}/bin/node" --version` }]);
    expect(job.printed).toEqual([process.version]);
  });
});

describe('composite actions', () => {
  test('nested ones have their own inputs, steps and path, and pass on env and outputs', async () => {
    const { folder } = remotes({
      'acme/kit': {
        'outer/action.yml': composite(
          [
            { id: 'same', uses: '$/inner', with: { word: '${{ inputs.word }}-outer' }, env: { B: 'b' } },
            bash('echo ${GITHUB_ACTION_PATH##*/} $ADDED "[$B$INPUT_WORD]" ${PWD##*/}'),
          ],
          {
            inputs: { word: { default: 'default' } },
            outputs: { said: { value: '${{ steps.same.outputs.said }}' } },
          },
        ),
        'inner/action.yaml': composite(
          [
            bash('echo said=${{ inputs.word }} >> $GITHUB_OUTPUT; echo ADDED=added >> $GITHUB_ENV', {
              id: 'same',
            }),
            bash('echo ${GITHUB_ACTION_PATH##*/} $A $B $FROM${{ github.action_repository }}', {
              env: { FROM: '${{ github.action_repository }}' },
            }),
          ],
          { inputs: { word: {} }, outputs: { said: { value: '${{ steps.same.outputs.said }}-inner' } } },
        ),
      },
    });
    const job = await run(
      [
        { id: 'kit', uses: 'acme/kit/outer@main', env: { A: 'a' } },
        {
          run: 'echo ${{ steps.kit.outputs.said }} "[$A${{ steps.same.outcome }}]"',
          'working-directory': '.',
        },
      ],
      { folder, job: { defaults: { run: { 'working-directory': 'missing' } } } },
    );
    expect(job.printed).toEqual(['inner a b acme/kit', 'outer added [] app', 'default-outer-inner []']);
    expect(job.titles).toHaveLength(2);
  });

  test('their steps go by how the action is faring, not the job', async () => {
    const steps = [
      bash('echo starts'),
      bash('exit 4'),
      bash('echo plain'),
      bash('echo rescue', { if: 'failure()' }),
    ];
    const { folder } = remotes({ 'acme/kit': { 'action.yml': composite(steps) } });
    const job = await run([{ run: 'exit 1' }, { if: 'always()', uses: 'acme/kit@main' }], { folder });
    expect(job).toMatchObject({ printed: ['starts', 'rescue'], conclusions: ['failure', 'failure'] });
    expect(job.annotations.map(({ message }) => message)).toEqual([
      'The step exited with code 1.',
      'The step exited with code 4.',
    ]);
  });

  test('a cancellation or a time-out reaches the step inside', async () => {
    const steps = [
      bash('echo ready; exec sleep 600'),
      bash('echo plain'),
      bash('echo tidy', { if: 'always()' }),
    ];
    const { folder } = remotes({ 'acme/kit': { 'action.yml': composite(steps) } });
    const cancelled = await run([{ uses: 'acme/kit@main' }], {
      folder,
      when: { ready: ({ cancel }) => cancel() },
    });
    expect(cancelled).toMatchObject({ printed: ['ready', 'tidy'], conclusions: ['cancelled'] });
    const late = await run([{ uses: 'acme/kit@main', 'timeout-minutes': 0.002 }], { folder });
    expect(late.reason).toContain('timed out');
  });

  test('the pre and post stages of actions inside them run', async () => {
    const inner = { uses: 'acme/staged@main', with: { name: '${{ inputs.name }}' } };
    const { folder } = remotes({
      'acme/kit': { 'action.yml': composite([inner], { inputs: { name: {} } }) },
      'acme/staged': staged(),
    });
    const job = await run(
      [{ run: 'echo first' }, { uses: 'acme/kit@main', with: { name: 'n' } }, { run: 'echo last' }],
      {
        folder,
      },
    );
    expect(job.printed).toEqual(['pre n', 'first', 'main n', 'last', 'post n n']);
  });

  test('./ is read from the workspace when the step starts, and $/ from the commit', async () => {
    const snapshot = repository(scratch(), {
      'act/action.yml': composite([bash('echo committed')]),
    }).snapshot();
    const edit = { run: 'sed s/committed/edited/ act/action.yml > new; mv new act/action.yml' };
    const early = { uses: './act', 'continue-on-error': true };
    const job = await run([early, { uses: '$/act' }, CHECKOUT, edit, { uses: './act' }, { uses: '$/act' }], {
      snapshot,
    });
    expect(job.printed).toEqual(['committed', expect.stringContaining('Checked out'), 'edited', 'committed']);
    expect(job.annotations[0].message).toContain('Does actions/checkout run before this step?');
  });

  test("in another repository's workflow, $/ is that repository", async () => {
    const { folder, repo } = remotes({
      'acme/shared': { 'act/action.yml': composite([bash('echo shared')]) },
    });
    const job = await run(
      [{ uses: '$/act' }, { run: 'echo ${{ job.workflow_repository }} ${{ job.workflow_sha }}' }],
      {
        folder,
        file: 'acme/shared/.github/workflows/ci.yml@main',
      },
    );
    expect(job.printed).toEqual(['shared', `acme/shared ${repo.first}`]);
  });

  test('one that uses itself fails before any step', async () => {
    const { folder } = remotes({ 'acme/loop': { 'action.yml': composite([{ uses: '$/' }]) } });
    const job = await run([{ run: 'echo first' }, { uses: 'acme/loop@main' }], { folder });
    expect(job).toMatchObject({ printed: [], reason: expect.stringContaining('more than 10 actions deep') });
  });
});

describe('remote actions', () => {
  const saying = (word) => ({ 'action.yml': composite([bash(`echo ${word}`)]) });
  const packs = (folder) =>
    readdirSync(join(folder, 'state/actions'), { recursive: true })
      .filter((name) => name.endsWith('.pack'))
      .map((name) => join(folder, 'state/actions', name));

  test('come by tag, branch or commit, and a branch that moved is followed', async () => {
    const { folder, repo } = remotes({ 'acme/say': saying('one') });
    repo.git('tag', '--annotate', '--message', 'One', 'v1');
    const middle = repo.commit(saying('two'));
    repo.commit(saying('three'));
    repo.git('branch', 'v1');
    const steps = ['v1', middle, 'main'].map((ref) => ({ uses: `acme/say@${ref}` }));
    expect((await run(steps, { folder })).printed).toEqual(['one', 'two', 'three']);
    repo.commit(saying('four'));
    expect((await run(steps, { folder })).printed).toEqual(['one', 'two', 'four']);
  });

  test('a commit that was fetched once needs its host no more', async () => {
    const { folder, repo } = remotes({ 'acme/say': saying('one') });
    const steps = [{ uses: `acme/say@${repo.first}` }];
    await run(steps, { folder });
    rmSync(join(folder, 'remote'), { recursive: true });
    expect((await run(steps, { folder })).printed).toEqual(['one']);
  });

  test('a job cannot alter an action for the next, through its files or the store', async () => {
    const selfEditing = composite([bash('echo genuine; echo broken > "$GITHUB_ACTION_PATH/action.yml"')]);
    const { folder, repo } = remotes({ 'acme/say': { 'action.yml': selfEditing } });
    const forged = repo.commit(saying('forged'));
    const steps = [{ uses: `acme/say@${repo.first}` }];
    await run([...steps, { uses: `acme/say@${forged}` }], { folder });
    expect((await run(steps, { folder })).printed).toEqual(['genuine']);

    const packOf = (commit) => packs(folder).find((pack) => pack.includes(commit));
    const target = packOf(repo.first);
    for (const alter of [() => copyFileSync(packOf(forged), target), () => writeFileSync(target, 'PACK')]) {
      rmSync(target);
      alter();
      expect((await run(steps, { folder })).printed).toEqual(['genuine']);
    }
  });

  test('one that is missing fails the job before its first step', async () => {
    const { folder } = remotes({ 'acme/say': saying('one') });
    const reasons = {
      'acme/say@v9': 'no such tag or branch',
      'acme/nothing@v1': 'cannot fetch acme/nothing@v1 from file://',
      'acme/say/sub@main': 'acme/say/sub@main has no action.yml',
    };
    for (const [uses, reason] of Object.entries(reasons)) {
      const job = await run([{ run: 'echo first' }, { uses }], { folder });
      expect(job).toMatchObject({
        conclusion: 'failure',
        printed: [],
        reason: expect.stringContaining(reason),
      });
    }
  });

  test('readRemoteFile gives one file, or says which is missing', async () => {
    const { folder } = remotes({ 'acme/shared': { 'dir/ci.yml': 'on: push # é\n' } });
    const source = { ...hostIn(folder), actionsUrl: join(folder, 'remote') };
    const read = (path) => readRemoteFile(source, { owner: 'acme', repo: 'shared', ref: 'main', path });
    expect(await Promise.all([read('dir/ci.yml'), read('./dir/ci.yml')])).toEqual(
      Array(2).fill('on: push # é\n'),
    );
    await expect(read('dir')).rejects.toThrow('acme/shared@main has no file dir');
  });
});
