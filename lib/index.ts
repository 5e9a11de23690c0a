/** `waggle-ci/cdk`: for a team's own CDK app, which may run on Node 20. */
export { Cell } from './cell.ts';
export { addWaggle, type Waggle } from './deployment.ts';
export { type CellProps, ConfigError, type DeploymentConfig } from './parts/config.ts';
export { type RoutedCell, Router, type RouterProps } from './router.ts';
