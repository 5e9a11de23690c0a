/** What it takes to bundle a local cell. */
import type { Plugin } from 'rolldown';

/** The one package that stays outside the bundles, since it is native code. Only the upgrade of a data folder loads it. */
export const LEVELDB = 'classic-level';

const UNUSED = '\0unused';

/** dynalite's actions share a file with its own stores, which the emulator does not use. */
export const localMode: Plugin = {
  name: 'local-mode',
  resolveId: { filter: { id: /^(level|memory-level)$/ }, handler: () => UNUSED },
  load: { filter: { id: /^\0unused$/ }, handler: () => 'module.exports = {};' },
};
