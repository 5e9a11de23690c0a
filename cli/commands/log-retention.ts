import type { Command } from 'commander';
import { getLogRetention, setLogRetention } from '../../protocol/ci/logs.ts';
import { LIMITS } from '../../protocol/core/limits.ts';
import { count } from '../display/text.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { wholeNumber, withRequest } from './options.ts';

export function register(program: Command): void {
  withRequest(program.command('log-retention'))
    .argument('[DAYS]', `from 1 to ${LIMITS.logRetentionDays}`, wholeNumber(1, LIMITS.logRetentionDays))
    .summary("show or set how long the tenant's logs are kept")
    .description(
      "Shows how long the tenant's logs are kept, or sets it. Older logs are then deleted for good.",
    )
    .action(retention);
}

async function retention(days: number | undefined, options: RequestOptions): Promise<void> {
  if (days !== undefined) await ask(options, setLogRetention, { days });
  const kept = await ask(options, getLogRetention, {});
  answer(options, kept, [`Logs are kept for ${count(kept.days, 'day')}`]);
}
