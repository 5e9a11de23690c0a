/** Lets the bundler drop what it cannot tell is unused: schemas, ours and the AWS SDK's. */
import { join } from 'node:path';
import type { Plugin } from 'rolldown';

/**
 * A Zod schema is built by calls, which the bundler must take for side effects. So a function would build every schema
 * of each file that it imports. No constant of ours is there for a side effect, so all are marked as having none.
 */
export const pureConstants: Plugin = {
  name: 'pure-constants',
  transform: {
    filter: {
      id: ['protocol', 'cells', 'router'].map((name) => join(import.meta.dirname, '..', name, '**/*.ts')),
    },
    handler(source) {
      const values = this.parse(source, { lang: 'ts' })
        .body.map((each) => (each.type === 'ExportNamedDeclaration' ? each.declaration : each))
        .flatMap((each) => (each?.type === 'VariableDeclaration' ? each.declarations : []))
        .flatMap(({ init }) =>
          init?.type === 'CallExpression' || init?.type === 'ObjectExpression' ? [init] : [],
        );
      return values.reduceRight(
        (text, { start, end }) =>
          `${text.slice(0, start)}/* @__PURE__ */ (() => (${text.slice(start, end)}))()${text.slice(end)}`,
        source,
      );
    },
  },
};

/**
 * One file of each SDK client has every operation's schema, and EC2's are 1.8 MB. Their keys are computed from
 * constants, which could be a side effect.
 */
export const literalSdkKeys: Plugin = {
  name: 'literal-sdk-keys',
  transform: {
    filter: { id: /\/@aws-sdk\/.*\/schemas\/schemas_0\.js$/ },
    handler(source) {
      const constants = source.matchAll(/^const (_\w+) = ("[^"\\]*");$/gm);
      const values = new Map(constants.map(([, name, value]) => [name, value]));
      return source.replace(/\[(_\w+)\](?=:)/g, (key, name) => values.get(name) ?? key);
    },
  },
};
