import { closeSync, readSync } from 'node:fs';
import { Socket, type SocketConstructorOpts } from 'node:net';
import { hasCode } from '../core/failure.ts';
import { type Fifo, takeFifo } from './fifos.ts';

const READ_BYTES = 64 * 1024;
/** Enough to empty the largest pipe that a process can ask for. */
const READS_TO_EMPTY = 16;

/**
 * A real pipe for a step's output. Node's own are sockets, on which `echo > /dev/stderr` fails, and
 * which cannot be asked for exactly what has been written so far.
 */
export class Pipe {
  /** Gets each piece once. The bytes are only valid during the call. */
  onData: (bytes: Uint8Array) => void = () => {};
  readonly writeEnd: number;
  readonly #readEnd: number;
  readonly #buffer = Buffer.allocUnsafe(READ_BYTES);
  readonly #socket: Socket;

  /** A pipe each for standard output and standard error. */
  static async pair(directory: string, path: string): Promise<[Pipe, Pipe]> {
    const [out, err] = await Promise.all([takeFifo(directory, path), takeFifo(directory, path)]);
    return [new Pipe(out), new Pipe(err)];
  }

  private constructor({ readEnd, writeEnd }: Fifo) {
    this.#readEnd = readEnd;
    this.writeEnd = writeEnd;
    // With `onread` the socket buffers nothing, so `drain` cannot overtake it.
    const options: SocketConstructorOpts = {
      fd: this.#readEnd,
      readable: true,
      writable: false,
      onread: {
        buffer: this.#buffer,
        callback: (length) => {
          this.onData(this.#buffer.subarray(0, length));
          return true;
        },
      },
    };
    this.#socket = new Socket(options).on('error', () => this.close()).resume();
  }

  get closed(): boolean {
    return this.#socket.destroyed;
  }

  /** To be called once the child has its copy: the pipe ends when the last writer lets go. */
  releaseWriteEnd(): void {
    closeSync(this.writeEnd);
  }

  /** Delivers, now, what has been written so far. */
  drain(): void {
    for (let reads = 0; reads <= READS_TO_EMPTY && !this.closed; reads++) {
      let length: number;
      try {
        length = readSync(this.#readEnd, this.#buffer);
      } catch (error) {
        if (!hasCode(error, 'EAGAIN', 'EINTR')) this.close();
        return;
      }
      if (length === 0) this.close();
      else this.onData(this.#buffer.subarray(0, length));
    }
  }

  pause(): void {
    this.#socket.pause();
  }

  resume(): void {
    this.#socket.resume();
  }

  close(): void {
    this.#socket.destroy();
  }
}
