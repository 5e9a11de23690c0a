/** Colours some lines of a diff, and marks what has changed within them. */
import { type ChangeData, type HunkTokens, markEdits, tokenize } from 'react-diff-view';
import { languageOf, lowlight } from '../highlight/languages.ts';

export interface Passage {
  path: string;
  changes: ChangeData[];
}

const refractor = {
  highlight: (text: string, language: string) => lowlight.highlight(language, text).children,
};

/** The tokenizer's time grows with the highest line number, so it is given the lines numbered from 1. */
function tokensOf({ path, changes: given }: Passage): HunkTokens {
  const numbers: Record<keyof HunkTokens, number[]> = { old: [], new: [] };
  const changes = given.map((change) =>
    change.type === 'normal'
      ? {
          ...change,
          oldLineNumber: numbers.old.push(change.oldLineNumber),
          newLineNumber: numbers.new.push(change.newLineNumber),
        }
      : { ...change, lineNumber: numbers[change.type === 'insert' ? 'new' : 'old'].push(change.lineNumber) },
  );
  const [oldLines, newLines] = [numbers.old.length, numbers.new.length];
  const hunks = [{ content: '', oldStart: 1, newStart: 1, oldLines, newLines, changes }];
  const enhancers = [markEdits(hunks, { type: 'block' })];
  const found = tokenize(hunks, { highlight: true, refractor, language: languageOf(path), enhancers });

  const tokens: HunkTokens = { old: [], new: [] };
  for (const side of ['old', 'new'] as const)
    for (const [n, line] of numbers[side].entries()) tokens[side][line - 1] = found[side][n] ?? [];
  return tokens;
}

addEventListener('message', ({ data }: MessageEvent<Passage>) => postMessage(tokensOf(data)));
