/** The option through which platform admins sign in as people, for the router or for a cell that has none. */

import type { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import * as z from 'zod';
import { AdminSignIn } from '../../cells/platform/config/admin-sign-in.ts';
import { allow } from './grants.ts';
import { matching } from './ids.ts';

/** It goes into a function's environment, which holds 4 KB in all. */
const MOST_BYTES = 1000;

const SecretArn = matching(
  /^arn:[\w-]+:secretsmanager:[\w-]+:\d{12}:secret:[\w/+=.@-]+-\w{6}$/,
  "give the secret's whole ARN in Secrets Manager, with its last six characters",
);

export const AdminSignInOptions = AdminSignIn.extend({
  /** A secret that holds it as plain text, under Secrets Manager's own key. @default none: a public client */
  clientSecret: z.strictObject({ secret: SecretArn }).optional(),
}).refine(
  (options) => Buffer.byteLength(JSON.stringify(options)) <= MOST_BYTES,
  `it may take ${MOST_BYTES} bytes as JSON: name a group in place of many people`,
);

export function readingClientSecret(
  options: z.output<typeof AdminSignInOptions> | undefined,
): PolicyStatement[] {
  return options?.clientSecret ? allow(['secretsmanager:GetSecretValue'], [options.clientSecret.secret]) : [];
}
