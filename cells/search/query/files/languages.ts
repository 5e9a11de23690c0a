/** Languages as GitHub's Linguist names them, told by a file's name alone. */
import { closest, distance } from 'fastest-levenshtein';
import * as linguist from 'linguist-languages';

interface Language {
  name: string;
  /** The language that it counts as, too: TSX is TypeScript. */
  group?: string;
  aliases?: readonly string[];
  extensions?: readonly string[];
  filenames?: readonly string[];
}

const LANGUAGES: Language[] = Object.values(linguist);

/** Where several languages claim a file, these shut out the rest, and the first gives the file its language. */
const COMMON =
  `C, C++, C#, Objective-C, MATLAB, TypeScript, TSX, JavaScript, Python, Ruby, Rust, Go, Java, Kotlin, Scala,
  Swift, PHP, Perl, Lua, R, Shell, SQL, HTML, CSS, Markdown, JSON, YAML, Text, F#, OCaml, Elixir, Erlang, Solidity, HCL,
  D, Assembly, Makefile, Gradle, Java Properties, INI`.split(/,\s+/);

function tableOf(keysOf: (language: Language) => readonly string[] | undefined): Map<string, Language[]> {
  const table = new Map<string, Language[]>();
  for (const language of LANGUAGES)
    for (const key of keysOf(language) ?? []) table.set(key, [...(table.get(key) ?? []), language]);
  for (const [key, claimants] of table) {
    const common = claimants.filter(({ name }) => COMMON.includes(name));
    common.sort((a, b) => COMMON.indexOf(a.name) - COMMON.indexOf(b.name));
    if (common.length > 0) table.set(key, common);
  }
  return table;
}

const BY_FILENAME = tableOf(({ filenames }) => filenames);
const BY_EXTENSION = tableOf(({ extensions }) => extensions?.map((extension) => extension.toLowerCase()));

const spelling = (name: string): string => name.toLowerCase().replaceAll(' ', '-');
const BY_SPELLING = new Map([
  ...LANGUAGES.flatMap(({ name, aliases = [] }) => aliases.map((alias) => [spelling(alias), name] as const)),
  ...LANGUAGES.map(({ name }) => [spelling(name), name] as const),
]);

function claimantsOf(path: string): Language[] {
  const file = path.slice(path.lastIndexOf('/') + 1);
  let found = BY_FILENAME.get(file);
  // The longest extension decides: `.blade.php` before `.php`.
  for (let dot = file.indexOf('.'); !found && dot >= 0; dot = file.indexOf('.', dot + 1))
    found = BY_EXTENSION.get(file.slice(dot).toLowerCase());
  return found ?? [];
}

export function languageOf(path: string): string | undefined {
  return claimantsOf(path)[0]?.name;
}

/** A file may be in several: a name does not tell whether `list.h` is C or C++. */
export function isInLanguage(path: string, language: string): boolean {
  return claimantsOf(path).some(({ name, group }) => name === language || group === language);
}

/** By its name, an alias such as `cpp`, or an extension such as `kt`. */
export function languageNamed(text: string): string | undefined {
  return BY_SPELLING.get(spelling(text)) ?? BY_EXTENSION.get(`.${text.toLowerCase()}`)?.[0]?.name;
}

export function languageSpelledLike(text: string): string | undefined {
  const nearest = closest(spelling(text), [...BY_SPELLING.keys()]);
  return distance(spelling(text), nearest) <= 2 ? nearest : undefined;
}
