/** Deployments that share an account and a Region are told apart by a name, such as `staging`. */
import * as z from 'zod';

export const DeploymentName = z
  .string()
  .regex(
    /^[a-z][a-z0-9]{0,11}$/,
    "a deployment's name is 1 to 12 lower-case letters or digits, from a letter",
  );

/** What `name` is called in the account, where another deployment may have a thing of the same name. */
export function qualified({ deployment }: { deployment?: string }, name: string): string {
  return deployment ? `${deployment}-${name}` : name;
}

/** The key, in a template's metadata, of the Lambda quota that its config states. */
export const QUOTA_METADATA = 'waggle:lambdaQuota';
