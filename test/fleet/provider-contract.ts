/** What the autoscaler relies on in every provider. */
import { randomBytes } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { Instance, LaunchOrder, Provider } from '../../cells/platform/runtime/provider.ts';
import type { Provision } from '../../protocol/ci/provisions.ts';
import { until } from '../support/until.ts';

interface Subject {
  provider: Provider;
  provision: Provision;
  /** Of the provider's form, but of no machine. */
  unknownRef: string;
  /** All that the machine was handed, as text. */
  given(ref: string): string | Promise<string>;
  /** The same provider for another cell, in the same account or on the same host. */
  neighbour?: Provider;
}

const unique = () => randomBytes(12).toString('hex');

export function orderOf(provision: Provision, pool = 'linux', count = 1): LaunchOrder {
  const machines = Array.from({ length: count }, () => ({ id: unique(), token: `token-${unique()}` }));
  return { clientToken: unique(), pool, provision, machines };
}

const sorted = (instances: Instance[]) => instances.toSorted((a, b) => a.id.localeCompare(b.id));

/** `start` makes a subject for each test. Its machines must stay up until they are terminated. */
export function providerContract(name: string, start: () => Subject | Promise<Subject>): void {
  async function begin() {
    const subject = await start();
    const { provider, provision } = subject;
    const pool = `pool-${unique().slice(0, 8)}`;
    async function launch(
      order = orderOf(provision, pool, Math.min(2, provider.limits.perOrder)),
      by = provider,
    ) {
      const instances = await by.launch(order);
      onTestFinished(() => by.terminate(instances.map(({ ref }) => ref)));
      return { order, instances, refs: instances.map(({ ref }) => ref) };
    }
    async function expectListed(instances: Instance[], by = provider) {
      const listed = await until(
        () => by.list(pool),
        ({ length }) => length === instances.length,
      );
      expect(sorted(listed)).toEqual(sorted(instances));
    }
    return { ...subject, pool, launch, expectListed };
  }

  describe(`the ${name} provider keeps the contract`, () => {
    test('it starts the machines of an order, and lists them under their own pool', async () => {
      const { provision, launch, expectListed } = await begin();
      await launch(orderOf(provision, 'another'));
      const { order, instances } = await launch();
      expect(instances.map(({ id }) => id)).toEqual(order.machines.map(({ id }) => id));
      await expectListed(instances);
    });

    test('the same order again starts nothing more', async () => {
      const { launch, expectListed } = await begin();
      const first = await launch();
      expect((await launch(first.order)).instances).toEqual(first.instances);
      await expectListed(first.instances);
    });

    test("a machine is given its own token, and no other's", async () => {
      const { launch, given } = await begin();
      const launches = [await launch(), await launch()];
      const machines = launches.flatMap(({ order }) => order.machines);
      for (const { id, ref } of launches.flatMap(({ instances }) => instances)) {
        const text = await given(ref);
        expect(machines.filter(({ token }) => text.includes(token)).map(({ id }) => id)).toEqual([id]);
      }
    });

    test('it terminates the machines that are named, and no others', async () => {
      const { provider, launch, expectListed } = await begin();
      const [ended, kept] = [await launch(), await launch()];
      await provider.terminate([]);
      await provider.terminate(ended.refs);
      await expectListed(kept.instances);
    });

    test('a machine that is gone, or never was, does not save the others', async () => {
      const { provider, unknownRef, launch, expectListed } = await begin();
      const [gone, live] = [await launch(), await launch()];
      await provider.terminate(gone.refs);
      await provider.terminate([unknownRef, ...gone.refs, ...live.refs]);
      await expectListed([]);
    });

    test("it does not list another cell's machines", async ({ skip }) => {
      const { provision, pool, neighbour, launch, expectListed } = await begin();
      if (!neighbour) return skip();
      const theirs = await launch(orderOf(provision, pool), neighbour);
      await expectListed([]);
      await expectListed(theirs.instances, neighbour);
    });
  });
}
