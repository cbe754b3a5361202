import type { ServerResponse } from 'node:http';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { createInspector, type StatelyInspectionEvent } from '@statelyai/inspect';
import type { InspectionEvent } from 'xstate';
import { LIMITS } from '../domain/limits.ts';
import type { Clock } from '../ports/clock.ts';
import type { Logger } from '../ports/logger.ts';
import type { Secrets } from '../ports/secrets.ts';
import { beginStream, frame, HEARTBEAT_MS } from './http/event-stream.ts';
import { pageRoutes, readAsset } from './http/files.ts';
import { startWebServer, type WebServer } from './http/server.ts';
import { redactedJson } from './redacted-json.ts';

// The library's own server listens on every interface and answers any page, so only its event format is used.

export interface InspectorOptions {
  readonly port: number;
  readonly secrets: Secrets;
  readonly clock: Clock;
  readonly logger: Logger;
}

export interface InspectorServer extends WebServer {
  readonly inspect: (event: InspectionEvent) => void;
}

/**
 * An error may hold a request, a command line or an environment, so none is passed on. A promise actor first
 * hears of its own as `data`.
 */
function withoutErrors(event: StatelyInspectionEvent): unknown {
  const withheld = (key: string, value: unknown): unknown =>
    (key === 'error' || key === 'data') && value !== undefined ? 'withheld' : value;
  return JSON.parse(JSON.stringify(event, withheld));
}

/** Streams the batch actors to a page that hands them to Stately's inspector. Loopback only. */
export async function startInspector(options: InspectorOptions): Promise<InspectorServer> {
  const { port, secrets, clock, logger } = options;
  const viewers = new Set<ServerResponse>();
  /** For a late viewer: how each batch in flight was announced, and its latest state. */
  const inFlight = new Map<string, { readonly actor: string; snapshot: string }>();

  function broadcast(text: string): void {
    for (const viewer of viewers) {
      if (viewer.writableLength > LIMITS.unsentBytes) viewer.destroy();
      else viewer.write(text);
    }
  }

  function send(event: StatelyInspectionEvent): void {
    const text = frame('message', redactedJson(withoutErrors(event), secrets));
    if (event.type === '@xstate.actor' && event.parentId === undefined) {
      inFlight.set(event.sessionId, { actor: text, snapshot: '' });
    }
    const batch = inFlight.get(event.sessionId);
    if (batch && event.type === '@xstate.snapshot') {
      batch.snapshot = text;
      if (event.snapshot.status !== 'active') inFlight.delete(event.sessionId);
    }
    broadcast(text);
  }

  const routes = pageRoutes(readAsset('inspector.html')).get('/events', ({ env: { outgoing } }) => {
    if (beginStream(outgoing, viewers.size)) {
      viewers.add(outgoing);
      outgoing.on('close', () => viewers.delete(outgoing));
      for (const { actor, snapshot } of inFlight.values()) outgoing.write(actor + snapshot);
    }
    return RESPONSE_ALREADY_SENT;
  });
  const server = await startWebServer({
    settings: { host: '127.0.0.1', port, allowRemote: false, hosts: [] },
    routes,
    logger,
    name: 'inspector',
    setBy: '`--inspect PORT`',
    hostRemedy: 'Use 127.0.0.1 or localhost.',
    policy: ["script-src 'self'", 'frame-src https://stately.ai'],
  });

  const beat = (): void => {
    broadcast(':\n\n');
    stopBeating = clock.after(HEARTBEAT_MS, beat);
  };
  let stopBeating = clock.after(HEARTBEAT_MS, beat);
  const { inspect } = createInspector({ send });
  return {
    url: server.url,
    inspect: (event) => inspect.next?.(event),
    close() {
      stopBeating();
      return server.close();
    },
  };
}
