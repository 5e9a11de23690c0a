import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { LIMITS as PROTOCOL } from '../../protocol/core/limits.ts';
import { LIMITS as WORKFLOW } from '../../workflow/core/limits.ts';

const UNITS = { KiB: 1024, MiB: 1024 ** 2, million: 1e6, billion: 1e9 };

test('docs/limits.md gives each named limit its value', () => {
  const rows = readFileSync(new URL('../../docs/limits.md', import.meta.url), 'utf8').split('\n');
  const valuesOf = (name) => {
    const [, , limit = ''] =
      rows.find((row) => row.split('|').at(-2)?.includes(`\`${name}\``))?.split('|') ?? [];
    return [...limit.matchAll(/(\d[\d,]*) ?(\w*)/g)].map(
      ([, digits, unit]) => Number(digits.replaceAll(',', '')) * (UNITS[unit] ?? 1),
    );
  };
  const limits = [...Object.entries(PROTOCOL), ...Object.entries(WORKFLOW)];
  expect(limits.filter(([name, value]) => !valuesOf(name).includes(value))).toEqual([]);
});
