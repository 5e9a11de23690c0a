/** Every call that preflight makes. None changes anything. */
import {
  CloudFormationClient,
  DescribeStacksCommand,
  GetTemplateCommand,
} from '@aws-sdk/client-cloudformation';
import {
  CloudFrontClient,
  ListCachePoliciesCommand,
  ListDistributionsCommand,
  ListResponseHeadersPoliciesCommand,
} from '@aws-sdk/client-cloudfront';
import { DescribeVpcsCommand, EC2Client } from '@aws-sdk/client-ec2';
import { GetRoleCommand, IAMClient } from '@aws-sdk/client-iam';
import { GetAccountSettingsCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { DescribeSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import {
  GetAWSDefaultServiceQuotaCommand,
  GetServiceQuotaCommand,
  ServiceQuotasClient,
} from '@aws-sdk/client-service-quotas';
import { GetQueueUrlCommand, SQSClient } from '@aws-sdk/client-sqs';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import {
  AssumeRoleCommand,
  GetCallerIdentityCommand,
  STSClient,
  type STSClientConfig,
} from '@aws-sdk/client-sts';
import { unless } from '../cells/platform/runtime/aws-errors.ts';
import { timeouts } from '../cells/platform/runtime/aws-timeouts.ts';
import type { Defaults } from './assembly.ts';
import { Template } from './template.ts';

export interface Quota {
  ServiceCode: string;
  QuotaCode: string;
}

/** One account and Region. Without credentials, it has those that the AWS command line would find. */
export class Aws {
  readonly #options;

  constructor(region: string, credentials?: STSClientConfig['credentials']) {
    this.#options = { region, credentials, requestHandler: timeouts(10_000) };
  }

  static async defaults(): Promise<Defaults> {
    const region = await new STSClient().config.region().catch(() => undefined);
    // The config may name every Region, and STS answers in any.
    const sts = new STSClient(new Aws(region ?? 'us-east-1').#options);
    const { Account, Arn } = await sts.send(new GetCallerIdentityCommand());
    const partition = Arn?.split(':')[1];
    return { account: given(Account, 'an account'), partition: given(partition, 'an ARN'), region };
  }

  async assume(RoleArn: string): Promise<Aws> {
    const command = new AssumeRoleCommand({ RoleArn, RoleSessionName: 'waggle-preflight' });
    const { Credentials } = await new STSClient(this.#options).send(command);
    return new Aws(this.#options.region, {
      accessKeyId: given(Credentials?.AccessKeyId, 'a key'),
      secretAccessKey: given(Credentials?.SecretAccessKey, 'a key'),
      sessionToken: Credentials?.SessionToken,
    });
  }

  async parameter(Name: string): Promise<string | undefined> {
    const call = new SSMClient(this.#options).send(new GetParameterCommand({ Name }));
    return (await unless('ParameterNotFound', call))?.Parameter?.Value;
  }

  async hasRole(RoleName: string): Promise<boolean> {
    const call = new IAMClient(this.#options).send(new GetRoleCommand({ RoleName }));
    return (await unless('NoSuchEntityException', call)) !== undefined;
  }

  async stackStatus(StackName: string): Promise<string | undefined> {
    // CloudFormation has no error of its own for a stack that does not exist.
    const call = new CloudFormationClient(this.#options).send(new DescribeStacksCommand({ StackName }));
    return (await unless('ValidationError', call))?.Stacks?.[0]?.StackStatus;
  }

  async template(StackName: string): Promise<Template> {
    const reply = await new CloudFormationClient(this.#options).send(new GetTemplateCommand({ StackName }));
    return Template.parse(JSON.parse(given(reply.TemplateBody, 'a template')));
  }

  async secret(SecretId: string): Promise<{ isDeleted: boolean } | undefined> {
    const call = new SecretsManagerClient(this.#options).send(new DescribeSecretCommand({ SecretId }));
    const secret = await unless('ResourceNotFoundException', call);
    return secret && { isDeleted: secret.DeletedDate !== undefined };
  }

  async hasQueue(QueueName: string): Promise<boolean> {
    const call = new SQSClient(this.#options).send(new GetQueueUrlCommand({ QueueName }));
    return (await unless('QueueDoesNotExist', call)) !== undefined;
  }

  async concurrency(): Promise<{ quota: number; unreserved: number }> {
    const { AccountLimit } = await new LambdaClient(this.#options).send(new GetAccountSettingsCommand());
    return {
      quota: given(AccountLimit?.ConcurrentExecutions, 'a quota'),
      unreserved: given(AccountLimit?.UnreservedConcurrentExecutions, 'a quota'),
    };
  }

  /** Some quotas have no value for an account until they are raised. */
  async quota({ ServiceCode, QuotaCode }: Quota): Promise<number> {
    const client = new ServiceQuotasClient(this.#options);
    const input = { ServiceCode, QuotaCode };
    const reply =
      (await unless('NoSuchResourceException', client.send(new GetServiceQuotaCommand(input)))) ??
      (await client.send(new GetAWSDefaultServiceQuotaCommand(input)));
    return given(reply.Quota?.Value, 'a quota');
  }

  /** One that is shared with the account counts against its owner's quota. Without a page size, EC2 lists them all. */
  async countVpcs(owner: string): Promise<number> {
    const command = new DescribeVpcsCommand({ Filters: [{ Name: 'owner-id', Values: [owner] }] });
    return (await new EC2Client(this.#options).send(command)).Vpcs?.length ?? 0;
  }

  /** The first page of each, which holds several times the quota of policies. */
  async countCloudFront(): Promise<{
    distributions: number;
    cachePolicies: number;
    headersPolicies: number;
  }> {
    const client = new CloudFrontClient(this.#options);
    const [distributions, caching, headers] = await Promise.all([
      client.send(new ListDistributionsCommand()),
      client.send(new ListCachePoliciesCommand({ Type: 'custom' })),
      client.send(new ListResponseHeadersPoliciesCommand({ Type: 'custom' })),
    ]);
    return {
      distributions: distributions.DistributionList?.Quantity ?? 0,
      cachePolicies: caching.CachePolicyList?.Quantity ?? 0,
      headersPolicies: headers.ResponseHeadersPolicyList?.Quantity ?? 0,
    };
  }
}

function given<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new Error(`AWS answered without ${what}`);
  return value;
}
