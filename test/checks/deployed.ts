/** Takes a check and a token through every call that their functions make, for the check of their grants. */
import { linkInstallation, putGitHubApp, WEBHOOK_PATH } from '../../protocol/ci/github.ts';
import { getGitHubToken } from '../../protocol/ci/github-token.ts';
import { completeJob } from '../../protocol/ci/runner.ts';
import { workflow } from '../cells/fixtures.ts';
import type { GitHub } from '../github/stand-in/github.ts';
import { until, WORKFLOW_FILE } from '../support/stack.ts';

export async function exerciseChecks(github: GitHub, platform, tenant) {
  const { appId: id, privateKey, webhookSecret } = github.app;
  await platform.call(putGitHubApp, { url: github.url, id, privateKey, webhookSecret });
  github.app.webhookUrl = new URL(WEBHOOK_PATH, platform.url).href;
  const installation = github.install('checked');
  await github.createRepository('checked/app');
  await platform.call(linkInstallation, { installation, tenant: tenant.name });

  // Each retry is the sweeper's to start.
  for (const route of [/POST.*check-runs/, /DELETE/])
    github.fault({ kind: 'down', route, installation, times: 1 });
  const files = { [WORKFLOW_FILE]: workflow({ a: {} }), '.github/workflows/broken.yml': 'on: push\njobs: 1' };
  await github.push('checked/app', { files });
  const job = await tenant.pool.claim();
  await job.lease.call(getGitHubToken, {});
  const { token } = await job.lease.call(getGitHubToken, {});
  await job.lease.call(completeJob, { outcome: { conclusion: 'success' }, report: { summary: 'Done' } });

  const ended = () => github.checks.filter((check) => check.repository === 'checked/app' && check.conclusion);
  await until(() => github.tokens.get(token).revoked && ended().length === 2);
}
