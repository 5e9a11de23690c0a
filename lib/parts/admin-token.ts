/** Admin tokens and their like: made by Secrets Manager, and in no template, output or environment variable. */

import { Stack } from 'aws-cdk-lib';
import { AccountPrincipal, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { Key } from 'aws-cdk-lib/aws-kms';
import { CfnSecret, Secret, type SecretProps } from 'aws-cdk-lib/aws-secretsmanager';
import { Construct } from 'constructs';
import { qualified } from '../../cells/platform/config/deployment.ts';
import { acknowledge } from './acknowledge.ts';
import { type Named, rolePath } from './function.ts';

/** What the names of the cells' admin tokens begin with. */
export const cellSecrets = (owner: Named): string => qualified(owner, 'waggle/cells/');
export const routerSecret = (owner: Named): string => qualified(owner, 'waggle/router');

/** Of a stack that deploys later. They do not exist yet, and so are named by their path. */
export interface ForeignRoles {
  account: string;
  path: string;
}

export function patternOf(scope: Construct, { account, path }: ForeignRoles): string {
  return `arn:${Stack.of(scope).partition}:iam::${account}:role${path}*`;
}

export class GeneratedSecret extends Construct {
  readonly secret: Secret;
  readonly #key: Key;
  /** Empty if CloudFormation chooses it. */
  readonly #name: string;

  /** The key is the owner's, since Secrets Manager's own cannot be used from another account. */
  constructor(scope: Construct, id: string, key: Key, props: SecretProps) {
    super(scope, id);
    this.#key = key;
    this.#name = props.secretName ?? '';
    this.secret = new Secret(this, 'secret', {
      ...props,
      encryptionKey: key,
      generateSecretString: { passwordLength: 48, excludePunctuation: true },
    });
    acknowledge(this.secret, 'SMG4');
  }

  /** In another account or Region, `secret.secretArn` lacks the suffix, without which it cannot be read from there. */
  get arn(): string {
    const resource = this.secret.node.defaultChild;
    if (!(resource instanceof CfnSecret)) throw new Error('the secret has no CloudFormation resource');
    return resource.ref;
  }

  /** For a role in the same account. */
  get reading(): PolicyStatement[] {
    return readingSecrets([this.arn], [this.#key.keyArn], [this.arn]);
  }

  /** In one statement for them all, since a policy has no room for one each. */
  shareWith(readers: ForeignRoles[]): void {
    const principals = [...new Set(readers.map(({ account }) => account))].map(
      (id) => new AccountPrincipal(id),
    );
    const ArnLike = { 'aws:PrincipalArn': readers.map((reader) => patternOf(this, reader)) };
    const statement = (action: string, conditions: object) =>
      new PolicyStatement({
        principals,
        actions: [action],
        resources: ['*'],
        conditions: { ArnLike, ...conditions },
      });
    this.secret.addToResourcePolicy(statement('secretsmanager:GetSecretValue', {}));
    this.#key.addToResourcePolicy(statement('kms:Decrypt', throughSecretsManager(anySecret(this.#name))));
  }
}

export class AdminToken extends GeneratedSecret {
  readonly secretName: string;

  constructor(scope: Construct, secretName: string, key: Key) {
    super(scope, 'admin-token', key, { secretName, description: 'The value for WAGGLE_ADMIN_TOKEN' });
    this.secretName = secretName;
  }

  shareWithRouter(account: string, deployment: string | undefined): void {
    this.shareWith([{ account, path: rolePath({ name: 'router', deployment }) }]);
  }
}

/** The pattern of the ARNs of secrets whose name begins so. */
export function anySecret(prefix: string): string[] {
  return [`arn:*:secretsmanager:*:*:secret:${prefix}*`];
}

/** `contexts` are the secrets that the keys may decrypt. */
export function readingSecrets(secrets: string[], keys: string[], contexts: string[]): PolicyStatement[] {
  return [
    new PolicyStatement({ actions: ['secretsmanager:GetSecretValue'], resources: secrets }),
    new PolicyStatement({
      actions: ['kms:Decrypt'],
      resources: keys,
      conditions: throughSecretsManager(contexts),
    }),
  ];
}

function throughSecretsManager(secrets: string[]): Record<string, object> {
  return {
    StringLike: {
      'kms:ViaService': 'secretsmanager.*.amazonaws.com',
      'kms:EncryptionContext:SecretARN': secrets,
    },
  };
}
