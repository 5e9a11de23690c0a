/** A local cell cannot start for a reason that the user can remove, such as a port that is taken. */
export class CannotStart extends Error {
  override readonly name = 'CannotStart';
}
