import type { Command } from 'commander';
import * as z from 'zod';
import { type CellMode, type CellView, listCells, setCellMode } from '../../protocol/admin/router.ts';
import { BadInput } from '../core/bad-input.ts';
import { columns, count } from '../display/text.ts';
import { requireRouter } from '../session/placements.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { asAdmin } from './options.ts';

export function register(program: Command): void {
  const cell = program.command('cell').description("list, cordon or drain a router's cells");
  asAdmin(cell.command('list')).description('list the cells, and their load').action(list);
  const modes = [
    ['cordon', 'cordoned', 'place no more tenants in a cell'],
    ['drain', 'draining', 'cordon a cell, and move its tenants to the others'],
    ['open', 'open', 'end a cordon or a drain; moves that have begun go on'],
  ] as const;
  for (const [command, mode, description] of modes) {
    asAdmin(cell.command(command))
      .description(description)
      .argument('<NAME>', 'as "cell list" prints it')
      .action((name, options) => setMode(name, mode, options));
  }
  cell
    .command('undelete')
    .description(
      "bring back the repositories' files that a restored table needs; it uses your AWS credentials",
    )
    .argument('<BUCKET>', "the output GitBucket of the cell's stack")
    .requiredOption('--since <TIME>', 'the time that the table was restored to, like 2027-01-31T12:00:00Z')
    .option('--json', 'print the answer as JSON')
    .action(bringBack);
}

async function bringBack(bucket: string, options: { since: string; json?: boolean }): Promise<void> {
  const since = new Date(options.since);
  if (!z.iso.datetime({ offset: true }).safeParse(options.since).success || since > new Date())
    throw new BadInput('--since must be a past time with its zone, like 2027-01-31T12:00:00Z');
  const { undelete } = await import('../../recovery/undelete.ts');
  const undone = await undelete(bucket, since);
  answer(options, { bucket, undone }, [`Undid ${count(undone, 'deletion')} in ${bucket}`]);
}

function row({ name, url, mode, tenants, running, capacity, dedicatedTo, problem }: CellView): string[] {
  const notes = [dedicatedTo && `dedicated to ${dedicatedTo.join(', ')}`, problem];
  return [
    name,
    mode,
    `${tenants}/${capacity.tenants}`,
    `${running ?? '?'}/${capacity.jobs}`,
    url,
    notes.filter(Boolean).join('; '),
  ];
}

async function list(options: RequestOptions): Promise<void> {
  await requireRouter(options);
  const view = await ask(options, listCells, {});
  answer(options, view, columns(['CELL', 'MODE', 'TENANTS', 'RUNNING', 'URL', ''], view.cells.map(row)));
}

async function setMode(name: string, mode: CellMode, options: RequestOptions): Promise<void> {
  await requireRouter(options);
  await ask(options, setCellMode, { name, mode });
  const hint = mode === 'draining' ? '. It is empty when "waggle cell list" shows no tenant in it.' : '';
  answer(options, { name, mode }, [`Cell ${name} is ${mode}${hint}`]);
}
