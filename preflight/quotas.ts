/** Checks of an account's quotas against what the stacks will take. */
import pMap from 'p-map';
import { QUOTA_METADATA } from '../cells/platform/config/deployment.ts';
import { sum } from '../protocol/core/numbers.ts';
import type { Quota } from './aws.ts';
import { added, type Check, failure, growth, ok, planned, type Target, warning } from './target.ts';
import { reservedConcurrency, serviceCpus } from './template.ts';

const LAMBDA = { ServiceCode: 'lambda', QuotaCode: 'L-B99A9384' };
const VPCS = { ServiceCode: 'vpc', QuotaCode: 'L-F678F1CE' };
const FARGATE = { name: 'Fargate on demand', ServiceCode: 'fargate', QuotaCode: 'L-3032A538' };
const FARGATE_SPOT = { name: 'Fargate Spot', ServiceCode: 'fargate', QuotaCode: 'L-36FBB829' };
const EC2 = { name: 'standard EC2 instances on demand', ServiceCode: 'ec2', QuotaCode: 'L-1216C47A' };
const EC2_SPOT = { name: 'standard EC2 spot instances', ServiceCode: 'ec2', QuotaCode: 'L-34B43A08' };

/** Lambda keeps this much unreserved. */
const UNRESERVABLE = 100;
const USUAL_LAMBDA_QUOTA = 1000;
/** Room for sixteen small machines. A new account may have 5 or 6. */
const FEW_CPUS = 32;
/** Of each kind, in an account, unless AWS has raised it. */
const CLOUDFRONT_POLICIES = 20;

function raise({ region }: Target, { ServiceCode, QuotaCode }: Quota, value: number): string {
  const quota = `--service-code ${ServiceCode} --quota-code ${QuotaCode} --desired-value ${Math.ceil(value)}`;
  return `Ask for more with "aws service-quotas request-service-quota-increase ${quota} --region ${region}".`;
}

export const checkLambda: Check = async (target) => {
  if (planned(target, 'AWS::Lambda::Function').length === 0) return [];
  const { quota, unreserved } = await target.aws.concurrency();
  const more = await growth(target, reservedConcurrency);
  const stated = target.stacks.flatMap(({ template }) => template.Metadata?.[QUOTA_METADATA] ?? [])[0];
  const has = `Lambda's concurrency quota is ${quota}`;
  const state = `Set "lambdaQuota: ${quota}" in the config.`;
  const isSmall = quota < USUAL_LAMBDA_QUOTA;

  const free = Math.max(0, unreserved - UNRESERVABLE);
  if (more > free) {
    const advice =
      stated !== undefined && stated > quota
        ? state
        : `Lower or remove "lambdaQuota", since other functions have reserved ${quota - unreserved}.`;
    const wanted = Math.max(USUAL_LAMBDA_QUOTA, quota - unreserved + more + UNRESERVABLE);
    const message = `${has}, of which ${free} can be reserved, and the stacks reserve ${more} more`;
    return [failure(message, `${advice} ${raise(target, LAMBDA, wanted)}`)];
  }
  const grow = isSmall ? ` ${raise(target, LAMBDA, USUAL_LAMBDA_QUOTA)}` : '';
  if (stated === undefined) {
    const effect = isSmall
      ? 'queue consumers can starve runners'
      : 'nothing is reserved, and logs are polled and not streamed';
    return [warning(`${has}, and the config states none, so ${effect}`, state + grow)];
  }
  if (stated > quota) return [warning(`${has}, and the config counts on ${stated}`, state + grow)];
  if (isSmall) return [warning(`${has}, which is for light use`, grow.trim())];
  return [ok(`${has}, and the stacks reserve ${more} more`)];
};

export const checkVpcs: Check = async (target) => {
  if (planned(target, 'AWS::EC2::VPC').length === 0) return [];
  const { aws, account } = target;
  const [quota, held, more] = await Promise.all([
    aws.quota(VPCS),
    aws.countVpcs(account),
    added(target, 'AWS::EC2::VPC'),
  ]);
  const message = `there are ${held} VPCs of ${quota}, and the stacks add ${more}`;
  if (more === 0 || held + more <= quota) return [ok(message)];
  return [failure(message, `${raise(target, VPCS, held + more)} Or give "providers" and "git" a "network".`)];
};

export const checkGitTasks: Check = async (target) => {
  const cpus = (bound: 'MinCapacity' | 'MaxCapacity') =>
    sum(target.stacks, ({ template }) => serviceCpus(template, bound));
  // A release starts the new tasks before it stops the old ones.
  const [least, most] = [2 * cpus('MinCapacity'), 2 * cpus('MaxCapacity')];
  if (least === 0) return [];
  const quota = await target.aws.quota(FARGATE);
  const message = `${FARGATE.name} may have ${quota} vCPUs, and a release of the services takes from ${least} to ${most}`;
  if (quota >= most) return [ok(message)];
  return [(quota < least ? failure : warning)(message, raise(target, FARGATE, most))];
};

export const checkMachines: Check = (target) => {
  const hasEc2 = planned(target, 'AWS::EC2::LaunchTemplate').length > 0;
  const hasFargate = planned(target, 'AWS::ECS::Cluster').some((cluster) => cluster.CapacityProviders);
  return pMap(
    [...(hasEc2 ? [EC2, EC2_SPOT] : []), ...(hasFargate ? [FARGATE, FARGATE_SPOT] : [])],
    async (kind) => {
      const quota = await target.aws.quota(kind);
      const message = `${kind.name} may have ${quota} vCPUs`;
      return quota >= FEW_CPUS
        ? ok(message)
        : warning(`${message}, so few jobs can run at once`, raise(target, kind, FEW_CPUS));
    },
  );
};

/** No call says whether AWS has verified an account for CloudFront, but a distribution shows that it has. */
export const checkCloudFront: Check = async (target) => {
  if (planned(target, 'AWS::CloudFront::Distribution').length === 0) return [];
  const { distributions, cachePolicies, headersPolicies } = await target.aws.countCloudFront();
  const verdicts = [
    distributions > 0
      ? ok('the account uses CloudFront already')
      : warning(
          'the account has no distribution, and AWS lets some new accounts create none',
          'If the deployment fails with "Your account must be verified", ask AWS Support, and set "cloudFront: false" until then.',
        ),
  ];
  for (const [kind, type, held] of [
    ['cache', 'AWS::CloudFront::CachePolicy', cachePolicies],
    ['response headers', 'AWS::CloudFront::ResponseHeadersPolicy', headersPolicies],
  ] as const) {
    const more = await added(target, type);
    if (more === 0 || held + more <= CLOUDFRONT_POLICIES) continue;
    const message = `the account would have ${held + more} ${kind} policies, and the default quota is ${CLOUDFRONT_POLICIES}`;
    verdicts.push(warning(message, 'Have AWS raise it, if it has not, or put cells in other accounts.'));
  }
  return verdicts;
};
