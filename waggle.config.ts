import type { DeploymentConfig } from './lib/index.ts';

/** What `npx cdk deploy --all` deploys. docs/deploy.md lists every option. */
export default {
  // Once "waggle preflight" has shown your account's quota, state it here to reserve concurrency and stream logs.
  // lambdaQuota: 1000,
  cells: [
    // Add a line for each cell.
    { name: 'one' },
  ],
} satisfies DeploymentConfig;
