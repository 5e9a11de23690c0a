import type { DeploymentConfig } from './lib/index.ts';

/** What `npx cdk deploy --all` deploys. docs/deploy.md lists every option. */
export default {
  cells: [
    // Add a line for each cell.
    { name: 'one' },
  ],
} satisfies DeploymentConfig;
