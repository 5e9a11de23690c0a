import { languageOf } from '../query/files/languages.ts';
import { hasSymbols } from '../symbols/symbols.ts';

/** A blob's symbols depend on its language, which its path decides. So `a.txt` and its copy `a.py` are two documents. */
export function documentIdOf(blob: string, path: string): string {
  const language = languageOf(path);
  return hasSymbols(language) ? `${blob}:${language}` : blob;
}

export function partsOf(id: string): { blob: string; language?: string } {
  const [blob = '', language] = id.split(':');
  return { blob, language };
}
