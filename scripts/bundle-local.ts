/**
 * What it takes to bundle a local cell. dynalite and fauxqs would otherwise load from some 400 files. Their versions
 * are pinned, and an upgrade that moves what is patched here fails the build.
 */
import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Plugin } from 'rolldown';

/** The one package that stays outside the bundles, since it is native code. */
export const LEVELDB = 'classic-level';

const NO_SCHEMAS = `module.exports = () => () => {
  throw new Error('fauxqs gave a route a schema, and its compiler is not bundled');
};`;

const STAND_INS: Record<string, string> = {
  // A cell in memory never loads it.
  level: `exports.Level = function (...args) { return new (require('${LEVELDB}').ClassicLevel)(...args); };`,
  '@fastify/ajv-compiler': NO_SCHEMAS,
  '@fastify/fast-json-stringify-compiler': NO_SCHEMAS,
};

const STAND_IN = '\0stand-in:';

export const localMode: Plugin = {
  name: 'local-mode',
  resolveId: {
    filter: { id: new RegExp(`^(${Object.keys(STAND_INS).join('|')})$`) },
    handler: (name) => STAND_IN + name,
  },
  load: { filter: { id: /^\0stand-in:/ }, handler: (id) => STAND_INS[id.slice(STAND_IN.length)] },

  // A computed path becomes a choice among all the files that it could name.
  transform: {
    filter: { id: /node_modules\/dynalite\/index\.js$/ },
    handler(source, id) {
      const patched = source.replace(/require\('\.\/(\w+)\/' \+ action\)/g, (_, folder) => {
        const names = readdirSync(join(id, '..', folder)).map((file) => basename(file, '.js'));
        return `({ ${names.map((name) => `${name}: () => require('./${folder}/${name}')`)} })[action]()`;
      });
      if (patched === source) throw new Error('dynalite no longer loads its actions by computed paths');
      return patched;
    },
  },
};
