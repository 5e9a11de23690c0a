import type { Command } from 'commander';
import type { Finding } from '../../preflight/preflight.ts';
import { BadInput, EXIT, type ExitCode } from '../core/bad-input.ts';
import { count } from '../display/text.ts';
import { answer } from '../session/request.ts';
import type { Exit } from './options.ts';

const MARKS = { ok: '✓', warning: '!', unknown: '?', failure: '✗' };

export function register(program: Command, exit: Exit): void {
  program
    .command('preflight')
    .summary('check AWS accounts against the config, before a deployment')
    .description(
      "Synthesizes the CDK app in this folder, and checks each account's bootstrap, roles, quotas and names against its stacks. " +
        'It uses your AWS credentials, and only reads. Exits with 1 if the deployment would fail, or a check could not be made.',
    )
    .option('--app <COMMAND>', 'the app, or a folder such as cdk.out (default: the "app" of cdk.json)')
    .option('--json', 'print the answer as JSON')
    .action(async (options) => exit(await report(options)));
}

async function report(options: { app?: string; json?: boolean }): Promise<ExitCode> {
  const { AppError, preflight } = await import('../../preflight/preflight.ts');
  const findings = await preflight(options.app).catch((error: unknown) => {
    throw error instanceof AppError ? new BadInput(error.message) : error;
  });
  if (findings.length === 0) throw new BadInput('the app has no stacks');
  const total = (result: Finding['result']) => findings.filter((finding) => finding.result === result).length;
  const ready = total('failure') + total('unknown') === 0;
  const counts = `${count(total('failure'), 'failure')}, ${count(total('warning'), 'warning')}, ${total('unknown')} not checked`;
  const lines = [...Map.groupBy(findings, placeOf)].flatMap(([place, there]) => [
    place,
    ...there.flatMap(describe),
  ]);
  answer(options, { ready, findings }, [...lines, `${ready ? 'Ready' : 'Not ready'} to deploy: ${counts}`]);
  return ready ? EXIT.success : EXIT.failure;
}

function placeOf({ account, region }: Finding): string {
  return account ? `${account} in ${region ?? 'all Regions'}` : 'AWS';
}

function describe(finding: Finding): string[] {
  const advice = finding.result === 'ok' ? [] : [`    ${finding.advice}`];
  return [`  ${MARKS[finding.result]} ${finding.check}: ${finding.message}`, ...advice];
}
