/** A number as GitHub makes text of it, which is .NET's format `G15`: 0.00001 is `1E-05`. */
export function numberText(value: number): string {
  if (!Number.isFinite(value)) return String(value);
  const [digits, power] = value.toExponential(14).split('e');
  const exponent = Number(power);
  if (exponent > -5 && exponent < 15) return String(Number(`${digits}e${exponent}`));
  return `${Number(digits)}E${exponent < 0 ? '-' : '+'}${String(Math.abs(exponent)).padStart(2, '0')}`;
}

/** Indented JSON, with its numbers in that format. There a number ends its line, which no part of a string does. */
export function withNumberTexts(json: string): string {
  return json.replace(/(?<![^ ])-?\d[\d.e+-]*(?=,?(?:\n|$))/g, (digits) => numberText(Number(digits)));
}
