/** Reads `NAME=value` lines and `NAME<<DELIMITER` blocks, as in GITHUB_ENV, GITHUB_OUTPUT and GITHUB_STATE. */
export function* parseEnvFile(text: string): Generator<[name: string, value: string]> {
  const lines = text.split('\n');
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index];
    // GitHub lets `=value` pass, which is what `$UNSET=value` gives.
    if (!line || line.startsWith('=')) continue;
    const operator = /=|<</.exec(line);
    if (!operator || operator.index === 0) {
      throw new Error(`line ${index + 1} is neither NAME=value nor NAME<<DELIMITER: ${line}`);
    }
    const name = line.slice(0, operator.index);
    const rest = line.slice(operator.index + operator[0].length);
    if (operator[0] === '=') {
      yield [name, rest];
      continue;
    }
    if (rest === '') throw new Error(`line ${index + 1} has no delimiter after "${name}<<"`);
    const end = lines.indexOf(rest, index + 1);
    if (end < 0) throw new Error(`the value of ${name} never ends: no line holds only "${rest}"`);
    yield [name, lines.slice(index + 1, end).join('\n')];
    index = end;
  }
}
