import type { GitStore } from '../../git/store.ts';
import type { Workspace } from '../core/workspace.ts';
import type { Index } from '../engine.ts';
import type { Places } from '../places/places.ts';
import type { Generation } from '../state/generations.ts';
import type { Job, JobName, Progress } from '../state/jobs.ts';

/** A bounded piece of a job. It stores new segments, and changes nothing that a search can see. */
export interface Step extends Workspace {
  store: GitStore;
  generation: Generation;
  index: Index;
  places: Places;
  job: Job;
}

/** The indexer writes it to the tenant's item, all at once. */
export interface Outcome {
  change?: Partial<Pick<Generation, 'madeBy' | 'segments' | 'places' | 'movedAt'>>;
  /** The job needs another step, which begins at `progress`. */
  more?: boolean;
  progress?: Progress;
  requests?: { names: JobName[]; at: number }[];
}
