import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { scratch } from '../support/scratch.ts';
import { frameOf, run } from './harness.ts';

describe('run steps', () => {
  test('outputs, variables and paths reach later steps, and outputs the report', async () => {
    const job = await run(
      [
        {
          id: 'first',
          run: `printf 'list<<END\\na\\n\\nb\\nEND\\nword=x=y\\n' >> "$GITHUB_OUTPUT"
            echo COLOUR=red >> "$GITHUB_ENV"
            mkdir bin; printf '#!/bin/sh\\necho from tool\\n' > bin/tool; chmod +x bin/tool
            echo "$PWD/bin" >> "$GITHUB_PATH"
            echo '# One' >> "$GITHUB_STEP_SUMMARY"`,
        },
        {
          run: 'echo "$COLOUR ${{ env.COLOUR }} ${{ steps.first.outputs.WORD }}"; tool; echo Two > $GITHUB_STEP_SUMMARY',
        },
      ],
      {
        job: {
          outputs: { list: '${{ steps.first.outputs.list }}' },
          environment: { name: 'live', url: 'https://${{ env.COLOUR }}.example' },
        },
      },
    );
    expect(job).toMatchObject({
      conclusion: 'success',
      printed: ['red red x=y', 'from tool'],
      outputs: { list: 'a\n\nb' },
      summary: '# One\n\nTwo\n',
      environmentUrl: 'https://red.example',
    });
  });

  test("an environment URL that cannot be evaluated fails the job, and keeps the job's outputs", async () => {
    const job = { outputs: { a: 'kept' }, environment: { name: 'live', url: "${{ fromJSON('') }}" } };
    expect(await run([{ run: 'true' }], { job })).toMatchObject({
      conclusion: 'failure',
      outputs: { a: 'kept' },
    });
  });

  test('a failure skips plain steps, runs failure() and always() ones, and names its step', async () => {
    const job = await run([
      { id: 'soft', run: 'exit 2', 'continue-on-error': true },
      { run: 'echo ${{ steps.soft.outcome }} ${{ steps.soft.conclusion }} ${{ job.status }}' },
      { name: 'Test ${{ github.actor }}', run: 'exit 3' },
      { id: 'plain', run: 'echo plain' },
      { if: 'failure()', run: 'echo ${{ job.status }} ${{ steps.plain.outcome }}' },
      { if: 'cancelled()', run: 'echo cancelled' },
      { if: 'always()', run: 'echo always' },
    ]);
    expect(job).toMatchObject({
      conclusion: 'failure',
      reason: 'step "Test ada" exited with code 3',
      printed: ['failure success success', 'failure skipped', 'always'],
      conclusions: ['success', 'success', 'failure', 'skipped', 'success', 'skipped', 'success'],
    });
  });

  test('a PATH that the workflow sets reaches the script, and does not hide its shell', async () => {
    const step = { run: 'echo ${BASH_VERSION:+bash} $PATH', env: { PATH: '/opt/tools' } };
    expect((await run([step, { ...step, shell: 'bash' }])).printed).toEqual([
      'bash /opt/tools',
      'bash /opt/tools',
    ]);
  });

  test('the default shell stops at an error, and only `shell: bash` has pipefail', async () => {
    const each = { if: 'always()' };
    const job = await run([
      { ...each, run: 'false; echo unreachable' },
      { ...each, run: 'false | true' },
      { ...each, run: 'false | true', shell: 'bash' },
      { ...each, run: 'false; echo unreachable', shell: 'sh' },
      { ...each, run: 'console.log(6 * 7)', shell: 'node {0}' },
      { ...each, run: 'x', shell: 'fish' },
      { ...each, run: 'x', shell: 'no-such-shell {0}' },
    ]);
    expect(job.conclusions).toEqual([
      'failure',
      'success',
      'failure',
      'failure',
      'success',
      'failure',
      'failure',
    ]);
    expect(job.printed).toEqual(['42']);
    expect(job.annotations.at(-2).message).toContain('the shell "fish"');
    expect(job.annotations.at(-1).message).toBe('no-such-shell: command not found');
  });

  test('the innermost env and defaults win, and default variables cannot be overridden', async () => {
    const job = await run(
      [
        { run: 'mkdir -p sub other', 'working-directory': '.' },
        { run: 'echo $A $B $C $CI $GITHUB_SHA ${PWD##*/}', env: { C: 'step', GITHUB_SHA: 'x' } },
        { run: 'echo ${PWD##*/}', 'working-directory': 'other', if: "env.C == 'here'", env: { C: 'here' } },
        { run: 'true', 'working-directory': 'missing' },
      ],
      {
        workflow: {
          env: { A: 'workflow', B: 'workflow', CI: 'no' },
          defaults: { run: { 'working-directory': 'x' } },
        },
        job: { env: { B: 'job', C: 'job' }, defaults: { run: { 'working-directory': 'sub' } } },
      },
    );
    expect(job.printed).toEqual([`workflow job step no ${'a'.repeat(40)} sub`, 'other']);
    expect(job.reason).toContain('the working directory "missing" does not exist');
  });

  test('contexts and default variables describe the job', async () => {
    const job = await run(
      [
        {
          run: 'echo $GITHUB_JOB $GITHUB_ACTION $GITHUB_REF_NAME $GITHUB_RUN_NUMBER $RUNNER_NAME $GITHUB_ACTIONS $CI',
        },
        {
          run: 'echo ${{ matrix.os }} ${{ needs.a.outputs.b }} ${{ vars.V }} ${{ inputs.n }} ${{ github.action }}',
        },
        {
          run: '[ "$PWD" = "${{ github.workspace }}" -a -d "${{ runner.temp }}" ]; tr -d " \\n" < $GITHUB_EVENT_PATH',
        },
      ],
      {
        contexts: {
          matrix: { os: 'a' },
          needs: { a: { outputs: { b: 'c' } } },
          vars: { V: 'v' },
          inputs: { n: 5 },
        },
      },
    );
    expect(job.printed).toEqual([
      'build __run main 3 test-runner true true',
      'a c v 5 __run_2',
      '{"forced":false}',
    ]);
  });

  test("steps get only the allowed part of the runner's environment, and no token", async () => {
    const env = {
      AWS_SECRET_ACCESS_KEY: 'aws',
      WAGGLE_TOKEN: 'runner',
      LANG: 'C',
      EXTRA: '1',
      WAGGLE_PASS_ENV: 'EXTRA',
    };
    const { printed } = await run([{ run: 'env' }], { env });
    expect(printed).toEqual(expect.arrayContaining(['LANG=C', 'EXTRA=1']));
    expect(printed.filter((line) => /^(AWS|WAGGLE|ACTIONS_ID)|TOKEN|\*\*\*/.test(line))).toEqual([]);
  });

  test('each job has an empty workspace, which goes when it ends', async () => {
    const folder = scratch();
    const steps = [{ run: 'ls -A; mkdir -p locked/in; chmod 500 locked' }];
    await run(steps, { folder });
    const job = await run(steps, { folder });
    expect(job).toMatchObject({ conclusion: 'success', printed: [] });
    expect(readdirSync(job.host.workDir)).toEqual([]);
  });

  test('a malformed environment file fails its step, and NODE_OPTIONS is refused', async () => {
    const job = await run([
      { run: 'echo NODE_OPTIONS=--inspect >> $GITHUB_ENV' },
      {
        id: 'bad',
        run: 'echo "[$NODE_OPTIONS]"; echo "A<<END" >> $GITHUB_ENV; echo kept=yes >> $GITHUB_OUTPUT',
      },
      { if: 'failure()', run: 'echo ${{ steps.bad.outputs.kept }}' },
    ]);
    expect(job.printed).toEqual(['[]', 'yes']);
    expect(job.reason).toContain('GITHUB_ENV: the value of A never ends');
    expect(job.annotations[0].message).toContain('NODE_OPTIONS');
  });

  test('an expression that cannot be evaluated fails its step with its position', async () => {
    const job = await run([{ run: "echo ${{ fromJSON('{') }}" }, { if: 'failure()', run: 'echo after' }]);
    expect(job.reason).toMatch(/ci\.yml:\d+:\d+: cannot evaluate/);
    expect(job.printed).toEqual(['after']);
  });

  test('hashFiles sees the workspace as it is when the step starts', async () => {
    const job = await run([
      { run: 'echo "[${{ hashFiles(\'*.lock\') }}]"; echo one > a.lock' },
      { if: "hashFiles('*.lock') != ''", run: "echo ${{ hashFiles('*.lock') }}" },
    ]);
    expect(job.printed).toEqual(['[]', expect.stringMatching(/^[0-9a-f]{64}$/)]);
  });

  test('outputs over the limit fail the job, and a summary over it is only left out', async () => {
    const big = 'head -c 1100000 /dev/zero | tr "\\0" x';
    const job = await run(
      [{ id: 'a', run: `${big} > $GITHUB_STEP_SUMMARY; { printf x=; ${big}; } > $GITHUB_OUTPUT` }],
      {
        job: { outputs: { x: '${{ steps.a.outputs.x }}' } },
      },
    );
    expect(job).toMatchObject({ conclusions: ['success'], conclusion: 'failure', summary: '', outputs: {} });
    expect(job.reason).toContain('the limit is 1048576');
    expect(job.annotations[0].message).toContain('GITHUB_STEP_SUMMARY');
  });
});

describe('output', () => {
  test('/dev/stderr, invalid UTF-8, progress bars and a huge line all arrive', async () => {
    const { printed, conclusion } = await run([
      { run: 'echo direct > /dev/stderr' },
      { run: "printf 'a\\377b\\r10%%\\r100%%\\r\\nno newline'" },
      { run: 'head -c 5000000 /dev/zero | tr "\\0" x' },
    ]);
    expect(conclusion).toBe('success');
    expect(printed.slice(0, 5)).toEqual(['direct', 'a\ufffdb', '10%', '100%', 'no newline']);
    expect(printed.slice(5).join('').length).toBe(5_000_000);
  });

  test('commands make groups and annotations, and stop-commands suspends them', async () => {
    const job = await run([
      {
        run: `echo "::group::Title"; echo ::endgroup::; echo ::debug::hidden
          echo "::warning file=$PWD/src/a.ts,line=2,col=3,endColumn=4,title=A%2CB::two%0Alines"
          echo "::notice line=5,endLine=7,col=1::span"
          echo ::stop-commands::resume-token; echo ::error::text; echo ::resume-token::
          echo ::unknown::text`,
      },
    ]);
    expect(job.annotations).toEqual([
      {
        level: 'warning',
        message: 'two\nlines',
        title: 'A,B',
        file: 'src/a.ts',
        line: 2,
        column: 3,
        endColumn: 4,
      },
      { level: 'notice', message: 'span', line: 5, endLine: 7 },
    ]);
    expect(job.printed).toEqual(['::error::text', '::unknown::text']);
    expect(job.entries).toContainEqual(expect.objectContaining({ kind: 'group', text: 'Title' }));
    expect(job.entries.filter(({ kind }) => kind === 'debug')).toEqual([]);
  });

  test('ACTIONS_STEP_DEBUG turns on debug lines', async () => {
    const job = await run([{ run: 'echo ::debug::$RUNNER_DEBUG true' }], {
      assignment: { secrets: { ACTIONS_STEP_DEBUG: 'true' } },
    });
    expect(job.entries).toContainEqual(expect.objectContaining({ kind: 'debug', text: '1 true' }));
  });

  test('set-env fails its step unless the workflow opts in', async () => {
    const job = await run([
      { run: 'echo ::set-env name=A::1', env: { ACTIONS_ALLOW_UNSECURE_COMMANDS: true } },
      { run: 'echo $A; echo ::set-env name=A::2' },
    ]);
    expect(job).toMatchObject({ printed: ['1'], conclusions: ['success', 'failure'] });
    expect(job.reason).toContain('::set-env::');
  });

  test('problem matchers annotate later steps until they are removed', async () => {
    const pattern = [
      { regexp: '^(\\S+\\.js)$', file: 1 },
      { regexp: '^ +(\\d+):(\\d+) (\\w+) (.*)$', line: 1, column: 2, severity: 3, message: 4, loop: true },
    ];
    const lint =
      "printf 'a.js\\n 1:2 error \\033[31mfirst\\033[0m\\n 3:4 warning second\\nend\\n 5:6 error stray\\n'";
    const job = await run([
      {
        run: 'echo "$MATCHER" > m.json; echo "##[add-matcher]m.json"',
        env: { MATCHER: JSON.stringify({ problemMatcher: [{ owner: 'lint', pattern }] }) },
      },
      { run: lint },
      { run: `echo "::remove-matcher owner=lint::"; ${lint}` },
    ]);
    expect(job.annotations).toEqual([
      { level: 'error', message: 'first', file: 'a.js', line: 1, column: 2 },
      { level: 'warning', message: 'second', file: 'a.js', line: 3, column: 4 },
    ]);
  });

  test('a flood of annotations is logged in full and reported within the limits', async () => {
    const job = await run([
      { run: 'for i in $(seq 30); do echo "::warning::$(printf %05000d $i)"; done; exit 1' },
    ]);
    expect(job.entries.filter(({ kind }) => kind === 'warning')).toHaveLength(30);
    expect(job.annotations.map(({ level }) => level)).toEqual([...Array(10).fill('warning'), 'error']);
  });
});

describe('secrets', () => {
  test('no secret leaves in the log, a name, an output, an annotation, the summary or the reason', async () => {
    const job = await run(
      [
        {
          id: 'a',
          name: 'Use ${{ secrets.KEY }}',
          env: { KEY: '${{ secrets.KEY }}' },
          run: `echo \${{ secrets.KEY }} \${{ github.token }}; printf hunter; sleep 0.05; echo 2-xyz
            echo "::error title=$KEY,file=$KEY::$KEY"; echo "$KEY" >> $GITHUB_STEP_SUMMARY
            echo "key=$(printf %s $KEY | base64)" >> $GITHUB_OUTPUT; exit 1`,
        },
      ],
      {
        assignment: { secrets: { KEY: 'hunter2-xyz' } },
        job: {
          outputs: { key: '${{ steps.a.outputs.key }}', plain: 'fine' },
          environment: { name: 'live', url: 'https://example.com/${{ steps.a.outputs.key }}' },
        },
      },
    );
    expect(job.everything).not.toMatch(/hunter2|aHVudGVy|actions-token/);
    expect(job).toMatchObject({ printed: ['*** ***', '***'], summary: '***\n' });
    expect(job.outputs).toEqual({ plain: 'fine' });
    expect(job.environmentUrl).toBeUndefined();
  });

  test('add-mask with echo on does not print its value, on either stream', async () => {
    const job = await run([
      { run: 'echo "::add-mask::written-out"' },
      { run: 'echo ::echo::on; v=secret-$((0+1)); echo "::add-mask::$v"; echo "got $v" >&2' },
    ]);
    expect(job.printed).toEqual(['::add-mask::***', 'got ***']);
    expect(job.everything).not.toMatch(/secret-1|written-out/);
  });

  test("a called workflow sees only what its callers pass, and its environment's secrets win", async () => {
    const caller = (secrets) =>
      frameOf(
        JSON.stringify({ on: 'push', jobs: { build: { uses: './.github/workflows/next.yml', secrets } } }),
      );
    const job = await run([{ run: 'echo "$SEEN" | tr a-z A-Z', env: { SEEN: '${{ toJSON(secrets) }}' } }], {
      assignment: {
        secrets: { ONE: 'first', TWO: 'second' },
        environmentSecrets: { SHARED: 'from-environment' },
        callers: [caller('inherit'), caller({ renamed: '${{ secrets.ONE }}', shared: '${{ secrets.TWO }}' })],
      },
    });
    expect(JSON.parse(job.printed.join('\n'))).toEqual({
      RENAMED: 'FIRST',
      SHARED: 'FROM-ENVIRONMENT',
      GITHUB_TOKEN: 'ACTIONS-TOKEN-0123456789',
    });
  });

  test("a secret GITHUB_TOKEN replaces github.token, and OIDC keeps the job's own", async () => {
    const echo =
      'echo ${{ github.token }} ${{ secrets.github_token }} $ACTIONS_ID_TOKEN_REQUEST_TOKEN | tr a-z A-Z';
    const assignment = { secrets: { GITHUB_TOKEN: 'of-github' }, permissions: { 'id-token': 'write' } };
    expect((await run([{ run: echo }], { assignment })).printed).toEqual([
      'OF-GITHUB OF-GITHUB JOB-TOKEN-0123456789',
    ]);
  });
});
