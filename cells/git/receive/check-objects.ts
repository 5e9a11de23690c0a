/**
 * Checks a push's objects against the repository's. `index-pack --strict` refuses a pack with an object that refers
 * to one that is neither in it nor in the repository. Every stored pack has passed that, so whatever is stored is
 * complete, and a ref may point at any object that exists. No history is walked.
 */
import { join } from 'node:path';
import pMap from 'p-map';
import type { GitSettings } from '../../platform/config/git.ts';
import type { HeldObjects } from '../disk/cached-objects.ts';
import { type Git, GitFailed } from '../disk/git.ts';
import type { Scratch } from '../disk/scratch.ts';
import { packFilesOf, readLargeFile } from '../disk/transfer.ts';
import { MISSING_OBJECTS } from '../log/ref-names.ts';
import { ObjectReader } from './object-reader.ts';
import { fileTooLarge, PackRefused } from './scan-pack.ts';
import type { SpooledPack } from './spool.ts';
import { refuseTreeBombs } from './tree-sizes.ts';

/** Old tools wrote these into histories that can no longer be changed. Every git reads them safely. */
export const HARMLESS_FLAWS = [
  'zeroPaddedFilemode',
  'badFilemode',
  'badTimezone',
  'badDate',
  'zeroPaddedDate',
  'badEmail',
  'badName',
  'missingEmail',
  'missingNameBeforeEmail',
  'missingSpaceBeforeEmail',
  'missingSpaceBeforeDate',
  'missingTaggerEntry',
  'badTagName',
];

const STRICT = `--strict=${HARMLESS_FLAWS.map((flaw) => `${flaw}=ignore`).join(',')}`;

const LIST_OBJECTS = ['cat-file', '--batch-all-objects', '--unordered', '--buffer', '--batch-check'];

export interface Check {
  scratch: Scratch;
  held: HeldObjects;
  /** It is indexed in `scratch` under that upload id. */
  pack?: SpooledPack & { id: string };
  /** What refs are to point at. */
  tips: string[];
  limits: GitSettings;
  signal?: AbortSignal;
}

export interface Checked {
  /** Of the tips that exist. */
  types: Map<string, string>;
  /** With the bases that a thin pack gained. */
  objects: number;
  /** Of every object in the pack, if there are no tips. */
  ids: string[];
}

/** Throws `PackRefused`. */
export async function checkObjects(check: Check): Promise<Checked> {
  const { scratch, held, pack, limits, signal } = check;
  const git = scratch.over(held);
  const tips = new Set(check.tips);
  const checked: Checked = { types: new Map(), objects: 0, ids: [] };

  /** Notes each of the pack's objects on the way. */
  async function* newTrees(): AsyncGenerator<string> {
    for await (const line of scratch.alone().lines(LIST_OBJECTS, { signal })) {
      const [id = '', type = '', bytes] = line.split(' ');
      if (Number(bytes) > limits.fileBytes) {
        throw fileTooLarge(
          (await pathOf(git, id, check)) ?? `${type} ${id}`,
          Number(bytes),
          limits.fileBytes,
        );
      }
      checked.objects++;
      if (tips.has(id)) checked.types.set(id, type);
      if (tips.size === 0) checked.ids.push(id);
      if (type === 'tree') yield id;
    }
  }

  using reader = new ObjectReader(git, signal);
  if (pack) {
    await indexPack(git, pack, check);
    await using trees = newTrees();
    await refuseTreeBombs(reader, trees, limits.treeEntries);
  }
  const lookUp = async (id: string) => {
    const type = (await reader.read(id))?.type;
    if (type) checked.types.set(id, type);
  };
  await pMap(tips.difference(checked.types), lookUp, { concurrency: 64 });
  return checked;
}

async function indexPack(
  git: Git,
  pack: SpooledPack & { id: string },
  { scratch, held, signal }: Check,
): Promise<void> {
  const path = join(scratch.objects, packFilesOf(pack.id)[0]);
  try {
    await git.git(['index-pack', '--stdin', '--fix-thin', STRICT, path], {
      input: readLargeFile(pack.path),
      signal,
    });
  } catch (error) {
    // A signal, or a full disk, is not the pack's fault.
    if (
      !(error instanceof GitFailed) ||
      error.exitCode === null ||
      /No space left|Out of/i.test(error.stderr)
    )
      throw error;
    const said = error.stderr.replaceAll(scratch.dir, '').replaceAll(held.dir, '');
    const [, reason = 'git cannot index it'] = /^(?:error|fatal): (.*)/m.exec(said) ?? [];
    const isIncomplete = /did not receive expected object|unresolved delta/.test(reason);
    throw new PackRefused(
      isIncomplete
        ? `${MISSING_OBJECTS}: ${reason}. If your clone is shallow, run "git fetch --unshallow" first`
        : `the pack is refused: ${reason}`,
    );
  }
}

/** Visits each tree once, so a tree bomb cannot hold it up. */
async function pathOf(git: Git, id: string, { tips, signal }: Check): Promise<string | undefined> {
  const input = tips.map((tip) => `${tip}\n`).join('');
  for await (const line of git.lines(['rev-list', '--objects', '--ignore-missing', '--stdin'], {
    input,
    signal,
  })) {
    if (line.startsWith(`${id} `)) return JSON.stringify(line.slice(id.length + 1));
  }
  return undefined;
}
