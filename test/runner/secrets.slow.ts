/** No run of 8 characters of a secret shows in what whole jobs leave behind. */
import { expect, test } from 'vitest';
import { listLogSteps, readLog } from '../../protocol/ci/logs.ts';
import { explainJob, getJob, getRun, listRuns } from '../../protocol/ci/runs.ts';
import { Client } from '../../protocol/client/client.ts';
import { runAgent } from '../../runner/agent.ts';
import { scratch } from '../support/scratch.ts';
import { startTestStack } from '../support/stack.ts';
import { hostIn, run, stepsOf } from './harness.ts';
import { leaks, secretOf, seeds } from './random-secrets.ts';

/** Steps that hand the secret to each parser that the runner has. All run, whichever fail. */
function mishandling(name) {
  const secret = `secrets.${name}`;
  const [value, env] = [`\${{ ${secret} }}`, { S: `\${{ ${secret} }}` }];
  return [
    { run: `echo \${{ format(${secret}, 'x') }}`, shell: 'true {0}' },
    {
      run: `# ${'.'.repeat(420)} \${{ format(format('{0}{1}{{', '${'.'.repeat(420)}', toJSON(${secret}))) }}`,
    },
    { name: `\${{ fromJSON(${secret}).k0 }}`, run: `\${{ join(fromJSON(${secret}).*) }}`, shell: 'true {0}' },
    { name: value, run: 'true', 'working-directory': value },
    { uses: 'actions/checkout@v5', with: { path: `../${value}` } },
    {
      env,
      run: 'echo "$S" >> $GITHUB_ENV; echo "$S" > $GITHUB_STEP_SUMMARY; echo "$S" > key; echo ::add-matcher::key',
    },
    { env, run: 'echo "$K0"; echo "::error title=$S::$S"; echo "$S<<END" >> $GITHUB_OUTPUT' },
    { env, id: name, run: 'echo "::set-output name=x::$S"; echo "::add-matcher::$S"' },
  ].map((step) => ({ if: 'always()', ...step }));
}

test('a job shows no piece of a secret in its log, annotations, summary, outputs or reason', async () => {
  const secrets = Object.fromEntries(seeds(40).map((seed, n) => [`S${n}`, secretOf(seed)]));
  const names = Object.keys(secrets);
  const { everything, conclusion } = await run(names.flatMap(mishandling), {
    assignment: { secrets },
    job: { outputs: Object.fromEntries(names.map((name) => [name, `\${{ steps.${name}.outputs.x }}`])) },
  });
  expect(conclusion).toBe('failure');
  for (const name of names)
    expect(leaks(secrets[name], JSON.parse(everything)), JSON.stringify(secrets[name])).toEqual([]);
});

test('a `read` token sees no piece of a secret in anything that it can ask for', async () => {
  await using stack = await startTestStack();
  const [tenant, pool] = await Promise.all([stack.addTenant(), stack.addPool()]);
  const stop = new AbortController();
  const agent = runAgent({ ...hostIn(scratch()), url: stack.url, token: pool.token, signal: stop.signal });
  await using _ = {
    [Symbol.asyncDispose]() {
      stop.abort();
      return agent;
    },
  };
  const secrets = {
    JSON: JSON.stringify({ k0: 'QXZJKVW23456789', k1: 'Z9X8Q7J6K5V4W3'.repeat(60) }),
    URL: 'QJ3KX9ZV:W7%25Q2X8J4,K6Z5V9W3',
  };
  const { id, jobs } = await tenant.run(stepsOf(Object.keys(secrets).flatMap(mishandling)), { secrets });

  const reader = new Client({
    url: stack.url,
    token: await stack.token({ role: 'read', tenant: tenant.name }),
  });
  const job = { job: jobs[0].id };
  const seen = await Promise.all([
    reader.call(getJob, job),
    reader.call(readLog, job),
    reader.call(listLogSteps, job),
    reader.call(explainJob, job),
    reader.call(getRun, { run: id }),
    reader.call(listRuns, {}),
  ]);
  expect(seen[0].reason).toMatch(/format string is invalid: \*\*\*$/);
  expect(seen[1].complete).toBe(true);
  for (const secret of Object.values(secrets)) expect(leaks(secret, [seen, stack.logs])).toEqual([]);
});
