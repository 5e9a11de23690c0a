/** Where a job's unsent log is, as `LogJournal` writes it, and how its cell is reached. */
export interface GuardedLog {
  folder: string;
  /** The lease's. */
  token: string;
  heartbeatUrl: string;
  handBackUrl: string;
}

/**
 * What the watchdog runs once the runner has died. For each log on its standard input, it sends the chunks that
 * are on disk, and then ends the lease, so that the job's retry need not wait for a lapse.
 *
 * Its source is passed to `node --eval`, since the runner may be part of any bundle. So it can use nothing from
 * outside itself but Node's globals.
 */
export async function sendJournals(): Promise<void> {
  const { readdir, readFile, rm } = process.getBuiltinModule('node:fs/promises');
  const { text } = process.getBuiltinModule('node:stream/consumers');
  const { setTimeout: sleep } = process.getBuiltinModule('node:timers/promises');
  // A machine waits for this before it shuts down.
  setTimeout(() => process.kill(process.pid, 'SIGKILL'), 60_000).unref();

  /**
   * Returns false if the lease has ended, which is no fault: a cell may end a machine as soon as it has the job's
   * result and whole log, before the runner has read the reply.
   */
  const post = async (url: string, token: string, body: string): Promise<boolean> => {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    for (let failures = 0; ; failures++) {
      const signal = AbortSignal.timeout(15_000);
      const reply = await fetch(url, { method: 'POST', headers, body, signal, redirect: 'error' }).catch(
        () => {},
      );
      if (reply?.ok) return true;
      const answer = await reply?.json().catch(() => {});
      if (Object(answer).error?.code === 'revoked') return false;
      const refused = reply && reply.status < 500 && reply.status !== 429;
      if (refused || failures === 4) throw new Error(`${url} answered ${reply?.status ?? 'nothing'}`);
      await sleep(200 * 2 ** failures);
    }
  };

  const send = async ({ folder, token, heartbeatUrl, handBackUrl }: GuardedLog): Promise<void> => {
    try {
      for (const sequence of (await readdir(folder)).map(Number).sort((a, b) => a - b)) {
        // What follows the last line break was being written as the runner died.
        const entries = (await readFile(`${folder}/${sequence}`, 'utf8')).split('\n').slice(0, -1);
        const body = `{"chunk":{"sequence":${sequence},"entries":[${entries.join(',')}]}}`;
        if (entries.length > 0 && !(await post(heartbeatUrl, token, body))) return;
      }
      await post(handBackUrl, token, '{}');
    } catch (error) {
      console.error(`waggle: the runner has died, and the rest of its job's log could not be sent: ${error}`);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  };

  const logs: GuardedLog[] = JSON.parse(await text(process.stdin));
  await Promise.allSettled(logs.map(send));
}
