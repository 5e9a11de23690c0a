import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../support/scratch.ts';
import { repository, run, writeFiles } from './harness.ts';

const until = (file) => `until [ -e ${file} ]; do sleep 0.01; done`;
const behind = (id, script, more) => ({ id, name: id, run: script, background: true, ...more });

/** Each step's name, conclusion and output, as a reader of the log finds them by its number. */
function logged({ entries }) {
  return Object.fromEntries(
    [...Map.groupBy(entries, ({ step }) => step).values()].map((own) => [
      own[0].text,
      {
        conclusion: own.find(({ kind }) => kind === 'end')?.text,
        lines: own
          .slice(own.findIndex(({ kind }) => kind === 'endgroup') + 1)
          .filter(({ kind }) => !kind)
          .flatMap(({ text }) => text.split('\n')),
      },
    ]),
  );
}

test('a background step runs beside later ones, and what it sets arrives with the wait', async () => {
  const show =
    'echo "[${{ steps.a.outputs.n }}|${{ steps.a.outcome }}|$COLOUR|$(echo $PATH | grep -c /opt/a)]"';
  const job = await run(
    [
      behind(
        'a',
        `${until('go')}; echo "saw [$LATER]"; echo n=1 >> $GITHUB_OUTPUT; echo COLOUR=red >> $GITHUB_ENV
        echo /opt/a >> $GITHUB_PATH; echo '# A' >> $GITHUB_STEP_SUMMARY; touch done`,
      ),
      { name: 'go', run: `echo LATER=1 >> $GITHUB_ENV; echo first; touch go; ${until('done')}` },
      { name: 'before', run: `sleep 0.05; ${show}` },
      { wait: 'a' },
      { name: 'after', run: `${show}; echo $LATER` },
    ],
    { job: { outputs: { n: '${{ steps.a.outputs.n }}' } } },
  );
  expect(job).toMatchObject({ conclusion: 'success', outputs: { n: '1' }, summary: '# A\n' });
  expect(job.titles).toEqual(['a', 'go', 'before', 'Wait for a', 'after']);
  expect(logged(job)).toMatchObject({
    a: { conclusion: 'success', lines: ['saw []'] },
    go: { lines: ['first'] },
    before: { lines: ['[|||0]'] },
    after: { lines: ['[1|success|red|1]', '1'] },
  });
  expect(job.entries.filter(({ step, background }) => (step === 1) !== (background === 'a'))).toEqual([]);
});

test('a failure counts from the wait that includes it, which runs even in a failed job', async () => {
  const job = await run([
    behind('soft', 'exit 2', { 'continue-on-error': true }),
    behind('hard', 'touch failed; exit 3'),
    behind('off', 'exit 4', { if: false }),
    behind('last', 'echo n=1 >> $GITHUB_OUTPUT'),
    { name: 'meanwhile', run: `${until('failed')}; sleep 0.05` },
    { name: 'first', wait: ['soft', 'off'] },
    { name: 'still', run: 'echo ${{ job.status }} ${{ steps.soft.outcome }} ${{ steps.off.outcome }}' },
    { name: 'second', id: 'second', wait: 'hard' },
    { name: 'plain', run: 'true' },
    { name: 'third', 'wait-all': null },
    { name: 'end', if: 'failure()', run: 'echo ${{ steps.second.outcome }} ${{ steps.last.outputs.n }}' },
  ]);
  expect(job.reason).toBe('step "hard" exited with code 3');
  expect(logged(job)).toMatchObject({
    first: { conclusion: 'success' },
    still: { lines: ['success failure skipped'] },
    second: { conclusion: 'failure', lines: ['Waiting for "hard"', '"hard" exited with code 3.'] },
    plain: { conclusion: 'skipped' },
    third: { conclusion: 'success' },
    end: { lines: ['failure 1'] },
  });
});

test("a wait's continue-on-error is ignored, and a step's own cannot read its outputs", async () => {
  const own = { 'continue-on-error': "${{ steps.a.outputs.soft == 'yes' }}" };
  const job = await run([
    behind('a', 'echo soft=yes >> $GITHUB_OUTPUT; exit 1', own),
    { 'wait-all': true, 'continue-on-error': true },
  ]);
  expect(job.conclusion).toBe('failure');
  expect(job.annotations.at(-1).message).toContain('Put it on the background step');
  expect(logged(job).a.conclusion).toBe('failure');
});

test.for([
  ['SIGTERM', `trap 'echo n=1 >> $GITHUB_OUTPUT; exit 1' TERM`, 600_000],
  ['SIGKILL', `echo n=1 >> $GITHUB_OUTPUT; trap '' INT TERM`, 10],
])('cancel ends a step with %s, keeps what it set, and fails nothing', async ([, script, interruptMs]) => {
  const job = await run(
    [
      behind('a', `${script}; touch ready; while :; do sleep 0.01; done`),
      { run: until('ready') },
      { cancel: 'a' },
      { name: 'end', run: 'echo ${{ steps.a.outputs.n }} ${{ steps.a.conclusion }}' },
    ],
    { delays: { interruptMs } },
  );
  expect(job).toMatchObject({ conclusion: 'success', annotations: [] });
  expect(job.titles.slice(2)).toEqual(['Cancel a', 'end']);
  expect(logged(job).end.lines).toEqual(['1 cancelled']);
});

test('a step that failed before it was cancelled fails the job after the last step', async () => {
  const job = await run([
    behind('server', 'exit 5'),
    behind('watch', 'true'),
    ...Array.from({ length: 9 }, (_, n) => behind(`busy${n}`, until('go'))),
    // Its slot is free only once both of the first two have ended.
    behind('late', 'touch go'),
    { wait: 'late' },
    { cancel: 'server' },
    { name: 'end', run: 'true' },
  ]);
  expect(job.reason).toBe('step "server" exited with code 5');
  expect(logged(job)).toMatchObject({ end: { conclusion: 'success' } });
  expect(job.titles.at(-1)).toBe('Wait for all background steps');
});

test('ten run at once, the others in turn, and one that is queued can be cancelled', async () => {
  const job = await run([
    ...Array.from({ length: 10 }, (_, n) => behind(`s${n}`, `touch s${n}; ${until('go')}`)),
    behind('dropped', 'touch dropped'),
    behind('queued', 'test -e go'),
    { cancel: 'dropped' },
    { run: `for n in $(seq 0 9); do ${until('s$n')}; done; touch go` },
    { 'wait-all': null },
    { run: 'test ! -e dropped' },
  ]);
  expect(job.conclusion).toBe('success');
  expect(logged(job).dropped).toEqual({
    conclusion: 'cancelled',
    lines: ['Queued, because 10 background steps are running.'],
  });
});

test('a parallel group runs at once, waits only for its own, and applies their variables in order', async () => {
  const job = await run([
    behind('server', 'sleep 600'),
    {
      parallel: [
        {
          id: 'a',
          run: `touch a; ${until('b')}; sleep 0.05; echo V=a >> $GITHUB_ENV; echo n=1 >> $GITHUB_OUTPUT`,
        },
        { run: `touch b; ${until('a')}; echo V=b >> $GITHUB_ENV` },
      ],
    },
    { name: 'after', run: 'echo $V ${{ steps.a.outputs.n }}' },
    { cancel: 'server' },
  ]);
  expect(job.conclusion).toBe('success');
  expect(logged(job).after.lines).toEqual(['b 1']);
});

test('steps of one name get different labels', async () => {
  const { entries } = await run([{ parallel: [{ run: 'true' }, { run: 'true' }] }]);
  expect(new Set(entries.flatMap(({ background }) => background ?? []))).toEqual(
    new Set(['Run true', 'Run true #2']),
  );
});

test('a mask that one step adds holds in all the others at once', async () => {
  const job = await run([
    behind('a', `v=hidden-$((0+1)); echo "::add-mask::$v"; ${until('go')}; echo "$v"`),
    { run: 'sleep 0.01' },
    behind('b', 'v=hidden-$((0+2)); echo "::add-mask::$v"'),
    { wait: 'b' },
    { name: 'front', run: 'echo hidden-$((0+2)); touch go' },
  ]);
  expect(logged(job)).toMatchObject({ a: { lines: ['***'] }, front: { lines: ['***'] } });
  expect(job.everything).not.toMatch(/hidden-\d/);
});

test("a matcher of several lines follows each step's own lines", async () => {
  const pattern = [
    { regexp: '^in (.*)$', file: 1 },
    { regexp: '^bad (.*)$', message: 1 },
  ];
  const env = { MATCHER: JSON.stringify({ problemMatcher: [{ owner: 'lint', pattern }] }) };
  const folder = scratch();
  const touch = (name) => () => writeFiles(folder, { [name]: '' });
  const job = await run(
    [
      { parallel: [{ run: 'echo "$MATCHER" > m.json; echo ::add-matcher::m.json', env }] },
      behind('a', `echo in a.js; ${until('$TEST_FOLDER/two')}; echo bad first`),
      { run: `${until('$TEST_FOLDER/one')}; echo in b.js` },
    ],
    { folder, when: { 'in a.js': touch('one'), 'in b.js': touch('two') } },
  );
  expect(job.annotations).toEqual([{ level: 'error', message: 'first', file: 'a.js' }]);
});

test("the job's cancellation stops them whatever their if, and so does a lost lease", async () => {
  const steps = [behind('a', 'echo ready; exec sleep 600', { if: 'always()' })];
  for (const control of ['cancel', 'kill']) {
    const job = await run(steps, { when: { ready: (controls) => controls[control]() } });
    expect(logged(job).a.conclusion).toBe('cancelled');
  }
});

test('a background step that times out fails the job', async () => {
  const job = await run([behind('slow', 'sleep 600', { 'timeout-minutes': 0.002 })]);
  expect(job.reason).toBe('step "slow" timed out after 0.002 minutes');
});

test('an action in the background keeps its variables to itself until the wait, and gets its post stage', async () => {
  const folder = scratch();
  const steps = [
    { run: 'echo INNER=1 >> $GITHUB_ENV', shell: 'bash' },
    { run: `echo "inner $INNER"; touch set; ${until('go')}`, shell: 'bash' },
    { uses: '$/tidy' },
  ];
  repository(join(folder, 'remote/acme/kit'), {
    'action.yml': JSON.stringify({ outputs: { n: { value: 'one' } }, runs: { using: 'composite', steps } }),
    'tidy/action.yml': JSON.stringify({ runs: { using: 'node24', main: 'main.cjs', post: 'post.cjs' } }),
    'tidy/main.cjs': 'console.log("::save-state name=pid::7")',
    'tidy/post.cjs': 'console.log(process.env.STATE_pid, process.env.INNER)',
  });
  const job = await run(
    [
      { id: 'kit', name: 'kit', uses: 'acme/kit@main', background: true },
      { run: until('set') },
      { name: 'front', run: 'echo "[$INNER]"; touch go' },
    ],
    { folder, job: { outputs: { n: '${{ steps.kit.outputs.n }}' } } },
  );
  expect(job).toMatchObject({ conclusion: 'success', outputs: { n: 'one' } });
  expect(job.titles.slice(-2)).toEqual(['Wait for all background steps', 'Post kit']);
  expect(logged(job)).toMatchObject({
    kit: { lines: expect.arrayContaining(['inner 1']) },
    front: { lines: ['[]'] },
    'Post kit': { lines: expect.arrayContaining(['7 1']) },
  });
});
