import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { messageOf, Refusal } from '../domain/errors.ts';
import { LIMITS } from '../domain/limits.ts';
import type { Clock } from '../ports/clock.ts';
import type { DaemonControl, Engine } from '../ports/engine.ts';
import type { Logger } from '../ports/logger.ts';
import type { Secrets } from '../ports/secrets.ts';
import { createDispatcher, type Method } from './dispatch.ts';
import { type ErrorObject, errorObject, explain } from './errors.ts';
import { createHandlers } from './handlers.ts';
import { type Address, listen } from './listen.ts';
import { METHODS, type MethodName } from './methods.ts';
import { parseParams } from './params.ts';
import { dismiss, type Session, serveSession } from './session.ts';

const LINGER_MS = 1000;
const TOO_MANY_CONNECTIONS = errorObject(
  'limit_exceeded',
  `The daemon is at its limit of ${LIMITS.connections} connections.`,
  'Close connections that are not in use, then try again.',
);

export interface RpcServerOptions {
  readonly address: Address;
  readonly engine: Engine;
  readonly control: DaemonControl;
  readonly onWake: (lane: string) => void;
  readonly secrets: Secrets;
  readonly clock: Clock;
  readonly logger: Logger;
}

export interface RpcServer {
  /** Clients can connect before this, and their calls wait for it. */
  open(): void;
  /** Takes no more connections or calls. Subscribers still get events. */
  refuseCalls(): void;
  close(): Promise<void>;
}

export async function startRpcServer(options: RpcServerOptions): Promise<RpcServer> {
  const { engine, secrets, clock, logger } = options;
  const handlers = createHandlers(engine, options.control, options.onWake);
  const clients = new Set<Socket>();
  let stopping = false;
  let open = (): void => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });

  const shuttingDown = (): Refusal =>
    new Refusal('shutting_down', 'The daemon is stopping.', 'Try again once it is back.');

  function method<Name extends MethodName>(name: Name): Method<Session> {
    return async (params, session) => {
      await opened;
      if (stopping) throw shuttingDown();
      return handlers[name](parseParams(name, params), session);
    };
  }

  function report(error: unknown, name: string): ErrorObject {
    const { code, message, data } = explain(error);
    if (data.code === 'internal_error') {
      // The state was closed under the call.
      if (stopping) return explain(shuttingDown());
      logger.error({ method: name, stack: (error as Error).stack }, `A call failed: ${messageOf(error)}`);
    }
    return { code, message: secrets.redact(message), data: { ...data, remedy: secrets.redact(data.remedy) } };
  }

  const names = Object.keys(METHODS) as MethodName[];
  const dispatch = createDispatcher(Object.fromEntries(names.map((name) => [name, method(name)])), report);

  const server = createServer({ allowHalfOpen: true }, (socket) => {
    if (clients.size >= LIMITS.connections) {
      socket.on('error', () => {}).resume();
      return dismiss(socket, TOO_MANY_CONNECTIONS, LINGER_MS, clock);
    }
    clients.add(socket);
    socket.once('close', () => clients.delete(socket));
    serveSession({ socket, dispatch, feed: engine.events, clock });
  });
  await listen(server, options.address);
  server.on('error', (error) => logger.warn({}, `A connection could not be accepted: ${error.message}`));

  function refuseCalls(): void {
    if (stopping) return;
    stopping = true;
    open();
    server.close();
  }

  async function hangUp(socket: Socket): Promise<void> {
    const callOff = clock.after(LINGER_MS, () => socket.destroy());
    socket.destroySoon();
    await once(socket, 'close').catch(() => {});
    callOff();
  }

  return {
    open,
    refuseCalls,
    async close() {
      refuseCalls();
      await Promise.all([...clients].map(hangUp));
    },
  };
}
