import type { Command } from 'commander';
import { type CellMode, type CellView, listCells, setCellMode } from '../../protocol/admin/router.ts';
import { columns } from '../display/text.ts';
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
