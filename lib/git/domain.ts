/** What all the git services of a deployment share: the SSH host key, and the names under their domain. */
import { PhysicalName, Stack } from 'aws-cdk-lib';
import { AccountPrincipal, PolicyDocument, type PolicyStatement, Role } from 'aws-cdk-lib/aws-iam';
import { CfnRecordSet } from 'aws-cdk-lib/aws-route53';
import { Construct } from 'constructs';
import { cellHostOf } from '../../cells/platform/config/git-topology.ts';
import { NAME_TTL_SECONDS } from '../../router/topology.ts';
import { type ForeignRoles, GeneratedSecret, patternOf } from '../parts/admin-token.ts';
import { type Named, type Owner, removalPolicyOf, rolePath } from '../parts/function.ts';
import type { GitOptions } from '../parts/git-options.ts';
import { allow } from '../parts/grants.ts';
import { createKey } from '../parts/storage.ts';

export type Zone = Pick<GitOptions, 'domain' | 'hostedZoneId'>;

export class GitDomain extends Construct {
  readonly secret: GeneratedSecret;
  readonly #zone: Zone;
  readonly #deployment: string | undefined;

  /** A name that has no record yet leads to `firstCell`, whose service relays. */
  constructor(scope: Construct, owner: Owner, zone: Zone, firstCell: string) {
    super(scope, 'git-domain');
    this.#zone = zone;
    this.#deployment = owner.deployment;
    this.secret = new GeneratedSecret(this, 'host-key', createKey(this, owner), {
      description: "Waggle's git services derive their SSH host key from it. Never replace it",
      removalPolicy: removalPolicyOf(owner),
    });
    new CfnRecordSet(this, 'wildcard', {
      hostedZoneId: zone.hostedZoneId,
      name: `*.${zone.domain}`,
      type: 'CNAME',
      ttl: String(NAME_TTL_SECONDS),
      resourceRecords: [cellHostOf(zone.domain, firstCell)],
    });
  }

  /**
   * Lets cells in other accounts read the secret. Returns, for each by its name, the ARN of the role by which it writes
   * its own record and no other.
   */
  admit(cells: { name: string; account: string }[]): Map<string, string> {
    const admitted = cells.map(({ name, account }) => ({
      name,
      account,
      path: gitRolePath({ name, deployment: this.#deployment }),
    }));
    if (admitted.length > 0) this.secret.shareWith(admitted);
    return new Map(admitted.map((cell) => [cell.name, this.#createRecordRole(cell.name, cell).roleArn]));
  }

  #createRecordRole(cell: string, roles: ForeignRoles): Role {
    const statements = writingRecords(this, this.#zone, 'A', cellHostOf(this.#zone.domain, cell));
    const conditions = { ArnLike: { 'aws:PrincipalArn': patternOf(this, roles) } };
    return new Role(this, `${cell}-record-role`, {
      roleName: PhysicalName.GENERATE_IF_NEEDED,
      assumedBy: new AccountPrincipal(roles.account).withConditions(conditions),
      inlinePolicies: { uses: new PolicyDocument({ statements }) },
    });
  }
}

export function gitRolePath(cell: Named): string {
  return rolePath(cell, 'git');
}

export function zoneArnOf(scope: Construct, { hostedZoneId }: Zone): string {
  return `arn:${Stack.of(scope).partition}:route53:::hostedzone/${hostedZoneId}`;
}

export function writingRecords(scope: Construct, zone: Zone, type: string, names: string): PolicyStatement[] {
  return allow(['route53:ChangeResourceRecordSets'], [zoneArnOf(scope, zone)], {
    'ForAllValues:StringEquals': { 'route53:ChangeResourceRecordSetsRecordTypes': [type] },
    'ForAllValues:StringLike': { 'route53:ChangeResourceRecordSetsNormalizedRecordNames': [names] },
  });
}
