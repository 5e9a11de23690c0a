/** By name, since a client that is loaded on demand must not be loaded for its classes of errors. */
export function isNamed(error: unknown, ...names: string[]): boolean {
  return error instanceof Error && names.includes(error.name);
}

/** The call's result, or nothing if it fails with the error of that name. */
export async function unless<T>(name: string, call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (isNamed(error, name)) return undefined;
    throw error;
  }
}
