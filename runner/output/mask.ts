/** Shorter pieces of base64 turn up in innocent text. */
const SHORTEST_FRAGMENT = 6;
/** What the structure of a JSON or YAML secret leaves on a line of its own. */
const LONE_PUNCTUATION = /^[{}[\](),;"'|-]{0,3}$/;

type Span = { start: number; end: number };

/** Replaces secrets with `***`, as they are and as programs commonly encode them. */
export class Masker {
  readonly #forms = new Set<string>();
  #longest = 0;

  add(secret: string): void {
    const whole = secret.toWellFormed();
    const lines = whole.split(/[\r\n]+/).map((line) => line.trim());
    const values = [whole, whole.trim(), ...lines.filter((line) => !LONE_PUNCTUATION.test(line))];
    for (const value of new Set(values)) {
      if (value.trim() === '') continue;
      for (const form of [value, ...escaped(value), ...base64(value)]) {
        this.#forms.add(form);
        this.#longest = Math.max(this.#longest, form.length);
      }
    }
  }

  mask(text: string): string {
    return cover(text, this.#find(text));
  }

  finds(text: string): boolean {
    return this.#find(text).length > 0;
  }

  /** For text that will go on: masks what is safe to let go, and returns the rest, in which a secret may begin. */
  release(text: string): { masked: string; rest: string } {
    const spans = this.#find(text);
    const limit = Math.max(0, text.length - this.#longest);
    const straddling = spans.find(({ start, end }) => start < limit && end > limit);
    let cut = straddling?.start ?? limit;
    if ((text.codePointAt(cut - 1) ?? 0) > 0xffff) cut--;
    const before = spans.filter(({ start }) => start < cut);
    return { masked: cover(text.slice(0, cut), before), rest: text.slice(cut) };
  }

  /** Every occurrence, overlapping ones too, so that one secret cannot hide the start of another. */
  #find(text: string): Span[] {
    const spans: Span[] = [];
    for (const form of this.#forms) {
      for (let start = text.indexOf(form); start >= 0; start = text.indexOf(form, start + 1)) {
        spans.push({ start, end: start + form.length });
      }
    }
    return spans.sort((a, b) => a.start - b.start);
  }
}

function cover(text: string, spans: Span[]): string {
  let result = '';
  let covered = -1;
  for (const { start, end } of spans) {
    if (start > covered) result += `${text.slice(Math.max(0, covered), start)}***`;
    covered = Math.max(covered, end);
  }
  return result + text.slice(Math.max(0, covered));
}

function escaped(value: string): string[] {
  const json = JSON.stringify(value).slice(1, -1);
  const component = encodeURIComponent(value);
  const hex = (character: string, digits: number): string =>
    character.charCodeAt(0).toString(16).padStart(digits, '0');
  const strictComponent = component.replace(/[!'()*]/g, (mark) => `%${hex(mark, 2).toUpperCase()}`);
  const markup = value.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return [
    json,
    json.replace(/[^ -~]/g, (character) => `\\u${hex(character, 4)}`),
    JSON.stringify(json).slice(1, -1),
    component,
    strictComponent,
    strictComponent.replaceAll('%20', '+'),
    strictComponent.replaceAll('%2F', '/'),
    encodeURI(value),
    new URLSearchParams({ v: value }).toString().slice('v='.length),
    markup.replaceAll('"', '&quot;').replaceAll("'", '&apos;'),
    value.replaceAll('"', '\\"'),
    value.replaceAll("'", "''"),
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
