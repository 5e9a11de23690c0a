/** The executor on a run that came from GitHub, against the stand-in's real git and real tokens. */
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { gitHub } from '../../forge/github/github.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { git } from '../github/stand-in/git.ts';
import { type GitHub, startGitHub } from '../github/stand-in/github.ts';
import { frameOf, run, stepsOf } from './harness.ts';

let github: GitHub;
let [installation, first] = [0, ''];
const action = (text) => ({
  'hello/action.yml': JSON.stringify({
    runs: { using: 'composite', steps: [{ run: `echo ${text}`, shell: 'sh' }] },
  }),
});
const checkout = (inputs = {}, version = 'v6') => ({ uses: `actions/checkout@${version}`, with: inputs });

beforeAll(async () => {
  github = await startGitHub();
  installation = github.install('acme');
  await Promise.all(
    Object.entries({ app: true, secret: true, tools: false }).map(async ([name, isPrivate]) => {
      await github.createRepository(`acme/${name}`, { private: isPrivate });
      await github.push(`acme/${name}`, { files: { ...action(`from-${name}`), file: 'first' } });
    }),
  );
  first = await git(github.repository('acme/app').dir, 'rev-parse', 'main');
  await github.push('acme/app', { files: { file: 'later' } });
  await github.createRepository('visitor/app', { parent: 'acme/app' });
  await github.push('visitor/app', { branch: 'fix', from: first, files: { theirs: 'forked' } });
  await github.openPullRequest('acme/app', { from: 'visitor/app', branch: 'fix' });
});
afterAll(() => github.close());

/** `answer` stands between the job and each new token. */
async function runOnGitHub(
  steps,
  { contents = 'read', facts = {}, answer = (issued) => issued, job = {} } = {},
) {
  const frame = frameOf(stepsOf(steps, job));
  Object.assign(frame.contexts.github, { server_url: github.url, sha: first, ...facts });
  const tokens: string[] = [];
  const result = await run(steps, {
    env: { WAGGLE_ACTIONS_URL: '' },
    assignment: { frame, fromGitHub: true },
    async githubToken() {
      const { id } = github.repository('acme/app');
      const issued = await gitHub({ ...github.credentials, now: Date.now })
        .forge(installation)
        .tokens(id)
        .issue({
          contents,
        });
      tokens.push(issued.token);
      return answer({ ...issued, renewInMs: 600_000 }, tokens);
    },
  });
  return { ...result, tokens };
}

test("checkout gives the event's commit although the branch has moved on, and the token stays out of sight", async () => {
  const { printed, everything, tokens, reason } = await runOnGitHub([
    checkout(),
    {
      run: 'cat file; echo; git branch --show-current; git fetch -q; grep -rli authorization .git || echo clean',
    },
    checkout({ 'fetch-depth': 0, 'persist-credentials': false }),
    { run: 'cat file; echo; GIT_TERMINAL_PROMPT=0 git fetch -q 2>/dev/null || echo refused' },
    { run: 'echo ${{ github.token }} ${{ secrets.GITHUB_TOKEN }}' },
  ]);
  expect(reason).toBeUndefined();
  expect(printed.filter((line) => !line.startsWith('Checked out'))).toEqual([
    'first',
    'main',
    'clean',
    'first',
    'refused',
    '*** ***',
  ]);
  expect(tokens).toHaveLength(1);
  expect(everything).not.toContain(tokens[0]);
});

test('a pull request checks out its merge commit, and cannot push with a token that only reads', async () => {
  const sha = github.repository('acme/app').pulls[0].mergeCommit;
  const { printed, conclusions } = await runOnGitHub(
    [
      checkout(),
      { run: 'echo $(cat file) $(cat theirs) $(git rev-parse HEAD)' },
      { run: 'git push origin HEAD:refs/heads/x' },
    ],
    { facts: { event_name: 'pull_request', ref: 'refs/pull/1/merge', sha } },
  );
  expect(printed).toContain(`later forked ${sha}`);
  expect(conclusions).toEqual(['success', 'success', 'failure']);
  expect(printed.join('\n')).toContain('403');
});

test("a run with the repository's secrets checks out a fork's code only if it insists", async () => {
  const { payload } = github.deliveries.find(({ event }) => event === 'pull_request');
  const ref = payload.pull_request.head.sha;
  const steps = [{}, { ref }, { ref: 'refs/pull/1/merge' }, { ref, 'allow-unsafe-pr-checkout': true }];
  const { conclusions, reason } = await runOnGitHub(
    steps.map((inputs) => ({ ...checkout(inputs), if: 'always()' })),
    { facts: { event_name: 'pull_request_target', event: payload } },
  );
  expect(conclusions).toEqual(['success', 'failure', 'failure', 'success']);
  expect(reason).toContain("that is a fork's code");
});

test("actions come from the run's host where the token reaches, and a private one is not kept", async () => {
  const own = await runOnGitHub([
    { uses: '$/hello' },
    { uses: 'acme/app/hello@main' },
    { uses: 'acme/tools/hello@main' },
  ]);
  expect(own.printed).toEqual(['from-app', 'from-app', 'from-tools']);
  expect(readdirSync(join(own.host.stateDir, 'actions'))).toHaveLength(1);
  expect((await runOnGitHub([{ uses: 'acme/secret/hello@main' }])).reason).toContain(
    'cannot fetch acme/secret@main',
  );
});

test('submodules are fetched from the host, also when they are named by SSH', async () => {
  const { dir } = github.repository('acme/app');
  const modules = '[submodule "tools"]\npath = tools\nurl = git@127.0.0.1:acme/tools.git\n';
  const base = await github.push('acme/app', { branch: 'modules', files: { '.gitmodules': modules } });
  const tools = await git(github.repository('acme/tools').dir, 'rev-parse', 'main');
  await git(dir, 'read-tree', base);
  await git(dir, 'update-index', '--add', '--cacheinfo', `160000,${tools},tools`);
  const sha = await git(dir, 'commit-tree', await git(dir, 'write-tree'), '-p', base, '-m', 'Tools');
  const { printed } = await runOnGitHub([checkout({ submodules: true }), { run: 'cat tools/file' }], {
    facts: { sha },
  });
  expect(printed.at(-1)).toBe('first');
});

test('up to version 5 the token is in .git/config, where a script can read it and put its own', async () => {
  const key = `http.${github.url}/.extraheader`;
  const { printed, reason } = await runOnGitHub([
    checkout(),
    checkout({}, 'v4.2.2'),
    checkout({}, 'v5'),
    {
      run: `git fetch -q; header=$(git config --local ${key}); echo "= $header"; git config --unset ${key}
        GIT_TERMINAL_PROMPT=0 git fetch -q 2>/dev/null || echo = refused
        git config ${key} "$header"; git fetch -q`,
    },
    checkout({ 'persist-credentials': false }, 'v4'),
    { run: 'grep -rli authorization .git || echo = clean' },
  ]);
  expect(reason).toBeUndefined();
  expect(printed.filter((line) => line.startsWith('='))).toEqual([
    expect.stringMatching(/^= AUTHORIZATION: basic \S*\*\*\*/),
    '= refused',
    '= clean',
  ]);
});

test.for(['v4', 'v6'])("a renewed token reaches the job's env and the credentials of %s", async (version) => {
  const { printed, reason, everything, tokens } = await runOnGitHub(
    [
      checkout({ 'fetch-depth': 0 }, version),
      {
        run: 'test "$AUTH" = "token ${{ secrets.GITHUB_TOKEN }}" && test "$AUTH" = "token ${{ github.token }}"',
      },
      { run: `git push -q origin HEAD:refs/heads/renewed-${version} && echo "$AUTH"` },
    ],
    {
      contents: 'write',
      job: { env: { AUTH: 'token ${{ github.token }}' } },
      answer(issued, tokens) {
        for (const old of tokens.slice(0, -1)) github.tokens.get(old).revoked = true;
        return { ...issued, renewInMs: 0 };
      },
    },
  );
  expect([reason, printed.at(-1), tokens.length]).toEqual([undefined, 'token ***', 4]);
  expect(everything).not.toContain('ghs_');
});

test('a job waits for its first token, goes on without a second, and fails if it is refused one', async () => {
  const waited = await runOnGitHub([{ run: 'echo ran' }], {
    answer(issued, tokens) {
      if (tokens.length !== 2) throw new ApiError('unavailable', 'GitHub is down');
      return { ...issued, renewInMs: 0 };
    },
  });
  expect(waited.everything).toContain('Waiting for a GITHUB_TOKEN: GitHub is down');
  expect(waited.printed).toEqual(['GITHUB_TOKEN could not be renewed: GitHub is down', 'ran']);

  const answer = () => Promise.reject(new ApiError('forbidden', 'suspended'));
  expect((await runOnGitHub([{ run: 'true' }], { answer })).reason).toBe(
    'cannot get a GITHUB_TOKEN: suspended',
  );
});
