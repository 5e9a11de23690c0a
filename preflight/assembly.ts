/** The stacks of a CDK app. Preflight reads what would be deployed, so it serves a team's own app as it does Waggle's. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtempDisposable, readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import { Template } from './template.ts';

/** The app cannot be found, run or read. */
export class AppError extends Error {
  override readonly name = 'AppError';
}

/** Those of the credentials, which a stack has unless it names its own. */
export interface Defaults {
  account: string;
  partition: string;
  region: string | undefined;
}

export interface PlannedStack {
  name: string;
  account: string;
  region: string;
  template: Template;
  /** The parameter that holds the bootstrap's version, and the least that will do. */
  bootstrap: { parameter: string; version: number } | undefined;
  /** The ARNs of the bootstrap's roles that deploy it. */
  roles: string[];
  /** The bootstrap's read-only role. */
  lookupRole: string | undefined;
}

const Context = z.record(z.string(), z.unknown());
const CdkJson = z.object({ app: z.string().optional(), context: Context.optional() });

const Artifact = z.object({
  type: z.string(),
  environment: z.string().default(''),
  properties: z
    .object({
      directoryName: z.string(),
      templateFile: z.string(),
      stackName: z.string(),
      assumeRoleArn: z.string(),
      cloudFormationExecutionRoleArn: z.string(),
      lookupRole: z.object({ arn: z.string() }),
      requiresBootstrapStackVersion: z.number(),
      bootstrapStackVersionSsmParameter: z.string(),
    })
    .partial()
    .default({}),
});
const Manifest = z.object({ artifacts: z.record(z.string(), Artifact).default({}) });

/** `app` is as the CDK's own option: a command, or the folder of an assembly. By default it is that of cdk.json. */
export async function planStacks(app: string | undefined, defaults: Defaults): Promise<PlannedStack[]> {
  const settings = existsSync('cdk.json') ? await readJson('cdk.json', CdkJson) : {};
  const source = app ?? settings.app;
  if (!source)
    throw new AppError('there is no cdk.json here that names an app. Go to its folder, or give --app');
  if (existsSync(join(source, 'manifest.json'))) return await readAssembly(source, defaults);

  await using folder = await mkdtempDisposable(join(tmpdir(), 'waggle-preflight-'));
  const lookups = existsSync('cdk.context.json') ? await readJson('cdk.context.json', Context) : {};
  await runApp(source, {
    CDK_OUTDIR: folder.path,
    CDK_CONTEXT_JSON: JSON.stringify({ ...lookups, ...settings.context }),
    CDK_DEFAULT_ACCOUNT: defaults.account,
    CDK_DEFAULT_REGION: defaults.region,
  });
  if (!existsSync(join(folder.path, 'manifest.json')))
    throw new AppError(`"${source}" synthesized no CDK app`);
  return await readAssembly(folder.path, defaults);
}

/** With the programs that `npx cdk` would give it. Its output goes to standard error, which keeps `--json` whole. */
async function runApp(command: string, variables: NodeJS.ProcessEnv): Promise<void> {
  const PATH = [resolve('node_modules/.bin'), dirname(process.execPath), process.env.PATH].join(delimiter);
  const env = { ...process.env, ...variables, PATH };
  const [code, signal] = await once(spawn(command, { shell: true, env, stdio: ['ignore', 2, 2] }), 'exit');
  if (code !== 0) throw new AppError(`the app "${command}" ended with ${code ?? signal}`);
}

async function readAssembly(folder: string, defaults: Defaults): Promise<PlannedStack[]> {
  const { artifacts } = await readJson(join(folder, 'manifest.json'), Manifest);
  const stacks: PlannedStack[] = [];
  for (const [id, { type, environment, properties }] of Object.entries(artifacts)) {
    const { directoryName, templateFile, stackName: name = id } = properties;
    if (type === 'cdk:cloud-assembly' && directoryName) {
      stacks.push(...(await readAssembly(join(folder, directoryName), defaults)));
    }
    if (type !== 'aws:cloudformation:stack' || !templateFile) continue;

    const [ownAccount, ownRegion] = environment.replace('aws://', '').split('/');
    const account = ownAccount && ownAccount !== 'unknown-account' ? ownAccount : defaults.account;
    const region = ownRegion && ownRegion !== 'unknown-region' ? ownRegion : defaults.region;
    if (!region) throw new AppError(`${name} has no Region. Set "region" in the config, or AWS_REGION`);
    const fill = (arn: string) =>
      arn
        .replaceAll(/\$\{AWS::Partition\}/g, defaults.partition)
        .replaceAll(/\$\{AWS::AccountId\}/g, account)
        .replaceAll(/\$\{AWS::Region\}/g, region);
    const { bootstrapStackVersionSsmParameter: parameter, requiresBootstrapStackVersion: version } =
      properties;
    stacks.push({
      name,
      account,
      region,
      template: await readJson(join(folder, templateFile), Template),
      bootstrap: parameter && version ? { parameter, version } : undefined,
      roles: [properties.assumeRoleArn, properties.cloudFormationExecutionRoleArn].flatMap((arn) =>
        arn ? fill(arn) : [],
      ),
      lookupRole: properties.lookupRole && fill(properties.lookupRole.arn),
    });
  }
  return stacks;
}

async function readJson<T>(path: string, schema: z.ZodType<T>): Promise<T> {
  try {
    return schema.parse(JSON.parse(await readFile(path, 'utf8')));
  } catch (cause) {
    throw new AppError(
      `cannot read ${path}: ${cause instanceof z.ZodError ? z.prettifyError(cause) : cause}`,
    );
  }
}
