/**
 * What a snapshot needs besides its own commit. A checkout's inputs are known only once its job runs, so this
 * goes by what the workflows and the event mention. Branches that nothing names stay on the user's machine.
 */
import { payloadText } from '../../workflow/github-context.ts';

export interface SnapshotScope {
  /** The snapshot leaves this machine. */
  uploaded: boolean;
  history: boolean;
  /** Words that may be the name of a branch or tag, or a commit id. */
  names: Set<string>;
}

/** Anything but a plain depth of 1, an expression included, may need history. So may tags. */
const WANTS_HISTORY =
  /fetch-depth['"]?\s*:(?!\s*['"]?1['"]?\s*([,}#]|$))|fetch-tags['"]?\s*:(?!\s*['"]?false)/im;
const WANTS_REF = /(?<![\w-])ref['"]?\s*:/i;

/** With `@` inside a word, the version of an action is not taken for a name. */
const BETWEEN_WORDS = /[^\p{L}\p{N}_./@+#-]+|\.{2,}/u;

/** `values` is whatever the workflows' expressions can read: the payload, inputs and variables. */
export function snapshotScope(
  sources: string[],
  values: unknown,
  { uploaded }: { uploaded: boolean },
): SnapshotScope {
  const history = sources.some((source) => WANTS_HISTORY.test(source));
  const looksElsewhere = history || sources.some((source) => WANTS_REF.test(source));
  const words = (looksElsewhere ? [...sources, ...textsIn(values)] : []).flatMap((text) =>
    text.split(BETWEEN_WORDS),
  );
  return {
    uploaded,
    history,
    names: new Set(words.map((word) => word.replace(/^(refs\/(heads|tags)|(refs\/remotes\/)?origin)\//, ''))),
  };
}

function textsIn(value: unknown): string[] {
  return typeof value === 'object' && value !== null
    ? Object.values(value).flatMap(textsIn)
    : [payloadText(value) ?? ''];
}
