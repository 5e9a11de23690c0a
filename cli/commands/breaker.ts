import { Argument, type Command } from 'commander';
import { type BreakerMode, getBreaker, setBreaker } from '../../protocol/admin/admin.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { asCellAdmin } from './options.ts';

const MODES: Record<string, BreakerMode> = { open: 'open', close: 'closed', auto: 'auto' };

export function register(program: Command): void {
  asCellAdmin(program.command('breaker'))
    .description('show the intake breaker, or force it')
    .addArgument(
      new Argument('[ACTION]', 'open holds new events, close admits them, auto hands it back').choices([
        'open',
        'close',
        'auto',
      ]),
    )
    .action(breaker);
}

async function breaker(action: string | undefined, options: RequestOptions): Promise<void> {
  const mode = action && MODES[action];
  if (mode) await ask(options, setBreaker, { mode });
  const view = await ask(options, getBreaker, {});
  answer(options, view, [
    `The intake breaker is ${view.state} (${view.mode === 'auto' ? 'automatic' : 'forced'})`,
    ...view.workers.map(
      ({ worker, state, cause, at }) =>
        `  ${worker}: ${state} at ${new Date(at).toISOString()}${cause ? `, opened by ${cause}` : ''}`,
    ),
  ]);
}
