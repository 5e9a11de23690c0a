/** One construct for each entry of a table in the topology, under the same names. */
export function mapRecord<Name extends string, Spec, Made>(
  specs: Record<Name, Spec>,
  make: (name: Name, spec: Spec) => Made,
): Record<Name, Made>;
export function mapRecord(specs: object, make: (name: string, spec: unknown) => unknown): object {
  return Object.fromEntries(Object.entries(specs).map(([name, spec]) => [name, make(name, spec)]));
}
