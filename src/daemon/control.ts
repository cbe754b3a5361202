import PQueue from 'p-queue';
import type { RunningConfig } from '../config/running.ts';
import { Refusal, UsageError } from '../domain/errors.ts';
import type { Clock } from '../ports/clock.ts';
import type { DaemonControl, Reloaded } from '../ports/engine.ts';
import type { Logger } from '../ports/logger.ts';
import type { OpenEngine } from './open-engine.ts';

interface Deps {
  readonly config: RunningConfig;
  readonly engine: Pick<OpenEngine, 'reload' | 'drain' | 'inFlight'>;
  readonly clock: Clock;
  readonly logger: Logger;
}

/** Reloads one at a time, and says when a drain is over. */
export class Control implements DaemonControl {
  /** Resolves when a drain wants the daemon stopped. */
  readonly drained: Promise<void>;
  readonly #deps: Deps;
  readonly #turns = new PQueue({ concurrency: 1 });
  readonly #ending = new AbortController();
  #isDraining = false;

  constructor(deps: Deps) {
    this.#deps = deps;
    this.drained = new Promise((resolve) => this.#ending.signal.addEventListener('abort', () => resolve()));
  }

  get isDraining(): boolean {
    return this.#isDraining;
  }

  async reload(): Promise<Reloaded> {
    if (this.#isDraining) {
      const remedy = 'Start it again once it has stopped, and it reads the file.';
      throw new Refusal('shutting_down', 'The daemon is draining.', remedy);
    }
    return this.#turns
      .add(() => this.#reload())
      .catch((error: unknown) => {
        if (!(error instanceof UsageError)) throw error;
        this.#deps.logger.error({ reason: error.message }, 'Not reloaded.');
        throw new Refusal(
          'invalid_config',
          error.message,
          `${error.remedy} The daemon keeps its old settings.`.trim(),
        );
      });
  }

  drain(timeoutMs?: number): Promise<void> {
    const { engine, clock, logger } = this.#deps;
    const end = (): void => this.#ending.abort();
    if (timeoutMs !== undefined) void clock.sleep(timeoutMs, this.#ending.signal).then(end);
    if (!this.#isDraining) {
      logger.info({ in_flight: engine.inFlight() }, 'Draining.');
      void this.#turns
        .onIdle()
        .then(() => engine.drain())
        .then(end);
    }
    this.#isDraining = true;
    return this.drained;
  }

  /** Lets a reload finish, so that the engine can be stopped. */
  close(): Promise<void> {
    this.#ending.abort();
    return this.#turns.onIdle();
  }

  async #reload(): Promise<Reloaded> {
    const { config, engine, logger } = this.#deps;
    const reread = config.reread();
    const dotted = (keys: readonly (readonly string[])[]): string[] => keys.map((key) => key.join('.'));
    const keysOf = (lane: string): string[] =>
      dotted(reread.changed.filter(([top, name]) => top !== 'lanes' || name === lane));
    const lanes = await engine.reload(reread.settings, keysOf);
    reread.commit();
    const result = { ...lanes, keys: dotted(reread.changed), needs_restart: dotted(reread.needsRestart) };
    logger.info({ keys: result.keys }, 'Reloaded.');
    if (result.needs_restart.length > 0)
      logger.warn({ keys: result.needs_restart }, 'These keys take effect at the next start.');
    return result;
  }
}
