/** Lets the bundler drop those of our own schemas that a bundle does not use. */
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
