/** Lower-case letters that are only another shape of a second one, each followed by that one. */
const SHAPES = new Map(
  `ſs µμ ςσ ϐβ ϑθ ϕφ ϖπ ϰκ ϱρ ϵε ẛṡ ﬅﬆ ᲀв ᲁд ᲂо ᲃс ᲄт ᲅт ᲆъ ᲇѣ ᲈꙋ
  \u0345ι \u1fbeι \u1fd3\u0390 \u1fe3\u03b0`
    .split(/\s+/)
    .map((pair) => [pair.charAt(0), pair.charAt(1)]),
);
const SHAPE = new RegExp(`[${[...SHAPES.keys()].join('')}]`, 'g');

/** The only letter whose lower case is longer than itself. Like the dotless ı, it matches itself alone. */
const DOTTED_I = 'İ';

/**
 * Makes equal what Unicode's simple case folding does, which is what RE2 and ripgrep mean by ignoring case. Every
 * character keeps its offset. The index holds folded text, so a change here needs a rebuild.
 */
export function fold(text: string): string {
  return text
    .split(DOTTED_I)
    .map((part) => part.toLowerCase())
    .join(DOTTED_I)
    .replace(SHAPE, (letter) => SHAPES.get(letter) ?? letter);
}
