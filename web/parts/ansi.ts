/** A log's line as a terminal would show it, and no more: colours stay, and every other control goes. Pure. */
import Anser from 'anser';

const ESC = '\u001b';
const BELL = '\u0007';
const COLOUR = new RegExp(`(${ESC}\\[[\\d;]{0,64}m)`);
/** Cursor movements, titles and links, and the short sequences. */
const SEQUENCE = new RegExp(
  `${ESC}(?:\\[[0-?]{0,64}[ -/]?[@-~]|\\][^${BELL}${ESC}]{0,4096}(?:${BELL}|${ESC}\\\\)|[ -/]?[0-~])`,
  'g',
);
const INVISIBLE = /[^\P{Cc}\t]|[\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** A line with more changes of colour than this is shown plain. */
const MOST_PIECES = 500;

export interface Piece {
  text: string;
  /** As `rgb()` takes them. */
  colour?: string;
  background?: string;
  decorations: string[];
}

/** Of a line that a progress bar redraws, the last state. */
function lastDrawn(text: string): string {
  return text.split('\r').findLast((part) => inert(part) !== '') ?? '';
}

function inert(text: string): string {
  return text.replace(SEQUENCE, '').replace(INVISIBLE, '');
}

export function plain(text: string): string {
  return text.search(INVISIBLE) < 0 ? text : inert(lastDrawn(text));
}

export function piecesOf(text: string): Piece[] {
  const parts = text.includes(ESC) ? lastDrawn(text).split(COLOUR) : [];
  if (parts.length < 2 || parts.length > 2 * MOST_PIECES) return [{ text: plain(text), decorations: [] }];
  const coloursAlone = parts.map((part, index) => (index % 2 ? part : inert(part))).join('');
  return Anser.ansiToJson(coloursAlone, { remove_empty: true }).map(({ content, fg, bg, decorations }) => ({
    text: content,
    colour: fg || undefined,
    background: bg || undefined,
    decorations,
  }));
}

/** Cuts pieces where the matches of a global pattern begin and end. A match may span several colours. */
export function marked(pieces: Piece[], pattern: RegExp): Piece[] {
  const whole = pieces.map(({ text }) => text).join('');
  const matches = whole.matchAll(pattern).take(MOST_PIECES);
  const cuts = [...matches].flatMap(({ index, 0: found }) => [index, index + found.length]);
  const result: Piece[] = [];
  let [at, passed] = [0, 0];
  for (const piece of pieces) {
    for (const end = at + piece.text.length; at < end; ) {
      while ((cuts[passed] ?? Infinity) <= at) passed++;
      const to = Math.min(end, cuts[passed] ?? Infinity);
      const decorations = passed % 2 ? [...piece.decorations, 'match'] : piece.decorations;
      result.push({ ...piece, text: whole.slice(at, to), decorations });
      at = to;
    }
  }
  return result;
}
