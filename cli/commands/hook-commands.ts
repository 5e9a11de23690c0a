/** The commands about outgoing webhooks. */
import type { Command } from 'commander';
import { paged, repeatable, withRequest } from './options.ts';

const hooks = () => import('./hooks.ts');

export function hookCommands(program: Command): void {
  const hook = program.command('hook').description("send the tenant's events to its other systems");
  const onHook = (name: string) =>
    withRequest(hook.command(name)).argument('<HOOK>', 'as "hook list" prints it');
  withRequest(hook.command('add'))
    .summary('subscribe a URL to events, and print its secret')
    .description(
      'Subscribes a URL to events, which are sent as GitHub sends them. It prints the secret that they are signed with, which is never shown again.',
    )
    .argument('<URL>', 'where to send them')
    .option(
      '--event <NAME>',
      'push, workflow_run or workflow_job (repeatable; default: all three)',
      repeatable,
    )
    .option('--repo <OWNER/NAME>', "only this repository's")
    .option('--secret-stdin', 'read the secret from standard input, in place of a new one')
    .action(async (url, options) => (await hooks()).add(url, options));
  withRequest(hook.command('list'))
    .description("list the hooks, each with the state of its destination's breaker")
    .action(async (options) => (await hooks()).list(options));
  paged(onHook('deliveries'), 20)
    .description("list a hook's deliveries of the last 3 days, newest first, or show one of them")
    .argument('[DELIVERY]', 'show this one, with its attempts, the last answer and its payload')
    .action(async (id, delivery, options) =>
      delivery ? (await hooks()).show(id, delivery, options) : (await hooks()).deliveries(id, options),
    );
  onHook('redeliver')
    .description('send a delivery again, with the same id and body')
    .argument('<DELIVERY>', 'as "hook deliveries" prints it')
    .action(async (id, delivery, options) => (await hooks()).redeliver(id, delivery, options));
  onHook('rm')
    .description('remove a hook, with its pending deliveries and its log')
    .action(async (id, options) => (await hooks()).remove(id, options));
}
