import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { Cell } from '../../../lib/index.ts';
import { BUNDLED_FUNCTIONS } from '../../bundle.ts';

/** The CloudFormation of a cell with default options, and with empty files for its code. */
export function cellTemplate(): unknown {
  const folder = mkdtempSync(join(tmpdir(), 'waggle-template-'));
  try {
    for (const file of [
      'web/index.html',
      ...BUNDLED_FUNCTIONS.map((name) => `functions/${name}/index.mjs`),
    ]) {
      mkdirSync(dirname(join(folder, file)), { recursive: true });
      writeFileSync(join(folder, file), '');
    }
    const app = new App({ outdir: join(folder, 'cdk.out') });
    new Cell(new Stack(app, 'cell'), 'Cell', {
      name: 'bench',
      lambdaQuota: 1000,
      bundles: join(folder, 'functions'),
    });
    return app.synth().getStackByName('cell').template;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
