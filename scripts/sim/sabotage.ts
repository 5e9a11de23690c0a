/** Takes a safeguard out of the cell's source as it loads, to show that the oracle notices. The files stay as they are. */
import { registerHooks } from 'node:module';

export interface Cut {
  file: string;
  remove: string;
}

export const CUTS = new Map<string, Cut>([
  ['epoch-check', { file: 'cells/jobs/credentials.ts', remove: ' && job.epoch === credential.epoch' }],
]);

/** Call it before the cell is imported, and what it returns afterwards. */
export function sabotage({ file, remove }: Cut): () => void {
  const target = new URL(`../../${file}`, import.meta.url).href;
  let made = false;
  registerHooks({
    load(url, context, next) {
      const loaded = next(url, context);
      if (url !== target) return loaded;
      const { source = '' } = loaded;
      const parts = (typeof source === 'string' ? source : new TextDecoder().decode(source)).split(remove);
      made = parts.length === 2;
      return { ...loaded, source: parts.join('') };
    },
  });
  return () => {
    if (!made) throw new Error(`the sabotage no longer applies: ${file} must have "${remove}" exactly once`);
  };
}
