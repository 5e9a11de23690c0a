/** The version of everything that a cell stores. Each item and blob carries the one it was written in. */
export const FORMAT = 1;

/** Data from a later release is not corrupt, and must never be set aside or overwritten as if it were. */
export function refuseLaterFormat(what: string, format: string | undefined): void {
  if (Number(format) > FORMAT) {
    throw new Error(
      `${what} is in format ${format}, and this release reads up to ${FORMAT}. Upgrade Waggle.`,
    );
  }
}
