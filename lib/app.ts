/** The app of cdk.json. */
import { App, Validations } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import config from '../waggle.config.ts';
import { addWaggle, ConfigError } from './index.ts';

try {
  const app = new App();
  addWaggle(app, config);
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
} catch (error) {
  if (!(error instanceof ConfigError)) throw error;
  console.error(`waggle.config.ts: ${error.message}`);
  process.exit(1);
}
