import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import * as z from 'zod';
import type { LogRecord } from '../../local/host/logger.ts';
import { AddressRange } from '../../protocol/ci/hooks.ts';
import { Client } from '../../protocol/client/client.ts';
import { tenantNamedBy } from '../../protocol/core/tokens.ts';
import { fingerprintOf } from '../../protocol/git/ssh-keys.ts';
import { OpenSearchUrl } from '../../protocol/search/opensearch-url.ts';
import { BadInput, EXIT, type ExitCode, validated } from '../core/bad-input.ts';
import { cacheFolder, stateFolder } from '../core/folders.ts';
import { catchInterrupts } from '../core/interrupts.ts';
import { runnerEnv } from '../core/runner-env.ts';
import { describeAgentEvent } from '../display/agent-event.ts';
import { count, printJson } from '../display/text.ts';
import { addLocalUser, localLogin } from '../session/local-user.ts';
import { signInLink } from '../session/sign-in-link.ts';
import { type Exit, REAL_HOME, RUNNERS, repeatable, wholeNumber } from './options.ts';

const DEFAULT_PORT = 4770;
const USUAL_GIT_PORTS = { http: 4780, ssh: 4722 };

const HostName = z.hostname({ error: 'not a host name, such as git.example.test' }).toLowerCase();

/** The demo's steps mostly sleep, and a share is plainer to see among many. */
const DEMO_RUNNERS = 12;

const DISK_FULL_REMINDER_MS = 60_000;

interface UpOptions {
  data?: string;
  port: number;
  gitPort?: number;
  sshPort?: number;
  gitHost?: string;
  opensearch?: string;
  cells: number;
  runners?: number;
  lease?: number;
  allowHooksTo?: string[];
  realHome?: boolean;
  demo?: boolean;
  json?: boolean;
}

export function register(program: Command, exit: Exit): void {
  program
    .command('up')
    .summary('keep local cells running')
    .description(
      'Keeps a router and its cells running on loopback, with a tenant, a pool, runners and Git over HTTP and SSH, and prints what to export to use them and links to their dashboard. Their data and tokens outlast the process.',
    )
    .option('--data <DIR>', 'where its data lives (default: ~/.local/state/waggle)')
    .option('--port <N>', "the router's port; 0 takes a free one", wholeNumber(0, 65_535), DEFAULT_PORT)
    .option(
      '--git-port <N>',
      `for Git over HTTP (default: the one it had, at first ${USUAL_GIT_PORTS.http} or a free one)`,
      wholeNumber(0, 65_535),
    )
    .option(
      '--ssh-port <N>',
      `for Git over SSH (default: the one it had, at first ${USUAL_GIT_PORTS.ssh} or a free one)`,
      wholeNumber(0, 65_535),
    )
    .option(
      '--git-host <NAME>',
      "the host in repositories' addresses, which must lead to 127.0.0.1 (default: that address)",
    )
    .option(
      '--opensearch <URL>',
      'keep the search index in this OpenSearch cluster (default: in the data folder)',
    )
    .option('--cells <N>', 'how many cells, named a, b and so on', wholeNumber(1, 26), 2)
    .option('--runners <N>', `in each cell, ${RUNNERS}`, wholeNumber(0, 256))
    .option('--lease <SECONDS>', 'how long a silent runner keeps its job (default: 20)', wholeNumber(3, 3600))
    .option(
      '--allow-hooks-to <RANGE>',
      'let webhooks, sign-in providers and the sources of mirrors be in a range that is not public, such as 127.0.0.1/32 (repeatable)',
      repeatable,
    )
    .option('--real-home', REAL_HOME)
    .option('--demo', 'fill throwaway cells with the runs of three tenants, one of them flooding')
    .option('--json', 'print the URL, the tokens and the links as JSON')
    .action(async (options) => exit(await up(options)));
}

async function up({
  data,
  port,
  gitPort,
  sshPort,
  gitHost,
  opensearch,
  cells,
  runners,
  lease,
  allowHooksTo = [],
  realHome,
  demo: withDemo,
  json,
}: UpOptions): Promise<ExitCode> {
  if (withDemo && data !== undefined) throw new BadInput('--demo keeps no data: leave out --data');
  const allow = allowHooksTo.map((range) => validated(AddressRange, range));
  if (withDemo) allow.push('127.0.0.1/32');
  using interrupts = catchInterrupts();
  const stopping = once(interrupts.first, 'abort');
  const { startMachine, refusalOf } = await import('../../local/machine.ts');
  const dataDir = withDemo ? undefined : resolve(data ?? stateFolder());
  const machine = await startMachine({
    dataDir,
    port,
    git: {
      host: gitHost === undefined ? undefined : validated(HostName, gitHost),
      httpPort: gitPort,
      sshPort,
      openSearch: opensearch === undefined ? undefined : validated(OpenSearchUrl, opensearch),
      // One that was given another port is likely to run beside one that was not.
      usualPorts: port === DEFAULT_PORT && dataDir ? USUAL_GIT_PORTS : undefined,
    },
    cells,
    runners: runners ?? (withDemo ? DEMO_RUNNERS : undefined),
    mode: 'processes',
    stateDir: cacheFolder(),
    env: runnerEnv({ realHome }),
    settings: { hooks: { allow }, ...(lease !== undefined && { leaseMs: lease * 1000 }) },
    onLog: logPrinter(dataDir ?? tmpdir()),
    onRunnerEvent: (name, event) => {
      if (!withDemo && event.type !== 'idle' && event.type !== 'refused')
        console.error(`${name}: ${describeAgentEvent(event)}`);
    },
  }).catch((error: unknown) => {
    const refusal = refusalOf(error);
    throw refusal ? new BadInput(refusal) : error;
  });

  await using cleanup = new AsyncDisposableStack();
  cleanup.defer(() => machine.stop(interrupts.second));

  const { url } = machine;
  const demo = withDemo
    ? await (await import('../../local/demo/demo.ts')).startDemo(
        { url, token: machine.tokens.admin },
        console.error,
      )
    : undefined;
  cleanup.defer(() => demo?.stop());
  const tokens = { ...machine.tokens, ...(demo && { tenant: demo.tokens.shop }) };
  // The tenant's token may have been revoked since the folder was made, which must not keep the cells down.
  const linkFor = async (token: string, login?: string): Promise<string | undefined> => {
    const client = new Client({ url, token });
    try {
      if (login) await addLocalUser(client, login);
      return (await signInLink(client, '/', login)).url;
    } catch (error) {
      return void console.error(`No link to the dashboard: ${error}`);
    }
  };
  const [user, owner] = [localLogin(), tenantNamedBy(tokens.tenant)];
  const [tenant, operator] = await Promise.all([linkFor(tokens.tenant, user), linkFor(tokens.admin)]);
  const git = machine.git?.service && { ...machine.git.addresses, hostKey: machine.git.service.hostKey };
  for (const warning of machine.git?.warnings ?? []) console.error(warning);
  if (json) {
    printJson({ url, dataDir, tokens, user, dashboard: { tenant, operator }, git });
  } else {
    console.error(
      `A router is up with ${count(cells, 'cell')}. Each runs up to ${count(machine.runners, 'job')} at once, as processes on this machine, unisolated.`,
    );
    console.error(`${dataDir ? `Its data is in ${dataDir}` : 'It keeps no data'}. Ctrl-C stops it.\n`);
    if (tenant) console.error(`Dashboard:        ${tenant}`);
    if (operator) console.error(`Operator's pages: ${operator}`);
    console.error(
      `Each link signs in once, within 10 minutes. The first is for ${user}, an admin of tenant ${owner}.`,
    );
    console.error(`"waggle dashboard --user ${user}" prints another.\n`);
    if (git) {
      console.error(`Git over HTTP: ${git.url}/${owner}/NAME.git, with a token as the password`);
      console.error(`Git over SSH:  ssh://${owner}@${git.sshHost}/${owner}/NAME.git`);
      console.error(
        `SSH host key:  ${fingerprintOf(Buffer.from(git.hostKey.split(' ')[1] ?? '', 'base64'))}`,
      );
      console.error(
        '"waggle repo create NAME" makes a repository, and "waggle key add FILE" adds your key.\n',
      );
    }
    console.error('To use it from another shell:\n');
    console.log(
      [
        `export WAGGLE_URL=${url}`,
        `export WAGGLE_TOKEN=${tokens.tenant}`,
        `export WAGGLE_ADMIN_TOKEN=${tokens.admin}`,
        `export WAGGLE_RUNNER_TOKEN=${tokens.runner}\n`,
      ].join('\n'),
    );
    if (demo)
      console.error(
        'Then try "waggle runs". The runs of the branch "coupons" fail, and "waggle why RUN" says why.',
      );
  }

  await stopping;
  console.error('Stopping: running jobs are cancelled. Press Ctrl-C again to kill them.');
  return EXIT.success;
}

/** A full disk fails every function at once, and one line says more than all of their errors. */
function logPrinter(folder: string): (record: LogRecord) => void {
  let remindAt = 0;
  return (record) => {
    if (record.level === 'INFO' && !process.env.WAGGLE_DEBUG) return;
    const line = JSON.stringify(record);
    if (!line.includes('DiskFull') || process.env.WAGGLE_DEBUG) console.error(line);
    else if (Date.now() >= remindAt) {
      remindAt = Date.now() + DISK_FULL_REMINDER_MS;
      console.error(`The disk that holds ${folder} is full. Writes are refused until there is room.`);
    }
  };
}
