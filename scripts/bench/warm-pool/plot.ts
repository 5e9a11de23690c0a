/** Panels of lines over one day, as SVG. */
import { range } from '../core/scenario.ts';

interface Line {
  name: string;
  colour: string;
  /** Evenly spread over the day. */
  values: number[];
}

interface Panel {
  title: string;
  lines: Line[];
}

const WIDTH = 900;
const PANEL = { left: 56, right: 24, top: 34, bottom: 26, height: 190 };

export function plot(panels: Panel[]): string {
  const height = panels.length * PANEL.height;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="12" fill="#333">`,
    `<title>${panels.map(({ title }) => title).join('; ')}</title>`,
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    ...panels.flatMap(drawPanel),
    '</svg>\n',
  ].join('\n');
}

/** The step of 1, 2 or 5 times a power of ten that covers `most` in five steps or fewer. */
function gridStep(most: number): number {
  const power = 10 ** Math.floor(Math.log10(most / 5));
  return power * ([1, 2, 5].find((times) => 5 * times * power >= most) ?? 10);
}

function drawPanel({ title, lines }: Panel, index: number): string[] {
  const most = Math.max(1, ...lines.flatMap(({ values }) => values));
  const step = gridStep(most);
  const steps = Math.ceil(most / step);
  const top = index * PANEL.height + PANEL.top;
  const bottom = (index + 1) * PANEL.height - PANEL.bottom;
  const x = (share: number) => Number((PANEL.left + share * (WIDTH - PANEL.left - PANEL.right)).toFixed(1));
  const y = (value: number) => Math.round(bottom - ((bottom - top) * value) / (steps * step));
  return [
    `<text x="${x(0)}" y="${top - 12}" font-weight="bold">${title}</text>`,
    ...range(steps + 1).flatMap((line) => [
      `<path d="M${x(0)} ${y(line * step)}H${x(1)}" stroke="#ddd"/>`,
      `<text x="${x(0) - 6}" y="${y(line * step) + 4}" text-anchor="end">${(line * step).toLocaleString('en')}</text>`,
    ]),
    ...range(9).map(
      (mark) =>
        `<text x="${x(mark / 8)}" y="${bottom + 16}" text-anchor="middle">${String(mark * 3).padStart(2, '0')}:00</text>`,
    ),
    ...lines.flatMap(({ name, colour, values }, place) => [
      `<polyline fill="none" stroke="${colour}" points="${values.map((value, at) => `${x(at / values.length)},${y(value)}`).join(' ')}"/>`,
      `<text x="${x(1) - 90 * (lines.length - 1 - place)}" y="${top - 12}" text-anchor="end" fill="${colour}">${name}</text>`,
    ]),
  ];
}
