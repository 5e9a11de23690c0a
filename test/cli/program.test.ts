import { expect, test } from 'vitest';
import { COMMANDS, createProgram } from '../../cli/program.ts';

const registered = async (firstArgument) =>
  (await createProgram(firstArgument, () => {})).commands.map((command) => command.name());

test('a command loads its own file alone, and anything else loads them all', async () => {
  const files = Object.values(COMMANDS).flat();
  for (const { names } of files) for (const name of names) expect(await registered(name)).toEqual(names);
  for (const other of [undefined, '--help', 'help', 'rnu'])
    expect(await registered(other)).toEqual(files.flatMap(({ names }) => names));
});
