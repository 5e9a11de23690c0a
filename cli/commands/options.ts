/** The options that several commands share. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ExitCode } from '../core/bad-input.ts';

/** How a command reports an exit status other than success. */
export type Exit = (code: ExitCode) => void;

/** With the runners' own, they fit a pool's 100. */
const MAX_LABELS = 90;

export const RUNNERS = 'how many jobs run at once (default: the number of cores, from 4 to 16)';

export const REAL_HOME =
  'give steps your own HOME, with its logins, to read and change (default: a fresh one for each job)';

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^-?\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
  };
}

export function withServer(command: Command, tokenVariable = 'WAGGLE_TOKEN'): Command {
  return command
    .addOption(new Option('--url <URL>', "the router's or a cell's address").env('WAGGLE_URL'))
    .option('--token <TOKEN>', `the token, which other users can see in ps (env: ${tokenVariable})`);
}

/** For a command that is one request. */
export function withRequest(command: Command, tokenVariable?: string): Command {
  return withServer(command, tokenVariable).option('--json', 'print the answer as JSON');
}

/** For a command of the platform admin. */
export function asAdmin(command: Command): Command {
  return withRequest(command, 'WAGGLE_ADMIN_TOKEN or WAGGLE_TOKEN');
}

/** For a command of the platform admin that a router passes on to a cell. */
export function asCellAdmin(command: Command): Command {
  return withCell(asAdmin(command));
}

/** For a command that a tenant's admin may use, and the platform admin for any tenant. */
export function asTenantAdmin(command: Command): Command {
  return withCell(withRequest(command, 'WAGGLE_TOKEN or WAGGLE_ADMIN_TOKEN')).option(
    '--tenant <NAME>',
    "the tenant (default: the token's own)",
  );
}

function withCell(command: Command): Command {
  return command.option(
    '--cell <NAME>',
    'at a router, the cell that this is for, where no tenant says which',
  );
}

/** For a command that may mean a repository's last run on this machine. */
export function withLastRun(command: Command): Command {
  return command.option(
    '-C, --directory <DIR>',
    'a folder in the git repository whose last run is meant',
    '.',
  );
}

export function paged(command: Command, usual: number): Command {
  return command
    .option('--limit <N>', 'how many to list', wholeNumber(1, 100_000), usual)
    .option('--after <NEXT>', 'go on from the "next" that --json printed');
}

/** Labels are compared in lower case. */
function label(value: string, earlier: string[] = []): string[] {
  if (!/^[^\s,]{1,256}$/.test(value))
    throw new InvalidArgumentError(
      'A label has from 1 to 256 characters, and no space or comma. Repeat --label for more.',
    );
  if (earlier.length >= MAX_LABELS)
    throw new InvalidArgumentError(`At most ${MAX_LABELS} labels can be added.`);
  return [...earlier, value.toLowerCase()];
}

/** For `run`, and for `plan`, which must find the same runners. */
export function withRunners(command: Command): Command {
  return withServer(command)
    .option('--local', "use this machine's runners although a server is configured")
    .option(
      '--label <NAME>',
      "a label that this machine's runners also have; may end in * (repeatable)",
      label,
    )
    .option(
      '--skip-unmatched',
      'skip a job that no runner has the labels for; otherwise it fails, or waits on a server',
    );
}

export function withSelection(command: Command): Command {
  return command
    .allowExcessArguments()
    .hook('preAction', ({ args: [stray] }) => {
      if (stray !== undefined)
        command.error(
          `error: "${command.name()}" takes no argument. Name a workflow's file with -W, or a job with --job`,
        );
    })
    .option('-C, --directory <DIR>', 'a folder in the git repository', '.')
    .option(
      '-W, --workflow <FILE>',
      'only this file, relative to DIR or in .github/workflows, whatever its branch and path filters say (repeatable)',
      repeatable,
    )
    .option(
      '-j, --job <KEY>',
      'only this job, by its key in the file, and those that it needs (repeatable)',
      repeatable,
    )
    .option(
      '--matrix <K=V>',
      'of a matrix with the key K, only the jobs with the value V (repeatable)',
      repeatable,
    )
    .option('--event <NAME>', 'the event to raise, such as pull_request or workflow_dispatch', 'push')
    .option('--payload <FILE>', "JSON to lay over the event's default payload")
    .option('--base <REF>', "what a push's changes are measured from, or what a pull request is merged into")
    .option('--input <K=V>', 'an input of workflow_dispatch (repeatable)', repeatable)
    .option('--var <K=V>', 'a variable for the vars context (repeatable)', repeatable)
    .option('--var-file <FILE>', 'variables in .env format (repeatable)', repeatable);
}

/** What `run` takes, and `rerun` too where it repeats a run on this machine. */
export function withLoop(command: Command): Command {
  return command
    .option(
      '--secret <K=V>',
      'a secret; K alone takes the value from the environment (repeatable)',
      repeatable,
    )
    .option('--secret-file <FILE>', 'secrets in .env format (repeatable)', repeatable)
    .option(
      '--env <K=V>',
      'an environment variable of every job; K alone takes the value from yours (repeatable)',
      repeatable,
    )
    .option('--debug', 'open a shell at each step that fails, and then retry the step or go on')
    .option('--watch', 'run again whenever a file changes that git does not ignore');
}
