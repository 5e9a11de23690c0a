/**
 * Splits a command line as .NET does for GitHub's runner, and not as a shell does: only double quotes group
 * words, and a backslash is special only before one.
 */
export function splitArguments(line: string): string[] {
  const words: string[] = [];
  let word: string | undefined;
  let quoted = false;
  for (let at = 0; at < line.length; at++) {
    const character = line.charAt(at);
    if (!quoted && (character === ' ' || character === '\t')) {
      if (word !== undefined) words.push(word);
      word = undefined;
      continue;
    }
    word ??= '';
    if (character === '\\') {
      let count = 1;
      for (; line[at + 1] === '\\'; at++) count++;
      const beforeQuote = line[at + 1] === '"';
      word += '\\'.repeat(beforeQuote ? count >> 1 : count);
      if (beforeQuote && count % 2 === 1) word += line.charAt(++at);
    } else if (character !== '"') word += character;
    else if (quoted && line[at + 1] === '"') word += line.charAt(++at);
    else quoted = !quoted;
  }
  return word === undefined ? words : [...words, word];
}
