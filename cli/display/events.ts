import type { EventView } from '../../protocol/ci/events.ts';

/** Why other workflows did not match is told only where none did. */
export function describeOutcome(outcome: EventView): string {
  if (outcome.state === 'waiting') return `waits: ${outcome.reason}`;
  const { runs, passedOver, reason } = outcome;
  const notes = passedOver
    .filter(({ broken }) => broken || runs.length === 0)
    .map(({ file, reason }) => (reason.startsWith(file) ? reason : `${file}: ${reason}`));
  return [runs.length > 0 && `started ${runs.join(', ')}`, reason, ...notes].filter(Boolean).join('; ');
}
