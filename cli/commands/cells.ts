import { type CellMode, type CellView, listCells, setCellMode } from '../../protocol/admin/router.ts';
import { columns } from '../display/text.ts';
import { requireRouter } from '../session/placements.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';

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

export async function list(options: RequestOptions): Promise<void> {
  await requireRouter(options);
  const view = await ask(options, listCells, {});
  answer(options, view, columns(['CELL', 'MODE', 'TENANTS', 'RUNNING', 'URL', ''], view.cells.map(row)));
}

export async function setMode(name: string, mode: CellMode, options: RequestOptions): Promise<void> {
  await requireRouter(options);
  await ask(options, setCellMode, { name, mode });
  const hint = mode === 'draining' ? '. It is empty when "waggle cell list" shows no tenant in it.' : '';
  answer(options, { name, mode }, [`Cell ${name} is ${mode}${hint}`]);
}
