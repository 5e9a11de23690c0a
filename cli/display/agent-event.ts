import type { AgentEvent } from '../../runner/agent.ts';
import { duration, oneLine } from './text.ts';

export function describeAgentEvent(event: AgentEvent): string {
  return oneLine(sentence(event));
}

function sentence(event: AgentEvent): string {
  switch (event.type) {
    case 'idle':
      return 'waiting for a job';
    case 'started':
      return `started ${event.job} "${event.name}", attempt ${event.attempt}`;
    case 'completed':
      return `ended ${event.job} "${event.name}": ${event.outcome.conclusion}`;
    case 'abandoned':
      return `abandoned ${event.job} "${event.name}": ${event.reason}`;
    case 'refused':
      return `an offer was withdrawn: ${event.reason}`;
    case 'retrying':
      return `${event.reason}. Trying again in ${duration(event.waitMs)}`;
  }
}
