/** Runners that speak the protocol and only pretend to work. They die, freeze, and come back with leases long lost. */
import * as z from 'zod';
import { RECALL } from '../../../cells/ci/scheduler/ready-queue.ts';
import { readyQueueName } from '../../../cells/platform/config/topology.ts';
import { RETRY_SUFFIX } from '../../../protocol/ci/pools.ts';
import {
  claimOffer,
  completeJob,
  heartbeat,
  type Outcome,
  signOfferPoll,
} from '../../../protocol/ci/runner.ts';
import { ApiError } from '../../../protocol/core/errors.ts';
import type { Sender } from '../aws/gateway.ts';
import { SECOND } from '../core/timeline.ts';
import type { Box, Hold } from '../world/facts.ts';
import { markOf } from '../world/history.ts';
import type { Stage, Workload } from './stage.ts';

const Receive = z.object({
  QueueUrl: z.string(),
  MaxNumberOfMessages: z.int(),
  WaitTimeSeconds: z.int(),
  VisibilityTimeout: z.int(),
});

export const runners: Workload = (stage) => {
  const fleet = stage.scenario.pools.flatMap(({ name, runners }) =>
    stage.tokens
      .runners(name)
      .flatMap((sender) =>
        Array.from(
          { length: runners },
          (_, number) => new Runner(stage, name, { ...sender, name: `${sender.name}-${number}` }),
        ),
      ),
  );
  for (const runner of fleet) stage.world.spawn(runner.name, () => runner.live());
  stage.world.listen((fact) => {
    if (fact.kind !== 'launched') return;
    const { box } = fact;
    const movedTo = stage.cells.find(({ name }) => name === box.cell)?.gateway;
    const runner = new Runner(stage, box.pool, { name: box.id, token: box.token, movedTo }, box);
    fleet.push(runner);
    stage.world.spawn(runner.name, () => runner.boot(box));
  });
  return {
    unfinished: () => fleet.flatMap(({ name, job }) => (job ? `runner ${name} still has ${job}` : [])),
  };
};

/** As the real runner does, it shrugs off an offer that is no longer its pool's. */
function unlessBadOffer(error: unknown): undefined {
  if (!(error instanceof ApiError && error.code === 'invalid')) throw error;
}

class Died extends Error {}

class Runner {
  readonly name: string;
  job: string | undefined;
  readonly #stage: Stage;
  readonly #pool: string;
  readonly #sender: Sender;
  readonly #box: Box | undefined;
  #signed: { receive: z.infer<typeof Receive>; until: number } | undefined;

  constructor(stage: Stage, pool: string, sender: Sender, box?: Box) {
    this.#box = box;
    this.name = sender.name;
    this.#stage = stage;
    this.#pool = pool;
    this.#sender = sender;
  }

  async live(): Promise<never> {
    const { dice, faults, timeline } = this.#stage.world;
    for (;;) {
      try {
        const hold = await this.#claim();
        if (hold) await this.#work(hold);
      } catch (error) {
        // Another machine takes a dead one's place. One whose lease is revoked takes new work.
        if (error instanceof Died) await timeline.sleep(faults.lasting(dice.spread(SECOND, 30 * SECOND)));
        else if (!(error instanceof ApiError && error.code === 'revoked')) throw error;
      }
      this.job = undefined;
    }
  }

  /** A launched machine, whose job takes its token and asks for more for as long as the cell lets it. */
  async boot(box: Box): Promise<void> {
    const { dice, faults, timeline } = this.#stage.world;
    if (faults.strikes('never-boots', this.name)) return;
    await timeline.sleep(dice.spread(2 * SECOND, 40 * SECOND));
    try {
      while (box.up) {
        const hold = await this.#claim();
        if (hold) await this.#work(hold);
        this.job = undefined;
      }
    } catch (error) {
      const turnedAway = error instanceof ApiError && ['revoked', 'unauthenticated'].includes(error.code);
      if (!turnedAway && !(error instanceof Died)) throw error;
    }
    this.job = undefined;
  }

  /** A machine's promptness is the autoscaler's, and is measured by its benchmark. */
  #polling(idle: boolean, cell?: string): void {
    if (!this.#box)
      this.#stage.world.tell({ kind: 'polling', runner: this.name, pool: this.#pool, cell, idle });
  }

  async #claim(): Promise<Hold | undefined> {
    const { world, cells } = this.#stage;
    const receive = await this.#signedPoll();
    const url = receive.QueueUrl.replace(RETRY_SUFFIX, '');
    const cell = cells.find(({ name }) => url.endsWith(readyQueueName(name, this.#pool)));
    if (!cell) throw new Error(`${receive.QueueUrl} is no cell's queue`);
    const [runner, pool] = [this.name, this.#pool];
    this.#polling(true, cell.name);
    const [offer] = await cell.sqs.queue(receive.QueueUrl).receive({
      most: receive.MaxNumberOfMessages,
      visibilityMs: receive.VisibilityTimeout * SECOND,
      waitMs: receive.WaitTimeSeconds * SECOND,
    });
    if (!offer) return undefined;

    await this.#riskMishap();
    const request = { offer: offer.body, receipt: offer.receipt, claimId: world.dice.hex(32), runner };
    const answer = await cell.gateway.call(this.#sender, claimOffer, request).catch(unlessBadOffer);
    if (!answer?.reply.claimed) {
      if (!answer || 'recalled' in answer.reply) this.#signed = undefined;
      if (offer.body !== RECALL) world.tell({ kind: 'refused', pool, offer: offer.body });
      return undefined;
    }
    const { reply, sentAt } = answer;
    const hold = { pool, assignment: reply.assignment };
    this.job = reply.assignment.job;
    this.#polling(false);
    world.tell({ kind: 'claimed', hold, sentAt, leaseMs: reply.assignment.pace.leaseMs });
    return hold;
  }

  async #signedPoll(): Promise<z.infer<typeof Receive>> {
    const { world, cell } = this.#stage;
    if (!this.#signed || world.timeline.now >= this.#signed.until) {
      const { reply, sentAt } = await cell.gateway.call(this.#sender, signOfferPoll, {});
      this.#signed = { receive: Receive.parse(JSON.parse(reply.body)), until: sentAt + reply.validMs };
    }
    return this.#signed.receive;
  }

  async #work(hold: Hold): Promise<void> {
    const { world, cell, scenario, history } = this.#stage;
    const { dice, timeline } = world;
    const { job, attempt, leaseToken, pace } = hold.assignment;
    const { conduct, outputs } = history.job(job).planned.spec;
    const sender = { ...this.#sender, token: leaseToken };
    const mark = markOf(job, attempt);
    let sequence = 0;
    const nextChunk = () =>
      dice.chance(0.4)
        ? { sequence: sequence++, entries: [{ step: 0, at: timeline.now, text: mark }] }
        : undefined;

    const stuck = conduct === 'hangs' || conduct === 'deaf';
    // A later attempt lasts long enough for the runner that it replaced to wake beside it.
    const endsAt = stuck
      ? Infinity
      : timeline.now + dice.spread(attempt > 1 ? SECOND : 20, scenario.longestJobMs);
    let outcome: Outcome = { conclusion: conduct === 'flaky' && dice.chance(0.4) ? 'failure' : 'success' };
    for (;;) {
      // A full log chunk makes a heartbeat come early.
      const beatMs = dice.chance(0.3) ? dice.spread(100, pace.heartbeatMs) : pace.heartbeatMs;
      const last = timeline.now + beatMs >= endsAt;
      await timeline.sleep(last ? endsAt - timeline.now : beatMs);
      await this.#riskMishap(hold);
      if (last) break;
      const { reply, sentAt } = await cell.gateway.call(sender, heartbeat, { chunk: nextChunk() });
      world.tell({ kind: 'renewed', hold, sentAt, leaseMs: reply.pace.leaseMs });
      if (reply.cancel !== undefined && conduct !== 'deaf') {
        outcome = { conclusion: 'cancelled' };
        break;
      }
    }

    const report = outputs ? { outputs: { by: mark } } : {};
    world.tell({ kind: 'reporting', hold, outcome });
    await cell.gateway.call(sender, completeJob, { outcome, report, chunk: nextChunk() });
    world.tell({ kind: 'reported', hold, outcome });
  }

  async #riskMishap(hold?: Hold): Promise<void> {
    const { world, history } = this.#stage;
    const { dice, faults, timeline } = world;
    const dies = this.#box?.up === false || faults.strikes('runner-dies', this.name);
    if (!dies && !faults.strikes('runner-freezes', this.name)) return;
    this.#polling(false);
    if (dies) throw new Died();

    // The worst moment to wake is just after another runner has taken the job over.
    const { job, attempt = 0 } = hold?.assignment ?? {};
    const isReplaced = () => job !== undefined && history.job(job).status.attempts > attempt;
    const until = timeline.now + dice.between(dice.pick([3, 90]), 120) * SECOND;
    const stepMs = 100;
    while (timeline.now < until && !isReplaced()) await timeline.sleep(faults.lasting(stepMs));
  }
}
