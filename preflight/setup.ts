/** Checks of what must be in an account before a deployment, and of what must not. */
import pMap from 'p-map';
import { type Check, failure, ok, planned, type Target, type TargetStack, type Verdict } from './target.ts';
import { namesOf } from './template.ts';

export const checkBootstrap: Check = async ({ account, region, aws, stacks }) => {
  const run = `Run "npx cdk bootstrap aws://${account}/${region}".`;
  const needs = Map.groupBy(
    stacks.flatMap(({ bootstrap }) => bootstrap ?? []),
    ({ parameter }) => parameter,
  );
  const verdicts = await pMap(needs, async ([parameter, each]) => {
    const least = Math.max(...each.map(({ version }) => version));
    const version = await aws.parameter(parameter);
    if (version === undefined) return failure(`the CDK is not bootstrapped: there is no ${parameter}`, run);
    if (Number(version) < least)
      return failure(`the bootstrap is version ${version}, and ${least} is needed`, run);
    return ok(`the CDK is bootstrapped, at version ${version}`);
  });
  if (verdicts.some(({ result }) => result === 'failure')) return verdicts;

  const repair = 'Restore it as the stack CDKToolkit describes it, or delete that stack and bootstrap again.';
  for (const arn of new Set(stacks.flatMap(({ roles }) => roles))) {
    const name = arn.slice(arn.lastIndexOf('/') + 1);
    if (!(await aws.hasRole(name))) verdicts.push(failure(`the bootstrap's role ${name} is missing`, repair));
  }
  return verdicts;
};

export const checkStacks: Check = ({ region, stacks }) =>
  pMap(stacks, async ({ name, status: read }) => {
    const status = await read();
    const aws = (command: string) =>
      `"aws cloudformation ${command} --stack-name ${name} --region ${region}"`;
    const state = `${name} is in ${status}`;
    switch (status) {
      case undefined:
      case 'REVIEW_IN_PROGRESS':
        return ok(`${name} will be created`);
      case 'ROLLBACK_COMPLETE':
        return ok(`${name} failed to deploy, and will be created again`);
      case 'UPDATE_ROLLBACK_FAILED':
        return failure(state, `Mend what its events name, and run ${aws('continue-update-rollback')}.`);
      case 'ROLLBACK_FAILED':
      case 'DELETE_FAILED':
        return failure(state, `Empty or remove what its events name, and run ${aws('delete-stack')}.`);
      default:
        return status.endsWith('_IN_PROGRESS')
          ? failure(state, 'Wait until that ends.')
          : ok(`${name} will be updated`);
    }
  });

/** Every Waggle stack that has fixed names has some of these, so they show another deployment's as well as leftovers. */
export const checkNames: Check = async (target) => {
  const taken = await pMap(target.stacks, (stack) => takenNames(target, stack), { concurrency: 4 });
  return taken.flat().length > 0 ? taken.flat() : [ok('the names of new secrets and queues are free')];
};

async function takenNames({ region, aws }: Target, stack: TargetStack): Promise<Verdict[]> {
  const deployed = await stack.deployed();
  const fresh = (type: string, property: string) =>
    new Set(namesOf(stack.template, type, property)).difference(new Set(namesOf(deployed, type, property)));
  const rename =
    'If it is another deployment\'s, give this one a "name" in its config. If it is a leftover, delete it.';
  const verdicts: Verdict[] = [];
  for (const name of fresh('AWS::SecretsManager::Secret', 'Name')) {
    const secret = await aws.secret(name);
    if (secret?.isDeleted) {
      const purge = `aws secretsmanager delete-secret --secret-id ${name} --force-delete-without-recovery --region ${region}`;
      verdicts.push(failure(`the secret ${name} waits to be deleted`, `Free its name with "${purge}".`));
    } else if (secret) {
      verdicts.push(failure(`the secret ${name} exists outside ${stack.name}`, rename));
    }
  }
  const queues: string[] = [];
  for (const name of fresh('AWS::SQS::Queue', 'QueueName')) if (await aws.hasQueue(name)) queues.push(name);
  if (queues.length > 0)
    verdicts.push(failure(`queues exist outside ${stack.name}: ${queues.join(', ')}`, rename));
  return verdicts;
}

const SERVICE_ROLES = [
  { type: 'AWS::ECS::Cluster', role: 'AWSServiceRoleForECS', maker: 'the deployment' },
  {
    type: 'AWS::OpenSearchService::Domain',
    role: 'AWSServiceRoleForAmazonOpenSearchService',
    maker: 'the deployment',
  },
  { type: 'AWS::EC2::LaunchTemplate', role: 'AWSServiceRoleForEC2Spot', maker: 'the first spot instance' },
];

export const checkServiceRoles: Check = (target) =>
  pMap(
    SERVICE_ROLES.filter(({ type }) => planned(target, type).length > 0),
    async ({ role, maker }) =>
      ok(
        (await target.aws.hasRole(role))
          ? `${role} exists`
          : `${role} is missing, and ${maker} will create it`,
      ),
  );
