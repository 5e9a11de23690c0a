import { listPlacements, type Placement } from '../../protocol/admin/router.ts';
import { ApiError } from '../../protocol/core/errors.ts';
import { BadInput } from '../core/bad-input.ts';
import { ask } from './request.ts';
import type { ServerOptions } from './server.ts';

/** Undefined where the server is a cell, which has no such route. */
export async function placementsAt(options: ServerOptions): Promise<Placement[] | undefined> {
  try {
    return (await ask(options, listPlacements, {})).placements;
  } catch (error) {
    if (error instanceof ApiError && error.code === 'not-found') return undefined;
    throw error;
  }
}

export async function requireRouter(options: ServerOptions): Promise<void> {
  if (!(await placementsAt(options)))
    throw new BadInput("this needs the router's address, and the server is a cell");
}

export function describeMove({ move, rolledBack }: Placement): string | undefined {
  if (!move) return rolledBack && `its last move was rolled back: ${rolledBack}`;
  const doing =
    move.stage === 'undo'
      ? `rolling back its move to ${move.to}`
      : `moving from ${move.from} to ${move.to}, at "${move.stage}"`;
  return move.note ? `${doing}: ${move.note}` : doing;
}
