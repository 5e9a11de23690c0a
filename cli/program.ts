import { Command } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import type { Exit } from './commands/options.ts';

interface CommandFile {
  /** The commands that it registers. */
  names: string[];
  load(): Promise<{ register(program: Command, exit: Exit): void }>;
}

/** Under the headings of `waggle --help`, in its order. */
export const COMMANDS: Record<string, CommandFile[]> = {
  'Workflows:': [
    { names: ['run'], load: () => import('./commands/run.ts') },
    { names: ['logs'], load: () => import('./commands/logs.ts') },
    { names: ['rerun'], load: () => import('./commands/rerun.ts') },
    { names: ['plan'], load: () => import('./commands/plan.ts') },
    { names: ['check'], load: () => import('./commands/check.ts') },
    { names: ['dispatch'], load: () => import('./commands/dispatch.ts') },
  ],
  'Runs and jobs on a server:': [
    { names: ['runs'], load: () => import('./commands/runs.ts') },
    { names: ['watch'], load: () => import('./commands/watch.ts') },
    { names: ['dashboard'], load: () => import('./commands/dashboard.ts') },
    { names: ['why'], load: () => import('./commands/why.ts') },
    { names: ['cancel', 'approve', 'reject'], load: () => import('./commands/jobs.ts') },
    { names: ['cache'], load: () => import('./commands/cache.ts') },
    { names: ['artifact'], load: () => import('./commands/artifacts.ts') },
  ],
  'Repositories:': [
    { names: ['repo'], load: () => import('./commands/repositories.ts') },
    { names: ['pr'], load: () => import('./commands/pr/pr.ts') },
    { names: ['protect'], load: () => import('./commands/protect.ts') },
    { names: ['search'], load: () => import('./commands/search.ts') },
    { names: ['search-index'], load: () => import('./commands/search-index.ts') },
    { names: ['git-credential'], load: () => import('./commands/git-credential.ts') },
  ],
  "A tenant's settings:": [
    { names: ['secret', 'variable'], load: () => import('./commands/values.ts') },
    { names: ['environment'], load: () => import('./commands/environments.ts') },
    { names: ['hook'], load: () => import('./commands/hooks.ts') },
    { names: ['log-retention'], load: () => import('./commands/log-retention.ts') },
  ],
  'Access and records:': [
    { names: ['login', 'logout', 'whoami'], load: () => import('./commands/login.ts') },
    { names: ['user', 'team'], load: () => import('./commands/people.ts') },
    { names: ['grant', 'grants', 'base-role'], load: () => import('./commands/grants.ts') },
    { names: ['key'], load: () => import('./commands/keys.ts') },
    { names: ['sign-in'], load: () => import('./commands/sign-in.ts') },
    { names: ['token'], load: () => import('./commands/tokens.ts') },
    { names: ['audit'], load: () => import('./commands/audit.ts') },
    { names: ['usage'], load: () => import('./commands/usage.ts') },
    { names: ['openapi'], load: () => import('./commands/openapi.ts') },
  ],
  'Hosting:': [
    { names: ['up'], load: () => import('./commands/up.ts') },
    { names: ['runner'], load: () => import('./commands/runner.ts') },
  ],
  'Operating cells:': [
    { names: ['preflight'], load: () => import('./commands/preflight.ts') },
    { names: ['tenant'], load: () => import('./commands/tenants.ts') },
    { names: ['cell'], load: () => import('./commands/cells.ts') },
    { names: ['github'], load: () => import('./commands/github.ts') },
    { names: ['pool'], load: () => import('./commands/pools.ts') },
    { names: ['breaker'], load: () => import('./commands/breaker.ts') },
    { names: ['dlq'], load: () => import('./commands/dlq.ts') },
    { names: ['doctor'], load: () => import('./commands/doctor.ts') },
  ],
};

/** If the first argument names a command, only that command's file is loaded. Help and suggestions need them all. */
export async function createProgram(firstArgument: string | undefined, exit: Exit): Promise<Command> {
  const program = new Command('waggle')
    .description('Hosts Git and runs GitHub Actions workflows, unchanged, on this machine or a cell.')
    .version(manifest.version)
    .exitOverride()
    .helpCommand(true)
    .showHelpAfterError('Add --help for the usage.')
    .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, 'waggle:')) })
    .addHelpText(
      'after',
      '\nTo start: "waggle run" in a repository, or "waggle up --demo" for a look at the dashboard.\n' +
        'Exit status: 0 on success, 1 on a failed or cancelled run or an unreachable server, 2 on bad input.',
    );
  if (firstArgument === '--version' || firstArgument === '-V') return program;
  const named = Object.values(COMMANDS)
    .flat()
    .find(({ names }) => names.includes(firstArgument ?? ''));
  for (const [heading, files] of Object.entries(COMMANDS)) {
    program.commandsGroup(heading);
    for (const file of files) if (!named || file === named) (await file.load()).register(program, exit);
  }
  return program;
}
