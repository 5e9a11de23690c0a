// The inputs of `actions/checkout`, read as loosely as the real action reads them.
import * as z from 'zod';
import type { Strings } from '../../protocol/core/names.ts';

const text = (fallback = '') =>
  z
    .string()
    .optional()
    .transform((value) => value?.trim() || fallback);

/** Any word but "true" is false, "yes" and "1" among them. */
const isTrue = (value: string): boolean => value.trim().toLowerCase() === 'true';
const flag = (fallback: boolean) => text(String(fallback)).transform(isTrue);

const Inputs = z.object({
  repository: text(),
  ref: text(),
  token: z.string().trim().optional(),
  'ssh-key': text(),
  'ssh-known-hosts': text(),
  'ssh-strict': flag(true),
  'ssh-user': text('git'),
  // Alone among the flags, it is false when it is given empty.
  'persist-credentials': z.string().transform(isTrue).default(true),
  path: text('.'),
  clean: flag(true),
  filter: text(),
  'sparse-checkout': text().transform((lines) => lines.match(/\S(.*\S)?/g) ?? []),
  'sparse-checkout-cone-mode': flag(true),
  // Whatever is not a positive number means the whole history.
  'fetch-depth': text('1').transform((depth) => Math.max(Math.floor(Number(depth)) || 0, 0)),
  'fetch-tags': flag(false),
  'show-progress': flag(true),
  lfs: flag(false),
  submodules: text()
    .transform((value) => value.toLowerCase())
    .pipe(z.enum(['true', 'recursive', 'false']).catch('false')),
  'set-safe-directory': flag(true),
  'github-server-url': text(),
  'allow-unsafe-pr-checkout': flag(false),
});
export type CheckoutInputs = z.infer<typeof Inputs>;

export const INPUT_NAMES = Object.keys(Inputs.shape);

export function parseCheckoutInputs(given: Strings): CheckoutInputs {
  return Inputs.parse(
    Object.fromEntries(Object.entries(given).map(([name, value]) => [name.toLowerCase(), value])),
  );
}
