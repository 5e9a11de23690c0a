/** The ids that people type, who may have a run's number or another kind of id at hand. */
import { JobId, RunId } from '../../protocol/core/names.ts';
import { BadInput } from './bad-input.ts';

export function notAnId(id: string, of: string): BadInput {
  return new BadInput(`"${id}" is not the id of ${of}. "waggle runs" lists the runs, with their ids first`);
}

export function checkRunId(id: string): void {
  if (JobId.safeParse(id).success) throw new BadInput(`${id} is a job. Its run is ${id.split('-')[0]}`);
  if (!RunId.safeParse(id).success) throw notAnId(id, 'a run');
}
