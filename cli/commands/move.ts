import { setTimeout as sleep } from 'node:timers/promises';
import { cancelMove, getPlacement, moveTenant, type Placement } from '../../protocol/admin/router.ts';
import { BadInput, EXIT, type ExitCode } from '../core/bad-input.ts';
import { oneLine } from '../display/text.ts';
import { describeMove, requireRouter } from '../session/placements.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';

interface MoveOptions extends RequestOptions {
  to?: string;
  wait?: boolean;
  cancel?: boolean;
}

const POLL_MS = 300;

export async function move(tenant: string, options: MoveOptions): Promise<ExitCode> {
  const { to, wait, cancel } = options;
  if (cancel && to) throw new BadInput('--cancel takes no --to');
  await requireRouter(options);
  let placement = await (cancel
    ? ask(options, cancelMove, { tenant })
    : ask(options, moveTenant, { tenant, to }));
  const goal = placement.move?.to;

  // A rollback may wait long for a cell that is down, and has thawed the tenant's settings before that.
  const goesOn = ({ cell, move }: Placement) => move && (wait || (cell !== move.to && move.stage !== 'undo'));
  for (let said: string | undefined; goesOn(placement); ) {
    const news = describeMove(placement);
    if (news && news !== said) console.error(oneLine(`${tenant}: ${news}`));
    said = news;
    await sleep(POLL_MS);
    placement = await ask(options, getPlacement, { tenant });
  }

  const rest = describeMove(placement);
  answer(options, placement, [
    `Tenant ${tenant} starts its runs in cell ${placement.cell}`,
    ...(rest ? [`  ${rest}`] : []),
  ]);
  return cancel || goal === undefined || placement.cell === goal ? EXIT.success : EXIT.failure;
}
