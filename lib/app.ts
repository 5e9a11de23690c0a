/** The app of cdk.json: one cell, named by `--context cell=NAME`. */
import { App } from 'aws-cdk-lib';
import { CellStack } from './cell-stack.ts';

const app = new App();
const name = String(app.node.tryGetContext('cell') ?? 'main');
new CellStack(app, `waggle-${name}`, { cell: { name } });
