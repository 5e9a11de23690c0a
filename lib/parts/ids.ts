/** Options that name something in AWS. Each also takes a CDK token, whose value only the deployment knows. */
import { Token } from 'aws-cdk-lib';
import * as z from 'zod';

export function matching(pattern: RegExp, message: string): z.ZodString {
  return z.string().refine((value) => Token.isUnresolved(value) || pattern.test(value), message);
}

export function resourceId(prefix: string): z.ZodString {
  return matching(new RegExp(`^${prefix}-[0-9a-f]{8,17}$`), `it is written like ${prefix}-0123456789abcdef0`);
}

/** The list itself may be a token, such as that of `Fn.split`. */
export function resourceIds(
  prefix: string,
  { min, max, tooFew = `give at least ${min}` }: { min: number; max: number; tooFew?: string },
): z.ZodArray<z.ZodString> {
  const known = z.array(resourceId(prefix)).min(min, tooFew).max(max, `give at most ${max}`);
  return z.array(z.string()).superRefine((ids, context) => {
    if (Token.isUnresolved(ids)) return;
    for (const { path, message } of known.safeParse(ids).error?.issues ?? []) {
      context.addIssue({ code: 'custom', path, message });
    }
  });
}

export const CertificateArn = matching(/^arn:/, "it is not a certificate's ARN");

/** False also where only the deployment will know. */
export function liesOutside(arn: string | undefined, place: { account?: string; region?: string }): boolean {
  if (!arn || Token.isUnresolved(arn)) return false;
  const [, , , region, account] = arn.split(':');
  const differs = (wanted?: string, found?: string) =>
    wanted !== undefined && !Token.isUnresolved(wanted) && wanted !== found;
  return differs(place.region, region) || differs(place.account, account);
}
