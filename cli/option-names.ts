/** The API's schemas check what the user typed, and name their own fields. The user knows only the command's options. */
import type { Command } from 'commander';
import type { Fault } from './bad-input.ts';

/** The options that fill a field of another name. */
const SOURCES = new Map(
  Object.entries({
    repository: ['--repo'],
    labels: ['--label'],
    providers: ['--provider'],
    size: ['--provider'],
    market: ['--provider'],
    architecture: ['--provider'],
    warmMinutes: ['--warm'],
    device: ['--disk'],
    mbPerSecond: ['--disk-mbps'],
    operationsPerSecond: ['--disk-iops'],
    branches: ['--branch'],
    tags: ['--tag'],
    events: ['--event'],
    inputs: ['--input'],
    secret: ['--secret-stdin'],
    secrets: ['--secret', '--secret-file'],
    vars: ['--var', '--var-file'],
    url: ['--github-url'],
    privateKey: ['--key-file'],
    webhookSecret: ['--secret-file'],
  }),
);

/** Says where the value was given, and never repeats it: it may be a secret. */
export function describeFault(fault: Fault, command: Command): string {
  const source = byField(fault, command) ?? byValue(fault, command) ?? fault.path.join('.');
  return source ? `${source}: ${fault.message}` : fault.message;
}

function byField({ path }: Fault, command: Command): string | undefined {
  const fields = path.filter((step) => typeof step === 'string');
  const given = command.options.filter(
    (option) => command.getOptionValue(option.attributeName()) !== undefined,
  );
  for (const [index, field] of fields.entries()) {
    const flags = SOURCES.get(field);
    const option = given.find((each) =>
      flags ? flags.includes(each.long ?? '') : each.attributeName() === field,
    );
    if (option) return [option.long, ...fields.slice(index + 1)].join(' ');
  }
  return undefined;
}

function byValue({ input }: Fault, command: Command): string | undefined {
  const isInput = (value: unknown) => input !== undefined && [value].flat().includes(input);
  return (
    command.registeredArguments.find((_, index) => isInput(command.processedArgs[index]))?.name() ??
    command.options.find((option) => isInput(command.getOptionValue(option.attributeName())))?.long
  );
}
