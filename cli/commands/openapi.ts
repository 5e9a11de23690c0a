import manifest from '../../package.json' with { type: 'json' };
import { openApiDocument } from '../../protocol/client/openapi.ts';
import { ROUTES } from '../../protocol/client/routes.ts';
import { printJson } from '../display/text.ts';

export function openapi(): void {
  printJson(openApiDocument(ROUTES, manifest.version));
}
