import { Stack, Validations } from 'aws-cdk-lib';
import { AwsCustomResource } from 'aws-cdk-lib/custom-resources';
import type { IConstruct } from 'constructs';

/** The rules of cdk-nag's AwsSolutions pack that Waggle departs from, and why. */
const REASONS = {
  APIG4:
    'The functions check the bearer token or session of every request, and the signature of a GitHub delivery or a log permit. Only /health, /v1/site and OIDC discovery are public.',
  CFR1: 'Whoever has a token may use it from anywhere, as at the API behind it.',
  CFR2: 'The API behind it checks and throttles every request and can be called directly, so a WAF here would guard only public files.',
  CFR3: "The API has its own access log. CloudFront's would hold viewers' permits, in two lines a second for each viewer.",
  CFR4: "CloudFront's own certificate allows no choice of TLS versions. With `dashboardDomain`, 1.2 is the least.",
  EC23: 'Git is served to whoever has a token or a key, from anywhere, as the API is.',
  ECS2: "The variables say where the cell's resources are. The one secret comes from Secrets Manager.",
  ELB2: 'A network load balancer logs only TLS handshakes. The git service logs each request and each SSH command.',
  ECS4: 'Container Insights bills metrics for tasks that live for minutes. The autoscaler publishes the counts.',
  IAM5: "Object keys, pools' ready queues, secrets' suffixes and machines are made at run time, and listing machines or logging in to ECR takes no resource. No allowed action has a wildcard.",
  L1: 'The bundles are built for Node 24 and tested on it.',
  S1: 'Only the functions, the URLs that they sign and CloudFront reach the buckets. Access logs would add a line for every log chunk; turn on CloudTrail data events if you need one.',
  SMG4: 'People hold the admin token, so it is replaced by hand; the list of cells is no credential; and a new SSH host key would alarm every client.',
  VPC7: 'A VPC holds only single-use machines that accept no connection, or the git service, which logs its requests. Flow logs would bill for every download of every job; bring your own network if you need them.',
};

export function acknowledge(construct: IConstruct, rule: keyof typeof REASONS): void {
  acknowledgeFor(construct, rule, REASONS[rule]);
}

/** Where the usual reason is not the true one. */
export function acknowledgeFor(construct: IConstruct, rule: string, reason: string): void {
  Validations.of(construct).acknowledge({ id: `AwsSolutions-${rule}`, reason });
}

/** CDK's own functions, of which a stack has one each: how their ids begin, and what they do. */
const CDK_FUNCTIONS = {
  copier: {
    id: 'Custom::CDKBucketDeployment',
    does: "copies the dashboard's files from CDK's assets to their bucket",
  },
  calls: {
    id: `AWS${AwsCustomResource.PROVIDER_FUNCTION_UUID.replaceAll('-', '')}`,
    does: 'makes the calls that CloudFormation cannot',
  },
};

export function acknowledgeCdkFunction(user: IConstruct, name: keyof typeof CDK_FUNCTIONS): void {
  const { id, does } = CDK_FUNCTIONS[name];
  const reason = `It is CDK's own function that ${does}, during a deployment. CDK sets its runtime and its policies.`;
  for (const fn of Stack.of(user).node.children.filter(({ node }) => node.id.startsWith(id))) {
    for (const rule of ['IAM4', 'IAM5', 'L1']) acknowledgeFor(fn, rule, reason);
  }
}
