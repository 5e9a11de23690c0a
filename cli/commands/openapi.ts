import type { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { openApiDocument } from '../../protocol/client/openapi.ts';
import { ROUTES } from '../../protocol/client/routes.ts';
import { printJson } from '../display/text.ts';

export function register(program: Command): void {
  program
    .command('openapi')
    .description('print the HTTP API as an OpenAPI 3.1 document')
    .option('--json', 'it is JSON either way')
    .action(openapi);
}

function openapi(): void {
  printJson(openApiDocument(ROUTES, manifest.version));
}
