import { once } from 'node:events';
import { createConnection, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { systemClock } from '../../src/daemon/system-clock.ts';
import { createSecrets } from '../../src/domain/redaction.ts';
import { startRpcServer } from '../../src/rpc/server.ts';
import { memoryNotes, recordingLogger, scratchDir, until } from './basics.ts';

/** Time that runs a hundred times as fast, for deadlines and back-off. */
export const fastClock = {
  nowMs: () => Date.now() * 100,
  stepMs: () => 0,
  after: (delayMs, callback) => systemClock.after(delayMs / 100, callback),
  sleep: (delayMs, signal?) => systemClock.sleep(delayMs / 100, signal),
};

/** A fast clock on which a deadline of `heldMs` or more passes only when the test says so. */
export function heldClock(heldMs = 30_000) {
  const due = new Set<() => void>();
  const after = (delayMs, callback) =>
    delayMs < heldMs
      ? systemClock.after(delayMs, callback)
      : (due.add(callback), () => void due.delete(callback));
  return { ...fastClock, after, expire: () => [...due].forEach((callback) => callback()) };
}

/** The engine's event feed and notes, in memory, with one lane whose methods a test supplies. */
export function feedEngine(lane = {}) {
  const stored = [];
  const listeners = new Set<(event) => void>();
  const app = { name: 'app', flakes: () => [], status: () => ({ strategy: 'bisect' }), ...lane };
  return {
    k: 1,
    lanes: [app],
    lane: () => app,
    inFlight: () => 0,
    notes: memoryNotes(),
    listeners,
    events: {
      storeId: 'store',
      earlierIds: [],
      lastSeq: () => stored.length,
      read: ({ after, limit, lane: name }) =>
        stored
          .slice(after)
          .filter((event) => name === undefined || event.lane === name)
          .slice(0, limit),
      subscribe(listener) {
        listeners.add(listener);
        return () => listeners.delete(listener);
      },
    },
    emit(fields = {}, times = 1) {
      for (let done = 0; done < times; done++) {
        const event = { seq: stored.length + 1, store_id: 'store', lane: 'app', type: 'paused', ...fields };
        stored.push(event);
        for (const listener of listeners) listener(event);
      }
    },
  };
}

export async function serveEngine(
  engine,
  { path = join(scratchDir(), 's'), group = null, clock = systemClock } = {},
) {
  const logger = recordingLogger();
  const secrets = createSecrets();
  const server = await startRpcServer({
    address: { path, group },
    engine,
    control: { isDraining: false } as never,
    onWake() {},
    secrets,
    clock,
    logger,
  });
  server.open();
  onTestFinished(() => server.close());
  return { path, server, logger, secrets };
}

function onLines(socket: Socket, listener: (message) => void) {
  let unread = '';
  socket.setEncoding('utf8').on('error', () => {});
  socket.on('data', (text) => {
    const lines = (unread + text).split('\n');
    unread = lines.pop() ?? '';
    for (const line of lines) listener(JSON.parse(line));
  });
}

/** A client that shares no code with ours. */
export async function rawClient(path: string) {
  const socket = createConnection({ path, allowHalfOpen: true });
  onTestFinished(() => void socket.destroy());
  const messages = [];
  let taken = 0;
  onLines(socket, (message) => messages.push(message));
  const ended = new Promise((resolve) => socket.once('end', resolve).once('close', resolve));
  await once(socket, 'connect');
  const send = (message) =>
    socket.write(`${typeof message === 'string' ? message : JSON.stringify(message)}\n`);
  async function next() {
    if (messages.length <= taken) await until(() => messages.length > taken);
    return messages[taken++];
  }
  const ask = (message) => (send(message), next());
  return { socket, messages, ended, send, next, ask };
}

export const request = (method: string, params?: unknown, id: unknown = 1) => ({
  jsonrpc: '2.0',
  id,
  method,
  params,
});

/** A control plane whose `answer` gives the reply's fields, a raw line, or nothing for silence. */
export async function scriptedPlane(path: string, answer: (call) => object | string | undefined) {
  const calls = [];
  const sockets: Socket[] = [];
  const server = createServer((socket) => {
    sockets.push(socket);
    onLines(socket, (call) => {
      calls.push(call);
      const reply = answer(call);
      if (typeof reply === 'string') socket.write(`${reply}\n`);
      else if (reply) socket.write(`${JSON.stringify({ jsonrpc: '2.0', id: call.id, ...reply })}\n`);
    });
  });
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  await once(server.listen(path), 'listening');
  return {
    of: (method: string) => calls.filter((call) => call.method === method).map((call) => call.params),
  };
}
