import type { Command } from 'commander';
import { listDeadLetters, redriveDeadLetters } from '../../protocol/admin/admin.ts';
import { BadInput } from '../core/bad-input.ts';
import { count } from '../display/text.ts';
import { answer, ask, type RequestOptions } from '../session/request.ts';
import { asCellAdmin } from './options.ts';

export function register(program: Command): void {
  const dlq = program.command('dlq').description('list dead letters, or send them back');
  asCellAdmin(dlq.command('list'))
    .description('list the messages and items that were set aside')
    .action(listDead);
  asCellAdmin(dlq.command('redrive'))
    .description('send dead letters back to their queue')
    .argument('[QUEUE]', 'one queue (default: all)')
    .action(redrive);
}

async function listDead(options: RequestOptions): Promise<void> {
  const dead = await ask(options, listDeadLetters, {});
  answer(options, dead, [
    ...dead.queues.flatMap(({ queue, count: total, messages }) => [
      `${queue}: ${count(total, 'dead letter')}`,
      ...messages.map(({ id, body, error }) => `  ${id}  ${body.slice(0, 200)}${error ? `  ${error}` : ''}`),
    ]),
    `${count(dead.items.length, 'item')} set aside`,
    ...dead.items.map(({ key, copy }) => `  ${key}, copied to ${copy}`),
  ]);
}

async function redrive(only: string | undefined, options: RequestOptions): Promise<void> {
  const { queues } = await ask(options, listDeadLetters, {});
  const chosen = queues.filter(({ queue }) => only === undefined || queue === only);
  if (chosen.length === 0)
    throw new BadInput(
      `there is no queue "${only}". There are: ${queues.map(({ queue }) => queue).join(', ')}`,
    );

  const redriveAll = async ({
    queue,
    count: dead,
  }: {
    queue: string;
    count: number;
  }): Promise<[string, number]> => {
    let total = 0;
    // A message that fails again comes straight back, so stop at about the number that was there.
    for (let more = true; more; ) {
      const batch = await ask(options, redriveDeadLetters, { queue });
      total += batch.moved;
      more = batch.more && batch.moved > 0 && total < dead;
    }
    return [queue, total];
  };
  const moved = Object.fromEntries(await Promise.all(chosen.map(redriveAll)));
  answer(
    options,
    { moved },
    Object.entries(moved).map(([queue, total]) => `${queue}: ${count(total, 'message')} sent back`),
  );
}
