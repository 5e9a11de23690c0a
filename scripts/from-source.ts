/**
 * `node --import ./scripts/from-source.ts SCRIPT.ts` runs a script on the source, unbundled.
 * GitHub's parser imports JSON without the attribute that Node demands, so this supplies it.
 */
import { registerHooks } from 'node:module';

registerHooks({
  resolve(specifier, context, next) {
    const resolved = next(specifier, context);
    const isParserJson =
      specifier.endsWith('.json') && context.parentURL?.includes('/@actions/workflow-parser/');
    return isParserJson ? { ...resolved, importAttributes: { type: 'json' } } : resolved;
  },
});
