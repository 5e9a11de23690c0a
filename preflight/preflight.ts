/** Compares the stacks of a CDK app with the accounts that they go to, before anything is made. */
import { once } from 'es-toolkit';
import pMap from 'p-map';
import { type Defaults, type PlannedStack, planStacks } from './assembly.ts';
import { Aws } from './aws.ts';
import { checkCloudFront, checkGitTasks, checkLambda, checkMachines, checkVpcs } from './quotas.ts';
import { checkBootstrap, checkNames, checkServiceRoles, checkStacks } from './setup.ts';
import { type Check, failure, type Target, type TargetStack, type Verdict } from './target.ts';
import { Template } from './template.ts';

export { AppError } from './assembly.ts';

/** It has no `region` if it is about a whole account, and no `account` if the credentials do not work. */
export type Finding = Verdict & { check: string; account?: string; region?: string };

const OF_REGION: Record<string, Check> = {
  bootstrap: checkBootstrap,
  stacks: checkStacks,
  names: checkNames,
  lambda: checkLambda,
  vpcs: checkVpcs,
  'git-tasks': checkGitTasks,
  machines: checkMachines,
};
const OF_ACCOUNT: Record<string, Check> = { roles: checkServiceRoles, cloudfront: checkCloudFront };

/** A stack in one of these states holds none of its template's resources. */
const EMPTY = [undefined, 'REVIEW_IN_PROGRESS', 'ROLLBACK_COMPLETE'];

export async function preflight(app: string | undefined): Promise<Finding[]> {
  let defaults: Defaults;
  try {
    defaults = await Aws.defaults();
  } catch (error) {
    const advice = 'Sign in as for "cdk deploy", for example with "aws sso login" and AWS_PROFILE.';
    return [{ check: 'credentials', ...failure(`AWS does not say who you are: ${describe(error)}`, advice) }];
  }
  const accounts = Map.groupBy(await planStacks(app, defaults), ({ account }) => account);
  const each = await pMap(accounts, ([account, stacks]) => checkAccount(account, stacks, defaults), {
    concurrency: 4,
  });
  return each.flat();
}

async function checkAccount(account: string, stacks: PlannedStack[], defaults: Defaults): Promise<Finding[]> {
  const findings: Finding[] = [];
  const targets: Target[] = [];
  for (const [region, there] of Map.groupBy(stacks, (stack) => stack.region)) {
    let aws = new Aws(region);
    if (account !== defaults.account) {
      try {
        aws = await enter(aws, there);
      } catch (error) {
        const advice = `With that account's credentials, run "npx cdk bootstrap aws://${account}/${region} --trust ${defaults.account} --cloudformation-execution-policies arn:${defaults.partition}:iam::aws:policy/AdministratorAccess".`;
        const verdict = failure(`the bootstrap's lookup role cannot be assumed: ${describe(error)}`, advice);
        findings.push({ check: 'bootstrap', account, region, ...verdict });
        continue;
      }
    }
    const target = { account, region, aws, stacks: there.map((stack) => withState(stack, aws)) };
    targets.push(target);
    for (const finding of await run(OF_REGION, target)) findings.push({ ...finding, account, region });
  }
  const [first] = targets;
  const global = first
    ? await run(OF_ACCOUNT, { ...first, stacks: targets.flatMap((target) => target.stacks) })
    : [];
  return [...findings, ...global.map((finding) => ({ ...finding, account }))];
}

/** Another account is read as the CDK would read it, which also shows that it trusts this one. */
async function enter(aws: Aws, stacks: PlannedStack[]): Promise<Aws> {
  const role = stacks.find(({ lookupRole }) => lookupRole)?.lookupRole;
  if (!role) throw new Error("the app's synthesizer names none");
  return await aws.assume(role);
}

function withState(stack: PlannedStack, aws: Aws): TargetStack {
  const status = once(() => aws.stackStatus(stack.name));
  const deployed = once(async () =>
    EMPTY.includes(await status()) ? Template.parse({}) : aws.template(stack.name),
  );
  return { ...stack, status, deployed };
}

/** One after another, since these APIs allow few calls a second. One that cannot be made stops no other. */
async function run(checks: Record<string, Check>, target: Target): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [check, make] of Object.entries(checks)) {
    const verdicts = await make(target).catch((error: unknown): Verdict[] => [
      {
        result: 'unknown',
        message: `it could not be checked: ${describe(error)}`,
        advice: 'Try again, with credentials that have the policy ReadOnlyAccess if these were refused.',
      },
    ]);
    findings.push(...verdicts.map((verdict) => ({ check, ...verdict })));
  }
  return findings;
}

function describe(error: unknown): string {
  return error instanceof Error ? error.message || error.name : String(error);
}
