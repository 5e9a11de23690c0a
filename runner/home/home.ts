// A job's HOME. A fresh one starts with what it takes to use this machine's toolchains, registries and proxies, as
// copies: no link leads from it to the user's files.
import { delimiter, join } from 'node:path';
import type { Strings } from '../../protocol/core/names.ts';
import type { Execution } from '../core/execution.ts';
import { inheritedEnv } from '../core/inherited-env.ts';
import { passwordsInUrls } from '../core/url-credentials.ts';
import type { JobLog } from '../output/job-log.ts';
import { copyDockerSettings } from './docker-settings.ts';
import { copyGitSettings } from './git-settings.ts';
import { homeKind, userHome } from './kind.ts';
import { copyRegistrySettings } from './registries.ts';
import type { Seeding } from './seeding.ts';
import { wrapSsh } from './ssh.ts';
import { shareToolchains } from './toolchains.ts';

/** Where pip, pipx, cargo and dotnet install programs. GitHub's machines have these on the PATH. */
const PROGRAM_FOLDERS = ['.local/bin', '.cargo/bin', '.dotnet/tools'];

/** Fills the job's HOME, and returns the variables that its steps inherit from the machine. */
export async function prepareHome(
  { host, assignment }: Pick<Execution, 'host' | 'assignment'>,
  { root, home }: { root: string; home: string },
  log: JobLog,
): Promise<Strings> {
  const kind = homeKind(host);
  const trusted = !assignment.fork;
  if (kind === 'real' && !trusted)
    throw new Error("a fork's job cannot have the user's real HOME. Start the runner without --real-home");

  const variables = inheritedEnv(host.env, { trusted, realHome: kind !== 'fresh' });
  for (const password of Object.values(variables).flatMap(passwordsInUrls)) log.masker.add(password);
  if (kind === 'real') return variables;

  const seeding = {
    env: host.env,
    from: userHome(host.env),
    home,
    support: join(root, 'toolchains'),
    trusted,
    log,
  };
  const inherited: Strings = { ...variables, ...(kind === 'fresh' && (await seed(seeding, variables.PATH))) };
  const programs = PROGRAM_FOLDERS.map((folder) => join(home, folder));
  return {
    XDG_CONFIG_HOME: join(home, '.config'),
    ...inherited,
    HOME: home,
    PATH: [...programs, inherited.PATH].filter(Boolean).join(delimiter),
  };
}

/** Returns the variables that lead tools to what it has made. */
async function seed(seeding: Seeding, searchPath: string | undefined): Promise<Strings> {
  const path = searchPath?.split(delimiter) ?? [];
  const sshFolder = wrapSsh(seeding, path);
  const [toolchains] = await Promise.all([
    shareToolchains(seeding, path),
    copyRegistrySettings(seeding),
    copyGitSettings(seeding),
    copyDockerSettings(seeding, join(seeding.home, '.docker')),
  ]);
  return {
    ...toolchains.variables,
    JAVA_TOOL_OPTIONS: `-Duser.home="${seeding.home}"`,
    PATH: [sshFolder, ...toolchains.path].join(delimiter),
  };
}

/** A step's whole environment. Java takes its home from the passwd database, so a workflow's options add to ours. */
export function withInherited(inherited: Strings, variables: Strings): Strings {
  const java = [inherited.JAVA_TOOL_OPTIONS, variables.JAVA_TOOL_OPTIONS].filter(Boolean).join(' ');
  return { ...inherited, ...variables, ...(java && { JAVA_TOOL_OPTIONS: java }) };
}
