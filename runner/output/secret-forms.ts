// The forms in which a secret can turn up in a job's output.
import { commandEscapes, commandReadings } from './command-syntax.ts';

/** Shorter pieces of base64 turn up in innocent text. */
const SHORTEST_FRAGMENT = 6;
/** What the structure of a JSON or YAML secret leaves on a line of its own. */
const LONE_PUNCTUATION = /^[{}[\](),;"'|-]{0,3}$/;

/** The secret and each of its lines, also as they are once a workflow command has carried them. */
export function valuesOf(secret: string): Set<string> {
  const whole = secret.toWellFormed();
  const values = [...new Set([whole, ...commandReadings(whole)])].flatMap((reading) => {
    const lines = reading.split(/[\r\n]+/).map((line) => line.trim());
    return [reading, reading.trim(), ...lines.filter((line) => !LONE_PUNCTUATION.test(line))];
  });
  return new Set(values.filter((value) => value.trim() !== ''));
}

/** As it is, and as programs commonly encode it. */
export function formsOf(value: string): Set<string> {
  return new Set([value, ...escaped(value), ...base64(value)]);
}

export function escaped(value: string): string[] {
  const json = JSON.stringify(value).slice(1, -1);
  const component = encodeURIComponent(value);
  const hex = (character: string, digits: number): string =>
    character.charCodeAt(0).toString(16).padStart(digits, '0');
  const strictComponent = component.replace(/[!'()*]/g, (mark) => `%${hex(mark, 2).toUpperCase()}`);
  const markup = value.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return [
    json,
    json.replace(/[^ -~]/g, (character) => `\\u${hex(character, 4)}`),
    json.replaceAll('/', '\\/'),
    JSON.stringify(json).slice(1, -1),
    ...commandEscapes(value),
    component,
    strictComponent,
    strictComponent.replaceAll('%20', '+'),
    strictComponent.replaceAll('%2F', '/'),
    encodeURI(value),
    new URLSearchParams({ v: value }).toString().slice('v='.length),
    markup.replaceAll('"', '&quot;').replaceAll("'", '&apos;'),
    value.replaceAll('"', '\\"'),
    value.replaceAll("'", "''"),
    // What `echo` prints of a variable that is not quoted.
    value.replace(/[ \t]+/g, ' '),
    // How `set -x` quotes a word.
    value.replaceAll("'", "'\\''"),
  ];
}

function base64(value: string): string[] {
  const bytes = Buffer.from(value);
  const wholes = [bytes.toString('base64'), Buffer.from(`${value}\n`).toString('base64')];
  // Inside longer data, such as `user:password`, a secret has one of three alignments. Of each, take
  // the characters that depend on the secret alone.
  const cores = [0, 1, 2].map((shift) =>
    Buffer.concat([Buffer.alloc(shift), bytes])
      .toString('base64')
      .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3)),
  );
  const urlSafe = cores.map((core) => core.replaceAll('+', '-').replaceAll('/', '_'));
  // `base64` wraps its output at 76 columns, and `openssl` at 64.
  const wrapped = wholes.flatMap((whole) =>
    [/.{1,76}/g, /.{1,64}/g].flatMap((row) => whole.match(row) ?? []),
  );
  return [
    ...wholes,
    ...[...cores, ...urlSafe, ...wrapped].filter(({ length }) => length >= SHORTEST_FRAGMENT),
  ];
}
