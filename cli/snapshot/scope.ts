/**
 * What a snapshot needs besides its own commit. A checkout's inputs are known only once its job runs, so this
 * goes by what the workflows and the event mention.
 */
import { payloadText } from '../../workflow/plan/github-context.ts';

export interface SnapshotScope {
  /** The snapshot leaves this machine. */
  uploaded: boolean;
  /** Every branch and tag, with its history. */
  history: boolean;
  submodules: boolean;
  lfs: boolean;
  /** Words that may be the name of a branch or tag, or a commit id. */
  names: Set<string>;
}

/** Anything but a plain depth of 1, an expression included, may need history. So may tags. */
const WANTS_HISTORY =
  /fetch-depth['"]?\s*:(?!\s*['"]?1['"]?\s*([,}#]|$))|fetch-tags['"]?\s*:(?!\s*['"]?false)/im;
/** The snapshot answers these only if it has everything. */
const FETCHES = /\bgit +(fetch|pull)\b/;
const WANTS_SUBMODULES = /submodules['"]?\s*:(?!\s*['"]?false)/i;
const WANTS_LFS = /\blfs['"]?\s*:(?!\s*['"]?false)|\bgit[ -]lfs\b/i;

const REF_INPUT = /(?<![\w-])ref['"]?\s*:\s*(?:[>|][-+]?\s+)?((?:\$\{\{[^}]*\}\}|[^,}\n])*)/gi;
const REMOTE_BRANCH = /\borigin[/ ]\S+/g;
/** A `ref` that reads these is spelled out somewhere else in the workflows. */
const INDIRECT = /(?<![\w.])(matrix|env|inputs)[.[]/i;
/** One that comes from what a step has worked out could be anything. */
const COMPUTED = /(?<![\w.])(steps|needs)\W+[\w-]+\W+outputs|GITHUB_ENV/i;

/** With `@` inside a word, the version of an action is not taken for a name. */
const BETWEEN_WORDS = /[^\p{L}\p{N}_./@+#-]+|\.{2,}/u;

/** `values` is whatever else may name a ref: parts of the event, inputs and variables. */
export function snapshotScope(
  sources: string[],
  values: unknown,
  { uploaded }: { uploaded: boolean },
): SnapshotScope {
  const text = sources.join('\n');
  const refs = Array.from(text.matchAll(REF_INPUT), ([, value = '']) => value);
  const written = refs.some((ref) => INDIRECT.test(ref))
    ? [text]
    : [...refs, ...(text.match(REMOTE_BRANCH) ?? [])];
  const history =
    WANTS_HISTORY.test(text) || FETCHES.test(text) || written.some((part) => COMPUTED.test(part));
  const mentions = history || refs.length > 0 ? [...written, ...textsIn(values)] : [];
  const words = mentions.flatMap((mention) => [mention, ...mention.split(BETWEEN_WORDS)]);
  return {
    uploaded,
    history,
    submodules: WANTS_SUBMODULES.test(text),
    lfs: WANTS_LFS.test(text),
    names: new Set(words.map((word) => word.replace(/^(refs\/(heads|tags)|(refs\/remotes\/)?origin)\//, ''))),
  };
}

function textsIn(value: unknown): string[] {
  return typeof value === 'object' && value !== null
    ? Object.values(value).flatMap(textsIn)
    : [payloadText(value) ?? ''];
}
