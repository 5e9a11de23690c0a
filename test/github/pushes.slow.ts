/** Which runs a push starts, and at which commit. */
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { workflow } from '../cells/fixtures.ts';
import { until } from '../support/stack.ts';
import { destination, LOOPBACK, subscribe } from '../webhooks/fixtures.ts';
import { type Connected, FOLDER, filesOf, idle, startConnected } from './fixtures.ts';

let world: Connected;
let github: Connected['github'];

beforeAll(async () => {
  world = await startConnected({ cells: { a: { settings: { cacheMs: 100, hooks: { allow: LOOPBACK } } } } });
  github = world.github;
});
afterAll(() => world.stop());

const namesOf = (runs: { file: string }[]) =>
  runs.map(({ file }) => file.slice(FOLDER.length + 1, -4)).sort();

describe.concurrent('a push', () => {
  test('runs the workflows of its own commit whose filters pass', async () => {
    const team = await world.team(
      filesOf({
        docs: idle({ push: { paths: ['docs/**'] } }),
        code: idle({ push: { paths: ['src/**'] } }),
        tags: idle({ push: { tags: ['v*'] } }),
      }),
    );
    const files = { 'src/a.js': '1', ...filesOf({ added: idle('push') }) };
    const sha = await github.push(team.repo, { branch: 'topic', files });
    const runs = await team.runsOf('push');
    expect(namesOf(runs)).toEqual(['added', 'code']);
    expect(runs[0]).toMatchObject({ sha, ref: 'refs/heads/topic', event: 'push', repository: team.repo });

    await github.push(team.repo, { tag: 'v1' });
    // As on GitHub, paths do not filter tags.
    expect(namesOf(await team.runsOf('push'))).toEqual(['code', 'docs', 'tags']);

    await github.push(team.repo, { files: { 'src/a.js': '2' }, message: 'Tidy [skip ci]' });
    const { runs: none, passedOver } = await team.outcome('push');
    expect([none, passedOver[0].reason]).toEqual([[], 'the commit message says [skip ci]']);
  });

  // By itself, since its hundreds of files are written one by one.
  test('and a pull request are filtered by all their files, past the first page', {
    concurrent: false,
  }, async () => {
    const paths = { paths: ['z/**'] };
    const team = await world.team(filesOf({ last: idle({ push: paths, pull_request: paths }) }));
    const many = Object.fromEntries(Array.from({ length: 320 }, (_, n) => [`a/${n}`, '']));
    await github.push(team.repo, { branch: 'wide', files: { ...many, 'z/last': '' } });
    expect((await team.outcome('push')).runs).toHaveLength(1);
    await github.openPullRequest(team.repo, { branch: 'wide' });
    expect((await team.outcome('pull_request')).runs).toHaveLength(1);
  });

  test('and a pull request are compared in another way if GitHub fails on their diff, and else pass the filters', async () => {
    const paths = { paths: ['docs/**'] };
    const team = await world.team(filesOf({ docs: idle({ push: paths, pull_request: paths }) }));
    const { installation } = team;
    github.fault({ kind: 'down', installation, route: /compare|files/ });
    await github.push(team.repo, { branch: 'topic', files: { code: '1' } });
    expect((await team.outcome('push')).runs).toEqual([]);
    await github.openPullRequest(team.repo, { branch: 'topic' });
    expect((await team.outcome('pull_request')).runs).toHaveLength(1);

    github.fault({ kind: 'down', installation, route: /trees/ });
    await github.push(team.repo, { branch: 'topic', files: { code: '2' } });
    expect((await team.outcome('push')).runs).toHaveLength(1);
  });

  test('of a broken file fails a check that names its line, and the sound files run', async () => {
    const team = await world.team();
    const broken = 'on: push\njobs:\n  a:\n    runs-on: x\n    needs: nobody\n    steps: [run: "true"]\n';
    const sha = await github.push(team.repo, { files: filesOf({ broken, sound: idle('push') }) });
    expect(namesOf(await team.runsOf('push'))).toEqual(['sound']);
    const check = await until(() =>
      github.checks.find((each) => each.head_sha === sha && each.conclusion === 'failure'),
    );
    expect(check.annotations).toMatchObject([{ path: `${FOLDER}/broken.yml`, start_line: 5 }]);
  });

  test("by a job's own token starts nothing", async () => {
    const team = await world.team();
    await github.push(team.repo, { files: filesOf({ ci: idle('push') }) });
    await team.outcome('push');
    const { payload } = team.latest('push');
    await github.deliver('push', { ...payload, sender: { ...payload.sender, login: 'waggle-test[bot]' } });
    expect(await team.outcome('push')).toMatchObject({
      runs: [],
      reason: expect.stringContaining('GITHUB_TOKEN'),
    });
  });

  test('waits out an outage and a rate limit of GitHub, while its record and its webhook do not', async () => {
    const team = await world.team(filesOf({ ci: idle('push') }));
    const { installation } = team;
    using hook = await destination();
    await subscribe(team, hook.url, ['push']);
    const lift = github.fault({ kind: 'down', installation });
    await github.push(team.repo, { branch: 'topic' });
    await until(() => hook.received.length > 0);
    await until(team.records, ([record]) => /GitHub answered/.test(record?.events[0].outcome.reason));
    github.fault({ kind: 'secondary-limit', installation, seconds: 1, times: 1 });
    lift();
    expect((await team.outcome('push')).runs).toHaveLength(1);
  });

  test("calls another repository's workflow, but a private one only from a private repository", async () => {
    const team = await world.team();
    const [shared, open] = [`${team.name}/shared`, `${team.name}/open`];
    await Promise.all([github.createRepository(shared), github.createRepository(open, { private: false })]);
    const inner = workflow({ b: { uses: `./${FOLDER}/leaf.yml` } }, { on: 'workflow_call' });
    await github.push(shared, { tag: 'v1', files: filesOf({ inner, leaf: idle('workflow_call') }) });
    const files = filesOf({ ci: workflow({ call: { uses: `${shared}/${FOLDER}/inner.yml@v1` } }) });

    await github.push(team.repo, { files });
    const run = await team.waitForRun((await team.outcome('push')).runs[0]);
    expect(run.jobs.map(({ key }) => key)).toContain('call/b/a');

    await github.push(open, { files });
    const { runs, passedOver } = await team.outcome('push');
    expect([runs, passedOver[0].reason]).toEqual([[], expect.stringContaining('which was not found')]);
  });
});
