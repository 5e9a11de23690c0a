import { expect } from 'vitest';
import { connectCell } from '../../functions/adapters/connect.ts';
import { createLogger } from '../../local/host/logger.ts';
import type { TestStack } from '../support/stack.ts';

export const range = (length) => Array.from({ length }, (_, n) => n);
export const named = (length, value) => Object.fromEntries(range(length).map((n) => [`k${n}`, value]));
export const text = (length) => 'x'.repeat(length);

/** The stack's cell as a function has it, by the test's own clock if it gives one. */
export const cellOf = ({ config, clients }: TestStack, clock?) =>
  connectCell(config, { clients, logger: createLogger('test', () => {}), clock });

export const refused = (call, words: string) =>
  expect(call).rejects.toMatchObject({ code: 'too-large', message: expect.stringContaining(words) });
