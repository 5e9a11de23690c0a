/** What CloudFormation makes of a template: names, ARNs and the values of its functions. */
import type { Json, SynthesizedStack } from './assembly.ts';

interface Surroundings {
  /** Stands in for SQS's host in queue URLs. */
  awsUrl: string;
  apiUrl(): string;
  output(stack: string, name: string): string;
  /** Puts loopback addresses in place of the git services' names. */
  resolveNames?(text: string): string;
}

export interface Resource {
  id: string;
  /** With every reference resolved. */
  properties: Json;
  name: string;
  arn: string;
}

export class Template {
  readonly stack: SynthesizedStack;
  readonly #around: Surroundings;

  constructor(stack: SynthesizedStack, around: Surroundings) {
    this.stack = stack;
    this.#around = around;
  }

  all(type: string): Resource[] {
    return Object.entries<Json>(this.stack.template.Resources)
      .filter(([, { Type }]) => Type === type)
      .map(([id, { Properties }]) => ({ id, properties: this.resolve(Properties), ...this.#identify(id) }));
  }

  output(name: string): string {
    return this.resolve(this.stack.template.Outputs[name].Value);
  }

  resolve(value: Json): Json {
    if (typeof value === 'string') return this.#around.resolveNames?.(value) ?? value;
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.resolve(item));
    const entries = Object.entries<Json>(value).map(([key, inner]) => [key, this.resolve(inner)]);
    const [key = '', argument] = entries[0] ?? [];
    switch (key) {
      case 'Ref':
        return this.#ref(argument);
      case 'Fn::GetAtt':
        return this.#attribute(argument[0], argument[1]);
      case 'Fn::Join':
        return argument[1].join(argument[0]);
      case 'Fn::Split':
        return argument[1].split(argument[0]);
      case 'Fn::GetAZs':
        return [...'abcd'].map((zone) => this.stack.region + zone);
      case 'Fn::Select':
        return argument[1][argument[0]];
      case 'Fn::Sub':
        return argument.replace(/\$\{(.+?)\}/g, (_: string, name: string) => this.#ref(name));
      case 'Fn::GetStackOutput':
        return this.#around.output(argument.StackName, argument.OutputName);
      default:
        if (key.startsWith('Fn::')) throw new Error(`the test's CloudFormation has no ${key}`);
        return Object.fromEntries(entries);
    }
  }

  #identify(id: string): { name: string; arn: string } {
    const { account, region, template } = this.stack;
    const { Type, Properties = {} } = template.Resources[id];
    const name =
      Properties.QueueName ??
      Properties.RoleName ??
      Properties.Name ??
      `${this.stack.name}-${id}`.toLowerCase();
    const regional = (service: string, path: string) => `arn:aws:${service}:${region}:${account}:${path}`;
    const arns: Record<string, string> = {
      'AWS::DynamoDB::Table': regional('dynamodb', `table/${name}`),
      'AWS::ECS::TaskDefinition': regional('ecs', `task-definition/${Properties.Family}:1`),
      'AWS::IAM::Role': `arn:aws:iam::${account}:role${Properties.Path ?? '/'}${name}`,
      'AWS::KMS::Key': regional('kms', `key/${name}`),
      'AWS::Lambda::Function': regional('lambda', `function:${name}`),
      'AWS::Logs::LogGroup': regional('logs', `log-group:${name}:*`),
      'AWS::S3::Bucket': `arn:aws:s3:::${name}`,
      'AWS::SecretsManager::Secret': regional('secretsmanager', `secret:${name}-AbCdEf`),
    };
    return { name, arn: arns[Type] ?? regional(Type.split('::')[1].toLowerCase(), name) };
  }

  #ref(id: string): string {
    const { account, region, template } = this.stack;
    const pseudo: Record<string, string> = {
      'AWS::AccountId': account,
      'AWS::Region': region,
      'AWS::StackId': `arn:aws:cloudformation:${region}:${account}:stack/${this.stack.name}/5b1f0c20-7d3e-11ee-8a41-0a6e2f9c4d17`,
      'AWS::Partition': 'aws',
      'AWS::URLSuffix': 'amazonaws.com',
    };
    if (pseudo[id]) return pseudo[id];
    if (template.Parameters?.[id]) return template.Parameters[id].Default;
    const { name, arn } = this.#identify(id);
    const { Type } = template.Resources[id];
    if (Type === 'AWS::ECS::TaskDefinition') return arn;
    if (Type === 'AWS::ECS::Cluster') return template.Resources[id].Properties.ClusterName;
    // As long as EC2's longest, a subnet's, and unique by the logical id's hash.
    if (Type.startsWith('AWS::EC2::')) return `ec2-id-${id.slice(-8).toLowerCase().padStart(17, '0')}`;
    if (Type === 'AWS::SQS::Queue') return `${this.#around.awsUrl}/${account}/${name}`;
    return ['AWS::SecretsManager::Secret', 'AWS::SNS::Topic'].includes(Type) ? arn : name;
  }

  #attribute(id: string, attribute: string): string {
    if (attribute === 'Arn') return this.#identify(id).arn;
    if (attribute === 'GroupId') return this.#ref(id);
    if (attribute === 'LatestVersionNumber') return '1';
    if (attribute === 'DomainName') return `${this.stack.name}.cloudfront.net`;
    if (
      /^(QueueName|Name|DNSName|CanonicalHostedZoneID|FunctionARN|FunctionArn|FunctionUrl|Id|RegionalDomainName|DomainEndpoint|\w+FullName)$/.test(
        attribute,
      )
    )
      return this.#identify(id).name;
    if (attribute === 'ApiEndpoint') return this.#around.apiUrl();
    throw new Error(`the test's CloudFormation has no attribute ${attribute}`);
  }
}
