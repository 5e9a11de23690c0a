export interface Command {
  /** In lower case, as are the keys of `properties`. */
  name: string;
  properties: Map<string, string>;
  data: string;
}

/** `::name key=value,key=value::data`, and the older `##[name key=value;key=value]data`, which actions still print. */
const SYNTAXES = [
  {
    start: (line: string): number => (line.trimStart().startsWith('::') ? line.indexOf('::') + 2 : -1),
    close: '::',
    separator: ',',
    inProperty: /%(0D|0A|3A|2C|25)/g,
    inData: /%(0D|0A|25)/g,
  },
  {
    start: (line: string): number => (line.includes('##[') ? line.indexOf('##[') + 3 : -1),
    close: ']',
    separator: ';',
    inProperty: /%(0D|0A|3B|5D|25)/g,
    inData: /%(0D|0A|3B|5D|25)/g,
  },
];

/** False only if none of these lines is a command. */
export function mayHoldCommand(lines: string): boolean {
  return lines.includes('##[') || (lines.includes('::') && /(?:^|\n)[^\S\n]*::/.test(lines));
}

/** Gives a property's value or the data, from where it lies in the line. */
type Read = (start: number, end: number, decode: (text: string) => string) => string;

/** Reads a line as a workflow command. One with an unknown name is ordinary output. */
export function parseCommand(
  line: string,
  isKnown: (name: string) => boolean,
  read: Read = (start, end, decode) => decode(line.slice(start, end)),
): Command | undefined {
  for (const { start, close, separator, inProperty, inData } of SYNTAXES) {
    const from = start(line);
    const to = from < 0 ? -1 : line.indexOf(close, from);
    if (to < 0) continue;
    const [word, list] = splitOnce(line.slice(from, to), ' ');
    const name = word.toLowerCase();
    if (!isKnown(name)) continue;

    const properties = new Map<string, string>();
    let at = to - list.trimStart().length;
    for (const pair of list.trim().split(separator)) {
      const [key, value] = splitOnce(pair, '=');
      const end = at + pair.length;
      if (key && value) properties.set(key.toLowerCase(), read(end - value.length, end, decoder(inProperty)));
      at = end + separator.length;
    }
    return { name, properties, data: read(to + close.length, line.length, decoder(inData)) };
  }
  return undefined;
}

/** What a value becomes when a script puts it into a command's data as it is, unescaped. */
export function commandReadings(value: string): string[] {
  return SYNTAXES.map(({ inData }) => decoder(inData)(value));
}

/** How the toolkit writes a value into a command: as its data, and as a property. */
export function commandEscapes(value: string): string[] {
  return [/[%\r\n]/g, /[%\r\n:,]/g].map((special) => value.replace(special, encodeURIComponent));
}

function decoder(escapes: RegExp): (text: string) => string {
  return (text) => text.replace(escapes, decodeURIComponent);
}

function splitOnce(text: string, separator: string): [string, string] {
  const at = text.indexOf(separator);
  return at < 0 ? [text, ''] : [text.slice(0, at), text.slice(at + 1)];
}
