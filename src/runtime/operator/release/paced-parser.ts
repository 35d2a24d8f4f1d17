import { sleep } from '../../kube';
import { Values, parseValues } from '../generate';
import { Shares } from '../shares';

const SMALL_BYTES = 16 * 1024;
/** After a large file, the thread is left to others for this many times as long as the file took. */
const REST_FACTOR = 3;

/** Parses values on the thread that serves every tenant and the lease. Large files queue, and get a quarter of its time together. */
export class PacedParser {
  private readonly inTurn = new Shares(1).of('');
  private restUntil = 0;

  public async parse(bytes: Buffer, origin: string, signal: AbortSignal): Promise<Values> {
    if (bytes.length <= SMALL_BYTES) {
      return parseValues(bytes, origin);
    }
    return this.inTurn(async () => {
      await sleep(Math.max(0, this.restUntil - performance.now()), signal);
      signal.throwIfAborted();
      const started = performance.now();
      try {
        return parseValues(bytes, origin);
      } finally {
        this.restUntil = performance.now() + (performance.now() - started) * REST_FACTOR;
      }
    });
  }
}
