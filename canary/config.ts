import * as z from 'zod';

/** The variable that hands the canary function its `CanaryConfig`, as JSON. */
export const CANARY_VARIABLE = 'WAGGLE_CANARY';

export const CanaryConfig = z.strictObject({
  cell: z.string(),
  url: z.url(),
  /** The ARN of the cell's admin token in Secrets Manager. */
  adminSecret: z.string(),
  /** How long one flight may take. */
  patienceSeconds: z.number().positive(),
});
export type CanaryConfig = z.infer<typeof CanaryConfig>;
