/** Characters that drive a terminal, break a line or reverse the direction of text. A tab does no harm. */
export const CONTROLS = /(?!\t)[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** Shows such characters by their numbers, as in `‹U+202E›`. */
export function spelledOut(text: string, characters = CONTROLS): string {
  return text.replace(
    characters,
    (control) => `‹U+${control.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}›`,
  );
}
