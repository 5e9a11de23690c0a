/** A cdk.out for a test, and the templates in it. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { App, Validations } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import cdkJson from '../../cdk.json' with { type: 'json' };
import { addWaggle, type DeploymentConfig } from '../../lib/index.ts';
import { RUNTIME } from '../../lib/providers/runtime.ts';
import { BUNDLED_FUNCTIONS } from '../../scripts/bundle.ts';

export type Json = ReturnType<typeof JSON.parse>;

export interface SynthesizedStack {
  name: string;
  account: string;
  region: string;
  dependencies: string[];
  template: Json;
}

export interface Assembly {
  directory: string;
  /** Each after those that it depends on. */
  stacks: SynthesizedStack[];
}

/** With the validator and cdk-nag, as `cdk synth` has it. */
export function checkedApp(folder: string): App {
  const app = new App({ outdir: join(folder, 'cdk.out'), context: cdkJson.context });
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
  return app;
}

/** `folder` holds `functions/`, and gets `cdk.out/`. */
export function synthesize(folder: string, config: DeploymentConfig): Assembly {
  mkdirSync(join(folder, 'web'), { recursive: true });
  writeFileSync(join(folder, 'web/index.html'), 'No test of a template runs the dashboard.');
  const app = checkedApp(folder);
  addWaggle(app, { bundles: join(folder, 'functions'), ...config });
  const { directory, stacks } = app.synth();
  return {
    directory,
    stacks: stacks.map(({ stackName, environment, dependencies, template }) => ({
      name: stackName,
      account: environment.account,
      region: environment.region,
      dependencies: dependencies.map(({ id }) => id).filter((id) => !id.endsWith('.assets')),
      template,
    })),
  };
}

/** Fills `folder` with what a synth needs to find, for tests that run none of it. Returns the value of `bundles`. */
export function writeStubs(folder: string): string {
  const files = [
    ...[...BUNDLED_FUNCTIONS, 'machine'].map((name) => `functions/${name}/index.mjs`),
    ...Object.keys(RUNTIME).map((name) => `${name}.tgz`),
    'functions/autoscaler/boot.sh',
    'services/git/index.mjs',
    'web/index.html',
  ];
  for (const file of files) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), `// ${file}`);
  }
  return join(folder, 'functions');
}
