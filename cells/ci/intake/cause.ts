/** What an event that awaits the trigger is to be made of. */
import * as z from 'zod';
import { DeliveryId } from '../../../protocol/ci/github.ts';
import { Location } from '../../repositories/links.ts';

export const Cause = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('delivery'), delivery: DeliveryId, event: z.string() }),
  z.object({ kind: z.literal('tick'), place: Location, file: z.string(), cron: z.string() }),
]);
export type Cause = z.infer<typeof Cause>;
