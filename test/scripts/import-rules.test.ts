import { expect, test } from 'vitest';
import { checkImports } from '../../scripts/import-rules.ts';

test('imports that the table allows pass', () => {
  expect(
    checkImports({
      'cells/ci/runs/plan.ts': "import { a } from '../../workflow/parse/parse.ts';\nimport '../host.ts';",
      'lib/cell.ts':
        "import { TABLE } from '../cells/topology.ts';\nexport const NAME = '../runner/agent.ts';",
      'cli/up.ts': "import type { Stack } from '../local/stack.ts';\nawait import('../local/stack.ts');",
    }),
  ).toEqual([]);
});

test.each([
  [
    'runner/a.ts',
    "import {\n  a,\n  b,\n} from '../cells/host.ts';",
    'runner/ may import protocol/, workflow/',
  ],
  ['workflow/a.ts', "import type { A } from '../protocol/names.ts';", 'may import no other folder'],
  ['lib/a.ts', "export * from '../cells/host.ts';", 'imports cells/platform/runtime/host.ts'],
  ['cells/a.ts', "await import('../local/stack.ts');", 'imports local/stack.ts'],
  ['cli/a.ts', "import { runAgent } from '../runner/agent.ts';", 'only with import()'],
  ['runner/a.ts', "import { SQSClient } from '@aws-sdk/client-sqs';", 'may not use the AWS SDK'],
])('%s may not say %j', (file, source, message) => {
  expect(checkImports({ [file]: source })).toEqual([expect.stringContaining(message)]);
});

test('a cycle is reported with its files, unless a type import closes it', () => {
  const sources = {
    'cells/a.ts': "import { b } from './b.ts';",
    'cells/b.ts': "import { c } from './c.ts';",
  };
  expect(checkImports({ ...sources, 'cells/c.ts': "import { a } from './a.ts';" })).toEqual([
    'import cycle: cells/a.ts → cells/b.ts → cells/c.ts → cells/a.ts',
  ]);
  expect(checkImports({ ...sources, 'cells/c.ts': "import type { A } from './a.ts';" })).toEqual([]);
});
