/** A command that is one call to a server, and its answer. */
import type * as z from 'zod';
import type { Route } from '../protocol/route.ts';
import { validated } from './bad-input.ts';
import { oneLine, printJson } from './display/text.ts';
import { patiently } from './patiently.ts';
import { connect, type ServerOptions } from './server.ts';

export interface RequestOptions extends ServerOptions {
  json?: boolean;
}

export function ask<R extends Route>(
  options: ServerOptions,
  route: R,
  input: z.input<R['input']>,
): Promise<z.output<R['reply']>> {
  validated(route.input, input);
  const client = connect(options, route.access === 'admin' ? 'admin' : 'tenant');
  return patiently(() => client.call(route, input), 'briefly');
}

export function answer({ json }: RequestOptions, value: object, lines: string[]): void {
  if (json) printJson(value);
  else for (const line of lines) console.log(oneLine(line));
}
