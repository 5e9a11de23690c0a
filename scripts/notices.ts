/** The bundles hold other people's code, whose licences ask that their notices go along. */
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';

/** Those that ask for no more than the notice. Any other needs a person's judgement, and fails the build. */
const PERMISSIVE = new Set([
  '0BSD',
  'Apache-2.0',
  'BlueOak-1.0.0',
  'BSD-2-Clause',
  'BSD-3-Clause',
  'ISC',
  'MIT',
  'MIT-0',
  'OFL-1.1',
  'Unlicense',
]);

/** Packages that hold other projects' code without its notices, each with a file that has those. */
const ADDED_NOTICES: Record<string, string> = {
  '@vscode/tree-sitter-wasm': join(import.meta.dirname, '../cells/search/symbols/NOTICE.txt'),
};

/** Old packages name theirs in an object, or in a list of those. */
const Licence = z.union([z.string(), z.object({ type: z.string() }).transform(({ type }) => type)]);
const Manifest = z.object({
  name: z.string(),
  version: z.string(),
  license: Licence.optional(),
  licenses: z.array(Licence).optional(),
});

/** `inputs` are the files that the builds read, from `root`. Packages with the same notice share one entry. */
export async function noticesOf(root: string, inputs: string[]): Promise<string> {
  const folders = new Set(
    inputs.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
  );
  const packages = await Promise.all([...folders].sort().map((folder) => describe(join(root, folder))));
  const entries = Array.from(
    Map.groupBy(packages, ({ notice }) => notice),
    ([notice, sharing]) => `${sharing.map(({ title }) => title).join('\n')}\n\n${notice}\n`,
  );
  return ["Waggle's bundles include code of these packages.\n", ...entries].join(`\n${'='.repeat(80)}\n`);
}

async function describe(folder: string): Promise<{ title: string; notice: string }> {
  const {
    name,
    version,
    licenses,
    license = licenses?.join(' AND '),
  } = Manifest.parse(JSON.parse(await readFile(join(folder, 'package.json'), 'utf8')));
  const files = (await readdir(folder)).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file)).sort();
  const paths = files.map((file) => join(folder, file)).concat(ADDED_NOTICES[name] ?? []);
  const texts = await Promise.all(paths.map((path) => readFile(path, 'utf8')));
  if (!license?.split(' AND ').every((id) => PERMISSIVE.has(id))) {
    throw new Error(`${name} would be bundled, and its licence is ${license ?? 'not stated'}`);
  }
  return {
    title: `${name} ${version} (${license})`,
    notice: texts.join('\n').trim() || `https://spdx.org/licenses/${license}.html`,
  };
}
