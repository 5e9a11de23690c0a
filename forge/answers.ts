import { ApiError } from '../protocol/core/errors.ts';
import { ForgeRefused, ForgeUnavailable } from './errors.ts';

/** For a request that waits on the git host: its caller hears what the host said, and whether to try again. */
export async function askingForge<T>(work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (cause) {
    if (cause instanceof ForgeRefused) throw new ApiError('invalid', cause.message, { cause });
    if (cause instanceof ForgeUnavailable) throw new ApiError('unavailable', cause.message, { cause });
    throw cause;
  }
}
