/** What the tests of the engines share. */
import { hash } from 'node:crypto';
import { connectCell } from '../../functions/adapters/connect.ts';
import { createLogger } from '../../local/host/logger.ts';
import type { TestStack } from '../support/stack.ts';

export const signal = new AbortController().signal;

export function cellOf({ config, clients }: Pick<TestStack, 'config' | 'clients'>) {
  return connectCell(config, { clients, logger: createLogger('test', () => {}) });
}

export const idOf = (name: string | number) => hash('sha1', String(name));

export const documentOf = (name: string | number, terms = '', content = Buffer.from(`of ${name}`)) => ({
  id: idOf(name),
  terms,
  content,
});

/** Sorted. */
export async function findAll(engine, index, selection = {}) {
  return (await Array.fromAsync(engine.find(index, selection, signal))).flat().sort();
}
